package patch_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/usher/usher/internal/value"
)

// podWriter writes pods, or patches of them, in what kyaml merges without losing data.
type podWriter struct {
	generator
	isPatch bool
}

func (w podWriter) fields(always string, optional ...string) string {
	fields := append(w.some(optional...), always)
	for i, field := range fields[:len(fields)-1] {
		if key, _, _ := strings.Cut(field, ":"); w.isPatch && w.IntN(8) == 0 {
			fields[i] = key + ": null"
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func (w podWriter) list(key string, item func(identity string) string) string {
	var items []string
	for _, name := range w.some("a", "b", "c", "d") {
		if w.isPatch && w.IntN(6) == 0 {
			items = append(items, "{$patch: delete, "+key+": "+name+"}")
		} else {
			items = append(items, item(key+": "+name))
		}
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (w podWriter) scalar() string { return w.pick(`"x"`, `"z"`, `"1"`, "1", "2", "true") }

func (w podWriter) container(identity string) string {
	leaf := func(identity string) string { return w.fields(identity, "value: "+w.scalar()) }
	return w.fields(identity, "image: "+w.scalar(), "args: ["+strings.Join(w.some("p", "q"), ", ")+"]",
		"env: "+w.list("name", leaf), "volumeMounts: "+w.list("mountPath", leaf))
}

func (w podWriter) pod(kind string) string {
	directive := ""
	if w.isPatch {
		directive = w.pick("", "", "$patch: replace, ", "$patch: delete, ", "$patch: merge, ")
	}
	metadata := w.fields("name: p", "finalizers: ["+strings.Join(w.some("f", "g", "h"), ", ")+"]", "labels: {"+w.pick("k", "l")+": v}")
	spec := w.fields("containers: "+w.list("name", w.container), "tolerations: [{key: "+w.scalar()+"}]",
		"securityContext: {"+directive+w.pick("fsGroup", "runAsUser")+": "+w.scalar()+"}")
	return "{" + kind + ", metadata: " + metadata + ", spec: " + spec + "}"
}

func identityOf(item *value.Value) string {
	return item.Text() + item.Get("name").Text() + item.Get("mountPath").Text()
}

// inOldOrder undoes the one thing that usher does otherwise: it puts the items of merged lists
// that were there before back in their order, in the places that kyaml gave to such items.
func inOldOrder(merged, old *value.Value) *value.Value {
	placeOf := func(item *value.Value) int {
		return slices.IndexFunc(old.Items(), func(other *value.Value) bool { return identityOf(other) == identityOf(item) })
	}
	survivors := slices.DeleteFunc(slices.Clone(merged.Items()), func(item *value.Value) bool { return placeOf(item) < 0 })
	slices.SortFunc(survivors, func(a, b *value.Value) int { return placeOf(a) - placeOf(b) })
	return merged.Rebuilt(func(key string, child *value.Value) *value.Value {
		switch {
		case key == "args":
			return child
		case key != "":
			return inOldOrder(child, old.Get(key))
		case placeOf(child) < 0:
			return child
		}
		child, survivors = survivors[0], survivors[1:]
		return inOldOrder(child, old.Item(placeOf(child)))
	})
}

func agreeWithKyaml(t *testing.T, g generator) {
	t.Helper()
	objectText, patchText := podWriter{g, false}.pod(podKind), podWriter{g, true}.pod(podKind)
	object := parse(t, "", objectText)
	got, err := compileMerge(t, patchText).Apply(newEnv(t), object)
	if err != nil {
		t.Fatalf("%s into %s: %v", patchText, objectText, err)
	}
	merged, err := merge2.Merge(yaml.MustParse(parse(t, "", patchText).String()), yaml.MustParse(object.String()),
		yaml.MergeOptions{ListIncreaseDirection: yaml.MergeOptionsListPrepend})
	if err != nil {
		t.Fatal(err)
	}
	if want := inOldOrder(parse(t, "", merged.MustString()), object); !value.Equal(got, want) {
		t.Fatalf("%s\ninto %s\ngot  %s\nwant %s", patchText, objectText, got.AppendSortedJSON(nil), want.AppendSortedJSON(nil))
	}
}

func TestMergeAgreesWithKyaml(t *testing.T) {
	g := newGenerator(3)
	for range 1000 {
		agreeWithKyaml(t, g)
	}
}

func FuzzMergeAgreesWithKyaml(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(func(t *testing.T, seed uint64) { agreeWithKyaml(t, newGenerator(seed)) })
}
