//go:build e2e

// Package builtin puts built-in policies in force on a real control plane, by the chart's values.
package builtin

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
	"github.com/usher/usher/test/controlplane"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve runs usher on loopback, with the chart's arguments for the built-ins.
func serve(t *testing.T, plane *controlplane.Plane, values string) *controlplane.Process {
	t.Helper()
	rendered, err := plane.Helm("template", "../../../charts/usher", "--show-only=templates/deployment.yaml", "--set="+values)
	check(t, err)
	objects, err := manifest.Parse("the chart", []byte(rendered))
	check(t, err)
	ports, err := controlplane.FreePorts(1)
	check(t, err)
	address := "127.0.0.1:" + ports[0]
	arguments := []string{"serve", "--kubeconfig=" + plane.Kubeconfig, "--namespace=kube-system", "--listen=" + address, "--webhook-url=https://" + address}
	deployment := objects[slices.IndexFunc(objects, func(object *value.Value) bool { return object.Get("kind").Text() == "Deployment" })]
	for _, argument := range deployment.At("spec", "template", "spec", "containers").Item(0).Get("args").Items() {
		if strings.HasPrefix(argument.Text(), "--builtin") {
			arguments = append(arguments, argument.Text())
		}
	}
	usher, err := controlplane.Run(plane.Dir, "usher", os.Getenv("USHER"), arguments...)
	check(t, err)
	t.Cleanup(usher.Kill)
	return usher
}

func TestTheChartSwitchesBuiltInsOn(t *testing.T) {
	plane, err := controlplane.Start(controlplane.Options{})
	check(t, err)
	t.Cleanup(plane.Stop)
	_, err = plane.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: agents}}")
	check(t, err)
	usher := serve(t, plane, "builtin.policies={baseline,replicas},builtin.action=Enforce,builtin.excludeNamespaces={agent*}")

	create := func(namespace string, replicas int, hostPID bool) string {
		output, _ := plane.KubectlWith(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: %s}, spec: {replicas: %d,
  selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {hostPID: %t, containers: [{name: a, image: "a:1"}]}}}}`,
			namespace, replicas, hostPID), "create", "--dry-run=server")
		return output
	}
	for deadline := time.Now().Add(90 * time.Second); !strings.Contains(create("default", 2, true), "host-namespaces"); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("hostPID is not refused:\n%s", usher.Log())
		}
	}
	for _, c := range [][2]string{
		{create("default", 2, false), "till created"}, {create("agents", 1, true), "till created"}, {create("default", 1, false), "at least two replicas"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("want %q in: %s", c[1], c[0])
		}
	}
	// The exported copies must get past the CRD's schema and usher's own check of policies.
	exported, err := plane.Command(os.Getenv("USHER"), "builtin", "export", "restricted", "best-practices").Output()
	check(t, err)
	_, err = plane.KubectlWith(string(exported), "create", "--dry-run=server")
	check(t, err)
}
