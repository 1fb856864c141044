package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulation/judge"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// process is one run of a function. It travels in the context of every call that it makes.
type process struct {
	*world
	name      string
	principal string
	cancel    context.CancelFunc

	dead    bool
	resumes time.Time
	sights  sights
	twins   singleflight.Group
}

type processKey struct{}

func processOf(ctx context.Context) *process { return ctx.Value(processKey{}).(*process) }

var errDead = errors.New("the process is dead")

// kind is what a call does. Scripts cue their steps on it.
type kind string

const (
	anyCall     kind = "call"
	read        kind = "read"
	wait        kind = "wait"
	publish     kind = "publish"
	ledgerRead  kind = "ledger read"
	ledgerWrite kind = "ledger write"

	snapshot kind = "snapshot"
	detach   kind = "detach"
	remove   kind = "delete"
	restore  kind = "restore"
	attach   kind = "attach"
	prune    kind = "prune"
	recovery kind = "recovery"
	start    kind = "start"
	stop     kind = "stop"
	relabel  kind = "relabel"
)

var kindsByAction = map[string]kind{
	"createSnapshot": snapshot, "detachDisk": detach, "disks": restore, "attachDisk": attach, "start": start, "stop": stop, "wait": wait,
	"recover": recovery, "setLabels": relabel,
}

func kindOf(r *http.Request) kind {
	switch url := r.URL.Path; {
	case r.Method == http.MethodGet || strings.HasSuffix(url, ":testIamPermissions"):
		return read
	case strings.HasSuffix(url, ":publish"):
		return publish
	case r.Method == http.MethodDelete && strings.Contains(url, "/global/"):
		return prune
	case r.Method == http.MethodDelete:
		return remove
	default:
		return kindsByAction[path.Base(url)]
	}
}

func (k kind) onLedger() bool { return k == ledgerRead || k == ledgerWrite }

func (k kind) changesCompute() bool { return k != read && k != wait && k != publish && !k.onLedger() }

// call is one call of a process, and what the script has in store for it.
type call struct {
	*process
	kind  kind
	key   string
	fault simulator.Fault
}

// make takes a call through the gate on its way out, and again on its way back.
func (p *process) make(k kind, what string, land func(*call) error) error {
	c := &call{process: p, kind: k, key: p.name + " " + what}
	if !c.pass() || p.spring(c, before) && !c.pass() {
		return errDead
	}
	p.count(c)
	err := land(c)
	if !c.pass() || p.spring(c, after) && !c.pass() {
		return errDead
	}
	return err
}

// pass waits for the call's turn, and for the end of any pause. A call that has
// left a process is beyond its deadlines.
func (c *call) pass() bool {
	for d := time.Duration(0); c.gate.pass(c.key, d) && !c.dead; {
		if d = time.Until(c.resumes); d <= 0 {
			return true
		}
	}
	return false
}

// network carries the processes' calls to the simulator.
type network struct{}

func (network) RoundTrip(r *http.Request) (*http.Response, error) {
	p := processOf(r.Context())
	what := r.Method + " " + r.URL.RequestURI() + " " + vmOf(r.Context())
	if kindOf(r) != read || strings.HasPrefix(r.URL.Path, "/compute/v1/") && !strings.HasSuffix(r.URL.Path, "/aggregated/instances") {
		return p.send(r, what)
	}
	// Two disks' inspections can ask the very same thing at once. No key could order them, so they share a call.
	what += bodyOf(r)
	type answer struct {
		http.Response
		body []byte
	}
	shared, err, _ := p.twins.Do(what, func() (any, error) {
		response, err := p.send(r, what)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		data, err := io.ReadAll(response.Body)
		return answer{*response, data}, err
	})
	if err != nil {
		return nil, err
	}
	own := shared.(answer)
	own.Body = io.NopCloser(bytes.NewReader(own.body))
	return &own.Response, nil
}

func bodyOf(r *http.Request) string {
	if r.GetBody == nil {
		return ""
	}
	body, _ := r.GetBody()
	content, _ := io.ReadAll(body)
	return string(content)
}

func (p *process) send(r *http.Request, what string) (response *http.Response, err error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	issued := time.Now()
	var served time.Time
	var sight judge.Sight
	if kindOf(r).changesCompute() {
		sight = p.sights.now(r.Context())
	}
	err = p.make(kindOf(r), what, func(c *call) error {
		sent := r
		if c.kind.changesCompute() {
			sent = r.WithContext(context.WithoutCancel(r.Context()))
			p.judge.Sent(string(c.kind), path.Base(r.URL.Path), sight)
		}
		p.injected = c.fault
		response, err = p.cloud.Transport(p.principal).RoundTrip(sent) //nolint:bodyclose // The caller does.
		if c.kind.changesCompute() && c.kind != relabel && err == nil && response.StatusCode != http.StatusOK {
			p.judge.NoteRefusal(sight)
		}
		if c.kind == read && err == nil && c.fault == (simulator.Fault{}) {
			served = time.Now()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if !served.IsZero() {
		p.sights.noteRead(r, issued, served)
	}
	if time.Now().Before(p.repairEnds) && strings.Contains(r.URL.Path, "/instances") && r.Method == http.MethodGet {
		// The simulator has no such status.
		body, _ := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"RUNNING"`), []byte(`"REPAIRING"`))))
	}
	return response, nil
}

// gatedLedger is the processes' way to the ledger. Await is left as it is: it changes nothing.
type gatedLedger struct{ store.Store }

func (l gatedLedger) Get(ctx context.Context, key string) (doc store.Document, err error) {
	var served time.Time
	err = l.call(ctx, ledgerRead, key, func() error {
		served = time.Now()
		doc, err = l.Store.Get(ctx, key)
		return err
	})
	if err == nil && key == "meta/control" {
		processOf(ctx).sights.with(ctx, func(sight *judge.Sight) { sight.Reads[judge.PauseFact] = served })
	}
	return doc, err
}

func (l gatedLedger) Each(ctx context.Context, collection string, visit func(store.Document) error) error {
	return l.call(ctx, ledgerRead, collection, func() error { return l.Store.Each(ctx, collection, visit) })
}

func (l gatedLedger) Put(ctx context.Context, key string, data []byte, ifVersion store.Version) (version store.Version, err error) {
	if strings.HasPrefix(key, "vms/") {
		processOf(ctx).sights.noteDecision(ctx)
	}
	err = l.call(ctx, ledgerWrite, key, func() error {
		if version, err = l.Store.Put(context.WithoutCancel(ctx), key, data, ifVersion); err == nil {
			processOf(ctx).wrote(key, data)
		}
		return err
	})
	return version, err
}

func (l gatedLedger) Delete(ctx context.Context, key string, ifVersion store.Version) error {
	return l.call(ctx, ledgerWrite, key, func() error {
		err := l.Store.Delete(context.WithoutCancel(ctx), key, ifVersion)
		if err == nil {
			processOf(ctx).wrote(key, nil)
		}
		return err
	})
}

var errLedger = errors.New("the ledger is unavailable")

func (gatedLedger) call(ctx context.Context, k kind, key string, do func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return processOf(ctx).make(k, string(k)+" "+key+" "+vmOf(ctx), func(c *call) error {
		if c.fault.Refuse != nil {
			return errLedger
		}
		switch err := do(); {
		case c.fault.LoseAnswer == nil:
			return err
		case k == ledgerWrite && c.rng.IntN(2) == 0:
			return store.ErrConflict // The client tried again, and met its own write.
		default:
			return errLedger
		}
	})
}

func principalOf(function string) string {
	if function == "/sweep" {
		return sandbox.Sweeper
	}
	return sandbox.Worker
}
