package cli_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/cli"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

var update = flag.Bool("update", false, "write the output into the manual, in place of checking it")

const (
	gigabyte = 1 << 30
	day      = 24 * time.Hour
)

// monday is when each world begins.
var monday = time.Date(2026, time.March, 2, 8, 0, 0, 0, time.UTC)

// world is a sandbox in virtual time, with events, sweeps and realistic operations.
type world struct {
	*sandboxtest.World
	env map[string]string
}

func operatorsEnv(t *testing.T) map[string]string {
	return map[string]string{"DISKPARK_PROJECT": sandbox.Project, "CLOUDSDK_CONFIG": t.TempDir(), "CLOUDSDK_CORE_ACCOUNT": sandbox.Operator}
}

func inWorld(t *testing.T, test func(world), adjust ...func(*sandbox.Options)) {
	t.Helper()
	env := operatorsEnv(t)
	sandboxtest.Run(t, func(w *sandboxtest.World) { test(world{w, env}) }, append(adjust, func(o *sandbox.Options) {
		time.Sleep(time.Until(monday))
		o.Cloud.Times.Jitter = 0
	})...)
}

// diskpark runs a command as an operator, and returns what a terminal would be left showing.
func (w world) diskpark(args ...string) (output string, code int) {
	var out strings.Builder
	code = cli.Run(w.T.Context(), cli.Process{
		Args: args, Getenv: func(name string) string { return w.env[name] }, Out: &out, Err: &out,
		Parts: app.Parts{Transport: w.Cloud.Transport(sandbox.Operator), Store: w.Store},
	})
	for line := range strings.Lines(out.String()) {
		if !strings.HasSuffix(line, "...\n") {
			output += line
		}
	}
	return output, code
}

func (w world) mustRun(args ...string) string {
	w.T.Helper()
	output, code := w.diskpark(args...)
	if code != 0 {
		w.T.Fatalf("diskpark %s exited with %d:\n%s", strings.Join(args, " "), code, output)
	}
	return output
}

// addVM makes a running VM whose data disk, NAME-data, is 60% full.
func (w world) addVM(name, labels, diskType string, sizeGB int64) {
	w.Cloud.AddVM(simulator.VMSpec{Name: name, Labels: sandboxtest.Labels(labels), Data: []simulator.Disk{{
		Name: name + "-data", Type: diskType, SizeGB: simulator.Int64(sizeGB), Contents: simulator.Contents{UsedBytes: sizeGB * gigabyte * 6 / 10},
	}}})
	w.Pass(time.Second)
}

// setPower starts or stops a VM without waiting: by request if it is labelled, and otherwise as its owner.
func (w world) setPower(vm string, on bool) {
	instance, _ := w.Cloud.VM(vm)
	switch {
	case !on:
		w.Begin(w.Cloud.Stop(vm))
	case instance.Labels["diskpark"] == "":
		w.Begin(w.Cloud.Start(vm))
	default:
		w.Request(request.StartTopic, vm)
	}
}

func docPath(name string) string { return filepath.Join("..", "..", "docs", name) }

func readDoc(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(docPath(name))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func writeDoc(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(docPath(name), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
