// Package demo tells diskpark's story on the sandbox: a disk is written, parked
// and restored twice, and must keep both writes. It may import the sandbox.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

const (
	vm       = "dev-1"
	disk     = "data"
	patience = time.Minute
)

var ref = resource.VMRef{Project: sandbox.Project, Zone: sandbox.Zone, Name: vm}

// Run plays the story, and fails if any part of it does not come true.
func Run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "diskpark-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	served, err := sandbox.Serve(ctx, sandbox.Options{}, dir)
	if err != nil {
		return err
	}
	defer served.Stop()
	return play(ctx, served.Sandbox, out)
}

type story struct {
	*sandbox.Sandbox
	out io.Writer
	// written is the files so far; snapshots is the name that each stop made.
	written, snapshots []string
	told               int
}

func play(ctx context.Context, box *sandbox.Sandbox, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s := &story{Sandbox: box, out: out}
	s.say("This demo runs diskpark's real functions on a simulated Compute Engine. Nothing leaves this computer.\n")
	s.say("VM %s has a 500 GB disk named %s, and the labels diskpark=park and diskpark-after=now.", vm, disk)
	s.Cloud.AddVM(simulator.VMSpec{
		Name: vm, Labels: map[string]string{"diskpark": "park", "diskpark-after": "now"},
		Data: []simulator.Disk{{Name: disk, SizeGB: 500}},
	})
	for i, start := range []func() error{s.startByRequest, s.startFromConsole} {
		if err := s.cycle(ctx, fmt.Sprintf("file-%d", i+1), start); err != nil {
			return err
		}
	}
	if s.snapshots[0] == s.snapshots[1] {
		return errors.New("both stops made a snapshot of the same name")
	}
	s.say("\nBoth files survived. Each stop made its own snapshot, and the disk cost nothing while it was parked.")
	return nil
}

func (s *story) cycle(ctx context.Context, file string, start func() error) error {
	s.say("\nThe VM writes the file %s to its disk, and then its owner stops it.", file)
	s.written = append(s.written, file)
	if err := s.Cloud.WriteFile(vm, disk, file, contents(file)); err != nil {
		return err
	}
	if err := s.Cloud.Await(s.Cloud.Stop(vm)); err != nil {
		return err
	}
	if err := s.follow(ctx, plan.Parked); err != nil {
		return err
	}
	if _, exists := s.Cloud.Disk(disk); exists {
		return fmt.Errorf("disk %s still exists although the VM is parked", disk)
	}
	s.say("  ✓ Compute Engine has no disk named %s: it is gone while the VM is stopped", disk)

	if err := start(); err != nil {
		return err
	}
	if err := s.follow(ctx, plan.State(resource.Running)); err != nil {
		return err
	}
	for _, file := range s.written {
		got, err := s.Cloud.ReadFile(vm, disk, file)
		if err != nil || got != contents(file) {
			return errors.Join(fmt.Errorf("%s came back as %q, not %q", file, got, contents(file)), err)
		}
		s.say("  ✓ the VM reads %s: %q", file, got)
	}
	return nil
}

func contents(file string) string { return "the words in " + file }

func (s *story) startByRequest() error {
	s.say("\nA Pub/Sub message asks diskpark to start the VM, as a schedule or `diskpark start` would.")
	data, attributes := request.Message{VM: &ref}.Encode()
	s.Cloud.Publish(sandbox.Project, request.StartTopic, data, attributes)
	return nil
}

func (s *story) startFromConsole() error {
	s.say("\nThis time its owner starts it from the Google Cloud console, without diskpark.")
	return s.Cloud.Await(s.Cloud.Start(vm))
}

// follow tells what the ledger records, until the VM is at rest in that state.
func (s *story) follow(ctx context.Context, want plan.State) error {
	for {
		entry, err := s.App.Ledger.Get(ctx, ref)
		if err != nil {
			return err
		}
		for _, e := range entry.History[s.told:] {
			s.tell(e)
		}
		s.told = len(entry.History)
		switch status := entry.Status; {
		case status.State == string(plan.Attention):
			return errors.New(status.Reason)
		case status.State == string(want) && entry.Lease.Holder == "":
			return nil
		}
		if err := s.App.Ledger.Await(ctx, entry); err != nil {
			return fmt.Errorf("the VM is %s, not %s: %w", entry.Status.State, want, err)
		}
	}
}

func (s *story) tell(e record.Event) {
	switch e.Kind {
	case record.Snapshotted:
		s.snapshots = append(s.snapshots, e.Snapshot)
		s.say("    snapshot %s is READY, and diskpark has recorded it", e.Snapshot)
	case record.Detached, record.Attached:
		s.say("    disk %s is %s", e.Disk, e.Kind)
	case record.Parked:
		s.say("    disk %s is checked again, and deleted", e.Disk)
	case record.Pruned:
		s.say("    the older snapshot %s is deleted", e.Snapshot)
	case record.Restored:
		s.say("    disk %s is restored from %s", e.Disk, e.Snapshot)
	case record.BootedWithoutDisks:
		s.say("    the VM has booted without its disk, so diskpark restarts it once")
	case record.Started:
		if e.By == "diskpark" {
			s.say("    the VM is started")
		}
	}
}

func (s *story) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }
