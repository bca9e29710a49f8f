package kube

import "testing"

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
