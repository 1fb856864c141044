package fidelity_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/internal/rig/testenv"
	"github.com/diskpark/diskpark/shared/request"
)

// provider names no project, endpoint or credentials: those must come from the sandbox's
// env file. The universe keeps the provider from trying to ask Google whose token it has.
const provider = `provider "google" { universe_domain = "trap.invalid" }` + "\n"

// manual returns the code blocks of one language from the page that these tests hold to its word.
func manual(t *testing.T, language string, want int) []string {
	t.Helper()
	page, err := os.ReadFile("../../docs/terraform-vms.md")
	if err != nil {
		t.Fatal(err)
	}
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	if len(blocks) != want {
		t.Fatalf("the manual has %d %s blocks, want %d", len(blocks), language, want)
	}
	return blocks
}

// workspace is a served sandbox, and a shell that has sourced its env file.
type workspace struct {
	*sandboxtest.World
	served *sandbox.Served
	shell  *testenv.Program
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	terraform := testenv.Terraform(t)
	t.Parallel()
	w := &workspace{World: &sandboxtest.World{T: t}, shell: testenv.Tool(t, "sh", "install a POSIX shell")}
	options := sandbox.Options{SweepEvery: 500 * time.Millisecond, Log: slog.New(slog.DiscardHandler)}
	// The provider sleeps ten seconds if it finds an operation unfinished.
	options.Cloud.Fault = func(simulator.Call) simulator.Fault { return simulator.Fault{Takes: time.Microsecond} }
	var err error
	w.served, err = sandbox.Serve(t.Context(), options, t.TempDir())
	w.Must(err)
	t.Cleanup(w.served.Stop)
	w.Must(w.served.Announce())
	w.Sandbox = w.served.Sandbox

	// The shell starts out set up for some other cloud. The test fails if its proxy is used.
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the shell's earlier endpoint got %s %s", r.Method, r.URL)
	}))
	t.Cleanup(elsewhere.Close)
	missing := filepath.Join(t.TempDir(), "missing.json")
	w.shell.Dir = t.TempDir()
	w.shell.Env = terraform.Env
	w.shell.Env = append(w.shell.Env, "SANDBOX_ENV="+w.served.EnvFile(),
		"GOOGLE_COMPUTE_CUSTOM_ENDPOINT="+elsewhere.URL+"/compute/v1/", "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE="+elsewhere.URL+"/compute/v1/",
		"GCE_METADATA_HOST="+elsewhere.Listener.Addr().String(),
		"GOOGLE_PROJECT=production", "GOOGLE_CLOUD_PROJECT=production", "GOOGLE_REGION=us-east1", "GOOGLE_ZONE=us-east1-b",
		"GOOGLE_CREDENTIALS="+missing, "GOOGLE_CLOUD_KEYFILE_JSON="+missing, "GCLOUD_KEYFILE_JSON="+missing)
	return w
}

func (w *workspace) sh(script string) string {
	w.T.Helper()
	return w.shell.Run("-ec", `. "$SANDBOX_ENV"; `+script)
}

func (w *workspace) configure(hcl string) {
	w.T.Helper()
	w.Must(os.WriteFile(filepath.Join(w.shell.Dir, "main.tf"), []byte(provider+hcl), 0o600))
}

// create applies a configuration for the first time, and writes a file to the data disk.
func (w *workspace) create(hcl string) {
	w.T.Helper()
	w.configure(hcl)
	w.sh("terraform init && terraform apply -auto-approve")
	w.Put("dev-1", "data", "file-1")
}

// wantPlan saves a plan, and compares its changes with lines such as "google_compute_disk.data [create]".
func (w *workspace) wantPlan(when string, want ...string) {
	w.T.Helper()
	var saved tfjson.Plan
	w.Must(json.Unmarshal([]byte(w.sh("terraform plan -out=saved >&2 && terraform show -json saved")), &saved))
	var got []string
	for _, change := range saved.ResourceChanges {
		if !change.Change.Actions.NoOp() {
			got = append(got, fmt.Sprint(change.Address, " ", change.Change.Actions))
		}
	}
	if !slices.Equal(got, want) {
		w.T.Fatalf("%s, the plan is %q, want %q:\n%s", when, got, want, w.sh("terraform show -no-color saved"))
	}
}

// await waits, in real time, until diskpark has brought the VM to the state.
func (w *workspace) await(state plan.State) {
	w.T.Helper()
	for end := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		r := w.Record("dev-1")
		if r.Status.State == string(state) && r.Lease.Holder == "" {
			return
		}
		if time.Now().After(end) {
			w.T.Fatalf("the VM is %+v, not %s", r.Status, state)
		}
	}
}

// awaitLabel waits, in real time, until the VM's diskpark-state has that value.
func (w *workspace) awaitLabel(want string) {
	w.T.Helper()
	for end := time.Now().Add(time.Minute); stateLabel(w.World, "dev-1") != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			w.T.Fatalf("the state label is %q, not %q", stateLabel(w.World, "dev-1"), want)
		}
	}
}

func (w *workspace) park() {
	w.T.Helper()
	w.Do(w.Cloud.Stop("dev-1"))
	w.await(plan.Parked)
	if w.Exists("dev-1-data") {
		w.T.Fatal("the parked disk still exists")
	}
}

func (w *workspace) restore() {
	w.T.Helper()
	w.Request(request.StartTopic, "dev-1")
	w.await(running)
	w.WantFiles("dev-1", "data", "file-1")
}

func TestUnderTheRecipeTerraformSeesNothingOfAPark(t *testing.T) {
	testenv.Gcloud(t)
	w, hcl := newWorkspace(t), manual(t, "hcl", 2)
	w.create(hcl[0])
	boot := disk(w.World, "dev-1")

	w.configure(hcl[1])
	w.wantPlan("under the recipe", "google_compute_disk.data [forget]")
	w.sh("terraform apply saved\n" + manual(t, "sh", 1)[0])

	w.park()
	w.awaitLabel("parked")
	w.wantPlan("while the disk is parked, and the VM has the state label")

	// An apply saves a state without the disk. It also asks for the boot disk to be parked.
	w.configure(strings.Replace(hcl[1], `diskpark = "park"`, `diskpark = "park-all"`, 1))
	w.sh("terraform apply -auto-approve")
	w.awaitLabel("parked")
	w.restore()
	w.awaitLabel("")
	w.wantPlan("after the restore")

	w.Do(w.Cloud.LabelDisk("dev-1", "diskpark", "handed-over"))
	w.park()
	if w.WantStatus("dev-1", plan.Parked, "Terraform would replace the whole VM"); disk(w.World, "dev-1").ID != boot.ID {
		t.Error("the boot disk was deleted")
	}
}

func TestWithoutTheRecipeTerraformDoesTheDamageThatTheManualWarnsOf(t *testing.T) {
	w := newWorkspace(t)
	w.create(manual(t, "hcl", 2)[0])

	w.Do(w.Cloud.Stop("dev-1"))
	w.await(stopped)
	w.WantStatus("dev-1", stopped, "snapshotted but kept", "Terraform created the disk")

	w.Do(w.Cloud.LabelDisk("dev-1-data", "diskpark", "handed-over"))
	w.await(plan.Parked)
	w.restore()
	w.wantPlan("after the restore", "google_compute_disk.data [delete create]", "google_compute_instance.dev [update]")

	w.park()
	w.wantPlan("while the disk is parked", "google_compute_disk.data [create]", "google_compute_instance.dev [update]")
	w.sh("terraform apply saved")
	w.await(plan.Attention)
	latest := w.Record("dev-1").Disks[0].Latest.Snapshot
	w.WantStatus("dev-1", plan.Attention, "another disk has taken the name", latest, "--replace")
	if snapshot, _ := w.Cloud.Snapshot(latest); snapshot.Files["file-1"] == "" || len(disk(w.World, "dev-1-data").Files) > 0 {
		t.Errorf("snapshot %s holds %v; want the file there, and a blank disk", latest, slices.Collect(maps.Keys(snapshot.Files)))
	}
}

func TestOneLabelMapOnATerraformVMAndItsDiskLosesNoWrite(t *testing.T) {
	w := newWorkspace(t)
	w.create(strings.Replace(manual(t, "hcl", 2)[0], "size = 200", "size = 200\nlabels = { diskpark = \"park\", diskpark-after = \"now\" }", 1))
	before := disk(w.World, "dev-1-data")
	if before.Labels["diskpark"] != "park" {
		t.Fatalf("the disk's labels are %v, want the VM's", before.Labels)
	}
	w.Do(w.Cloud.Stop("dev-1"))
	w.await(stopped)
	w.WantStatus("dev-1", stopped, "snapshotted but kept", "--labels diskpark=handed-over")
	w.restore()
	w.Put("dev-1", "data", "file-2")

	w.wantPlan("after a stop and a start")
	w.sh("terraform apply saved")
	w.WantFiles("dev-1", "data", "file-1", "file-2")
	if snapshots := w.Cloud.Snapshots(); len(snapshots) != 1 || disk(w.World, "dev-1-data").ID != before.ID {
		t.Errorf("there are %d snapshots, or the disk was replaced; want one snapshot, and the same disk", len(snapshots))
	}
}

func TestTheSandboxShellsProxyLetsNothingOut(t *testing.T) {
	w := newWorkspace(t)
	outside := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request got through the proxy") })
	plain, secure := httptest.NewServer(outside), httptest.NewTLSServer(outside)
	defer plain.Close()
	defer secure.Close()
	for variable, target := range map[string]string{"HTTP_PROXY": plain.URL, "http_proxy": plain.URL, "HTTPS_PROXY": secure.URL, "https_proxy": secure.URL} {
		proxy, err := url.Parse(w.sh(`printf %s "$` + variable + `"`))
		if w.Must(err); proxy.String() != w.served.URL {
			t.Fatalf("%s = %s, want the sandbox", variable, proxy)
		}
		transport := secure.Client().Transport.(*http.Transport).Clone()
		transport.Proxy = http.ProxyURL(proxy)
		if response, err := (&http.Client{Transport: transport}).Get(target); err == nil {
			body, _ := io.ReadAll(response.Body)
			if w.Must(response.Body.Close()); response.StatusCode != http.StatusForbidden {
				t.Errorf("through %s: %s: %s", variable, response.Status, body)
			}
		}
	}
}
