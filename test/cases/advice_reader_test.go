package cases_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/cli"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/testenv"
)

// A reader knows only what diskpark prints, and runs the commands in it as they stand.
type reader struct {
	*world
	action advice.Action
	// step is the advice that the reader has found.
	step   string
	gcloud *gcloud
	// installation is the reader's DISKPARK_PROJECT, and transport carries their credentials.
	installation string
	transport    http.RoundTripper
}

// lab is not gcloud's default project, and its ID has a domain, so a printed command has to name it and name it right.
const lab = "example.com:lab"

// inLab gives the reader a world with diskpark installed in lab.
func (r *reader) inLab(t *testing.T, test func()) {
	t.Helper()
	run(t, func(w *world) {
		r.world, r.installation, r.transport = w, lab, w.Cloud.Transport(sandbox.Operator)
		test()
	}, func(o *sandbox.Options) { o.Env = map[string]string{"DISKPARK_PROJECT": lab} })
}

func (r *reader) sees(text, phrase string) {
	r.T.Helper()
	if !strings.Contains(text, phrase) {
		r.T.Errorf("%q is not in:\n%s", phrase, text)
	}
}

// finds fails the test unless the text gives the advice that the case is about.
func (r *reader) finds(text string) {
	r.T.Helper()
	const blank = "BLANK"
	sentence := advice.Step{
		Action: r.action, Snapshot: blank, Type: blank, Labels: blank, Schedule: blank, To: blank,
		VM: resource.VMRef{Project: blank, Zone: blank, Name: blank}, Disk: resource.DiskRef{Project: blank, Zone: blank, Name: blank},
	}.String()
	form := strings.NewReplacer(blank, `[^\s,;]+`, "--zone", "--(zone|region)").Replace(regexp.QuoteMeta(sentence))
	if r.step = regexp.MustCompile(form + `( --disk-scope regional)?`).FindString(text); r.step == "" {
		r.T.Fatalf("the step %s is not in:\n%s", r.action, text)
	}
}

func (r *reader) readsStatus() {
	r.T.Helper()
	r.finds(r.Status("dev").Next.String())
}

func (r *reader) readsAlert() {
	r.T.Helper()
	r.Pass(0) // A command can return as soon as the record is saved, and the worker logs the alert just after that.
	alerts := r.Logged("attention")
	if len(alerts) == 0 {
		r.T.Fatal("there is no alert")
	}
	r.finds(alerts[len(alerts)-1].Next)
}

// runs runs the step's command that begins so, with its placeholders filled in from the pairs.
func (r *reader) runs(beginning string, pairs ...string) string {
	r.T.Helper()
	return r.runsFrom(strings.NewReplacer(pairs...).Replace(r.step), beginning)
}

func (r *reader) runsFrom(text, beginning string) (output string) {
	r.T.Helper()
	line := regexp.MustCompile(regexp.QuoteMeta(beginning) + `[^,;\n]*`).FindString(text)
	if line == "" {
		r.T.Fatalf("there is no command %q in:\n%s", beginning, text)
	}
	for command := range strings.SplitSeq(line, " && ") {
		if program, args, _ := strings.Cut(command, " "); program == "gcloud" {
			r.gcloud.run(r.world, args)
		} else {
			output = r.diskpark(0, args)
		}
	}
	return output
}

// diskpark runs the CLI as an operator who answers yes, and wants that exit code.
func (r *reader) diskpark(want int, args string) string {
	r.T.Helper()
	env := map[string]string{"DISKPARK_PROJECT": r.installation, "CLOUDSDK_CONFIG": r.T.TempDir(), "CLOUDSDK_CORE_ACCOUNT": sandbox.Operator}
	var output strings.Builder
	code := cli.Run(r.T.Context(), cli.Process{
		Args: strings.Fields(args + " --quiet"), Getenv: func(name string) string { return env[name] }, Out: &output, Err: &output,
		Parts: app.Parts{Transport: r.transport, Store: r.Store},
	})
	if code != want {
		r.T.Fatalf("diskpark %s exited with %d, want %d:\n%s", args, code, want, &output)
	}
	return output.String()
}

// gcloud lets the real gcloud call a world in virtual time. Time stands still while any
// of a world's goroutines waits for a socket or a process, so those are kept outside it.
type gcloud struct {
	commands chan string
	failures chan string
	calls    chan *http.Request
	answers  chan *httptest.ResponseRecorder
}

// newGcloud must be called before the world begins.
func newGcloud(t *testing.T) *gcloud {
	t.Helper()
	program := testenv.Gcloud(t)
	g := &gcloud{make(chan string), make(chan string, 1), make(chan *http.Request), make(chan *httptest.ResponseRecorder)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) {
		body, _ := io.ReadAll(call.Body)
		call.Body = io.NopCloser(bytes.NewReader(body))
		g.calls <- call
		answer := <-g.answers
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	t.Cleanup(func() { close(g.commands); server.Close() })
	program.Env = append(program.Env, "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE="+server.URL+"/compute/v1/")
	go func() {
		for args := range g.commands {
			output, err := program.Command(strings.Fields(args)...).CombinedOutput()
			if err == nil {
				g.failures <- ""
			} else {
				g.failures <- err.Error() + "\n" + string(output)
			}
		}
	}()
	return g
}

func (g *gcloud) run(w *world, args string) {
	w.T.Helper()
	for g.commands <- args; ; {
		select {
		case call := <-g.calls:
			answer := httptest.NewRecorder()
			w.Cloud.ServeHTTP(answer, call.WithContext(w.T.Context()))
			g.answers <- answer
		case failure := <-g.failures:
			if failure != "" {
				w.T.Fatalf("gcloud %s: %s", args, failure)
			}
			return
		}
	}
}
