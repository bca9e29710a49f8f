package merge

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

const tableHeading = "# Generated from k8s.io/client-go (Apache-2.0, The Kubernetes Authors): UPDATE=1 go test . DO NOT EDIT.\n"

func clientGoConverter() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
}

func TestTableIsClientGos(t *testing.T) {
	pod, err := clientGoConverter().ObjectToTyped(&corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	text.WriteString(tableHeading)
	for _, definition := range pod.Schema().Types {
		line := writeLine(definition.Atom)
		if again := writeLine(parseLine(line)); again != line {
			t.Errorf("%s reads back as\n%s\nnot\n%s", definition.Name, again, line)
		}
		text.WriteString(shortName(definition.Name) + " " + line + "\n")
	}
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile("table.txt", []byte(text.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if text.String() != table {
		t.Error("table.txt differs from client-go's schema; run this test with UPDATE=1")
	}
}

func shortName(name string) string {
	for _, prefix := range []string{"io.k8s.api.", "io.k8s.apimachinery.pkg.apis.", "io.k8s.apimachinery.pkg."} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

func writeLine(atom schema.Atom) string {
	words := writeShapes(atom)
	if atom.Map == nil {
		return strings.Join(words, " ")
	}
	for _, field := range atom.Fields {
		word := field.Name + "=" + writeRef(field.Type)
		// A default matters only to the keys of lists, which are scalars.
		if field.Default != nil && field.Type.Inlined.Scalar != nil {
			fallback, _ := json.Marshal(field.Default)
			word += "=" + string(fallback)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func writeShapes(atom schema.Atom) (words []string) {
	if atom.Scalar != nil {
		words = append(words, string(*atom.Scalar))
	}
	if list := atom.List; list != nil {
		keys := slices.Clone(list.Keys)
		if list.ElementRelationship == schema.Associative && len(keys) == 0 {
			keys = []string{"*"}
		}
		words = append(words, "["+strings.Join(keys, ",")+"]"+writeRef(list.ElementType))
	}
	if atom.Map != nil {
		words = append(words, "{"+string(atom.Map.ElementRelationship)+"}"+writeRef(atom.Map.ElementType))
	}
	return words
}

func writeRef(ref schema.TypeRef) string {
	switch {
	case ref.Inlined.Scalar != nil && ref.Inlined.Map != nil:
		return deducedType // spelt out in place
	case ref.NamedType == nil:
		// An inline struct would not read back, and so fails the test.
		return writeLine(ref.Inlined)
	case ref.ElementRelationship != nil:
		return "<" + string(*ref.ElementRelationship) + ">" + shortName(*ref.NamedType)
	default:
		return shortName(*ref.NamedType)
	}
}
