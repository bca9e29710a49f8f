package kube

import (
	"strings"
	"testing"
)

func TestParseKindSelector(t *testing.T) {
	for text, want := range map[string]KindSelector{
		"Pod":                      {"*", "*", "Pod", ""},
		"v1/Pod":                   {"*", "v1", "Pod", ""},
		"*/Pod":                    {"*", "*", "Pod", ""},
		"Pod/exec":                 {"*", "*", "Pod", "exec"},
		"Pod.exec":                 {"*", "*", "Pod", "exec"},
		"*/scale":                  {"*", "*", "*", "scale"},
		"*/*":                      {"*", "*", "*", "*"},
		"v2beta1/Scaler/status":    {"*", "v2beta1", "Scaler", "status"},
		"velero.io/v1/Backup":      {"velero.io", "v1", "Backup", ""},
		"apps/v1/Deployment/scale": {"apps", "v1", "Deployment", "scale"},
	} {
		if got, err := ParseKindSelector(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "v1/", "a/b/c/d/e"} {
		if _, err := ParseKindSelector(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// FuzzKindSelector holds that no part of a selector is dropped, and that its longest form reads back.
func FuzzKindSelector(f *testing.F) {
	for _, seed := range []string{"Pod.exec", "*/scale", "v1beta1/A/b", "a.io/v1/B", "*/*/*/*"} {
		f.Add(seed)
	}
	letters := strings.NewReplacer("/", "", ".", "", "*", "")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseKindSelector(text)
		if err != nil {
			return
		}
		longest := strings.Join([]string{got.Group, got.Version, got.Kind, got.Subresource}, "/")
		if again, err := ParseKindSelector(longest); again != got || err != nil || letters.Replace(longest) != letters.Replace(text) {
			t.Errorf("%q reads as %v, and that as %v, %v", text, got, again, err)
		}
	})
}
