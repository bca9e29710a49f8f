//go:build e2e

// Package defaults holds --server-defaults against a real API server's dry run.
package defaults

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lang/glob"
	"github.com/usher/usher/internal/lang/patch"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
	"github.com/usher/usher/test/controlplane"
)

// assigned is what the server sets only as it stores an object: identities, addresses and status.
const assigned = `*/metadata/uid */metadata/creationTimestamp */metadata/generation */metadata/managedFields */status*
	Namespace/spec/finalizers DaemonSet/metadata/annotations*
	Service/spec/clusterIP* Service/spec/ipFamil* Service/spec/ports/*/nodePort Service/spec/healthCheckNodePort
	Job/spec/selector Job/*/labels/*controller-uid Job/*/labels/*job-name`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDefaultsAreTheAPIServers(t *testing.T) {
	// These plugins' work depends on the cluster, so it is no default.
	plane, err := controlplane.Start(controlplane.Options{APIServerFlags: []string{
		"--disable-admission-plugins=ServiceAccount,DefaultTolerationSeconds,Priority,StorageObjectInUseProtection,NamespaceLifecycle",
	}})
	check(t, err)
	defer plane.Stop()
	config, err := clientcmd.BuildConfigFromFlags("", plane.Kubeconfig)
	check(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	check(t, err)

	t.Run("own objects", func(t *testing.T) {
		if invalid := compare(t, client, "testdata/objects.yaml"); invalid != nil {
			t.Error(errors.Join(invalid...))
		}
	})
	t.Run("corpus", func(t *testing.T) {
		const corpus = "../../../../shared/suites/corpus.yaml"
		if _, err := os.Stat(corpus); errors.Is(err, fs.ErrNotExist) {
			t.Skip("there is no corpus beside the repository")
		}
		if invalid := compare(t, client, corpus); len(invalid) > 30 {
			t.Error(errors.Join(invalid...))
		}
	})
}

// compare returns the server's errors for the objects that it refuses.
func compare(t *testing.T, client dynamic.Interface, path string) (invalid []error) {
	objects, err := new(manifest.Loader).Load(path)
	check(t, err)
	var valid []byte
	var wanted []*value.Value
	for _, object := range objects {
		if stored, err := dryRun(t, client, object); err != nil {
			invalid = append(invalid, err)
		} else {
			valid, wanted = append(object.AppendJSON(valid), '\n'), append(wanted, stored)
		}
	}
	usher := exec.Command(os.Getenv("USHER"), "apply", "testdata/echo.yaml", "--resource", "-", "--server-defaults", "--stdin")
	usher.Stdin, usher.Stderr = bytes.NewReader(valid), t.Output()
	text, err := usher.Output()
	check(t, err)
	judged, err := manifest.Parse("usher's output", text)
	if check(t, err); len(judged) != len(wanted) {
		t.Fatalf("usher printed %d objects of %d", len(judged), len(wanted))
	}
	for i, want := range wanted {
		for _, difference := range patch.Diff(judged[i], want) {
			field := kube.RefOf(want).Kind + difference.Path
			if !slices.ContainsFunc(strings.Fields(assigned), func(pattern string) bool { return glob.Match(pattern, field) }) {
				t.Errorf("%s: the server would %s %s %s", kube.RefOf(want), difference.Op, difference.Path, difference.Value)
			}
		}
	}
	t.Logf("compared %d objects; the server refuses %d more", len(wanted), len(invalid))
	return invalid
}

func dryRun(t *testing.T, client dynamic.Interface, object *value.Value) (*value.Value, error) {
	var sent unstructured.Unstructured
	check(t, sent.UnmarshalJSON(object.AppendJSON(nil)))
	resource, _ := kube.ResourceOf(sent.GroupVersionKind())
	namespace := ""
	if resource.Namespaced {
		if namespace = sent.GetNamespace(); namespace == "" {
			namespace = metav1.NamespaceDefault
		}
	}
	stored, err := client.Resource(resource.GroupVersionResource()).Namespace(namespace).
		Create(t.Context(), &sent, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return nil, err
	}
	answer, err := value.From(stored.Object)
	return answer.WithoutNulls(), err
}
