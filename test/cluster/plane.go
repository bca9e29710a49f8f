package main

import (
	"context"
	_ "embed" // the settings
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/usher/usher/test/controlplane"
	"github.com/usher/usher/test/release"
)

var (
	//go:embed chainsaw.yaml
	chainsawSettings []byte
	//go:embed values.yaml
	chartValues []byte
)

func writeSettings(folder string) error {
	return errors.Join(
		os.WriteFile(filepath.Join(folder, "chainsaw.yaml"), chainsawSettings, 0o600),
		os.WriteFile(filepath.Join(folder, "values.yaml"), chartValues, 0o600))
}

func (r *run) setting(name string) string { return filepath.Join(filepath.Dir(r.suites), name) }

// work runs tests one after another, since they use cluster-wide names.
func (r *run) work(ctx context.Context, tests <-chan string) error {
	plane, err := controlplane.Start(controlplane.Options{
		ControllerManager: true,
		// Both cost processor time that several planes on one machine need, and no test looks at either.
		APIServerFlags: []string{"--enable-priority-and-fairness=false", "--feature-gates=SizeBasedListCostEstimate=false"},
	})
	if err != nil {
		return err
	}
	defer plane.Stop()
	// Tests that await a scan count on the Deployments that any real cluster has.
	if _, err := plane.Kubectl("create", "deployment", "dns", "-n", "kube-system", "--image=dns", "--replicas=0"); err != nil {
		return err
	}
	installed, err := release.Install(plane, r.usher, r.chart, "--values", r.setting("values.yaml"))
	if err != nil {
		return err
	}
	replica, err := installed.Start("")
	if err != nil {
		return err
	}
	defer replica.Kill()
	if err := replica.AwaitLead(); err != nil {
		return err
	}
	for test := range tests {
		if err := errors.Join(ctx.Err(), r.one(ctx, plane, replica, test)); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) one(ctx context.Context, plane *controlplane.Plane, replica *release.Replica, test string) error {
	select {
	case <-replica.Done():
		return fmt.Errorf("usher ended before %s:\n%s", test, replica.Log())
	case <-ctx.Done():
		return nil
	default:
	}
	started, logged := time.Now(), len(replica.Log())
	output, err := plane.Command("chainsaw", "test", "--no-color", "--config", r.setting("chainsaw.yaml"), filepath.Join(r.suites, test)).CombinedOutput()
	took, log := time.Since(started).Round(time.Second), filepath.Join(r.logs, strings.ReplaceAll(test, "/", "_")+".log")
	// Chainsaw is content with a test that it has skipped, or has not found.
	if err == nil && !strings.Contains(string(output), "Passed  tests 0") {
		r.passed.Add(1)
		fmt.Printf("pass  %s (%s)\n", test, took)
		return os.RemoveAll(log)
	}
	fmt.Printf("FAIL  %s (%s): see %s\n", test, took, log)
	return os.WriteFile(log, fmt.Appendf(output, "\nchainsaw: %v\n\nusher's log:\n%s", err, replica.Log()[logged:]), 0o600)
}
