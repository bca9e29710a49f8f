//go:build e2e

package cli_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/test/controlplane"
)

const clusterObjects = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: depot}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: owners, namespace: shop}, data: {allowed: till}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: good, namespace: shop, labels: {owner: till}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: bad, namespace: shop, labels: {owner: nobody}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: unselected, namespace: depot}}
`

const ownerPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: owner}
spec:
  rules:
  - name: known
    match: {resources: {kinds: [ServiceAccount], namespaceSelector: {matchLabels: {tier: gold}}}}
    context: [{name: owners, configMap: {name: owners, namespace: shop}}]
    validate: {pattern: {metadata: {labels: {owner: "{{ owners.data.allowed }}"}}}}
`

func TestApplyJudgesACluster(t *testing.T) {
	plane, err := controlplane.Start(controlplane.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer plane.Stop()
	if _, err := plane.Apply("---" + clusterObjects); err != nil {
		t.Fatal(err)
	}
	stranger, err := plane.User("stranger")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		kubeconfig, flags string
		code              int
		want              string
	}{
		{plane.Kubeconfig, "", 1, "pass: 1, fail: 1"},
		{plane.Kubeconfig, "-n shop", 1, `found "nobody", wanted till`},
		{plane.Kubeconfig, "-n depot", 0, "pass: 0, fail: 0"},
		{plane.Kubeconfig, "-r good", 0, "pass: 1, fail: 0"},
		{stranger.Kubeconfig, "", 2, "serviceaccounts"},
	} {
		command, output := usher(t, append([]string{"apply", "-", "--cluster", "--kubeconfig", test.kubeconfig}, strings.Fields(test.flags)...)...)
		command.Stdin, command.Stdout = strings.NewReader(ownerPolicy), output
		if err := command.Run(); command.ProcessState.ExitCode() != test.code || !strings.Contains(output.String(), test.want) {
			t.Errorf("with %q it ended with %v, want exit code %d and %q in:\n%s", test.flags, err, test.code, test.want, output)
		}
	}
}
