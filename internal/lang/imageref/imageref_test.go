package imageref

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	for image, want := range map[string]Ref{
		"nginx":                 {"docker.io", "nginx", "nginx", "latest", "", "docker.io/nginx:latest", "docker.io/nginx:latest"},
		"shop/till:v2":          {"docker.io", "till", "shop/till", "v2", "", "docker.io/shop/till:v2", "docker.io/shop/till:v2"},
		"localhost/till":        {"localhost", "till", "till", "latest", "", "localhost/till:latest", "localhost/till:latest"},
		"my_hub.io/till:1":      {"my_hub.io", "till", "till", "1", "", "my_hub.io/till:1", "my_hub.io/till:1"},
		"hub:50/till@" + digest: {"hub:50", "till", "till", "", digest, "hub:50/till@" + digest, "hub:50/till:"},
		"a.io/b:v2@" + digest:   {"a.io", "b", "b", "v2", digest, "a.io/b@" + digest, "a.io/b:v2"},
	} {
		if got, err := Parse(image); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", image, got, err)
		}
	}
	for _, image := range []string{"", "Till", "till:", "till@sha256:ab", "a b"} {
		if got, err := Parse(image); err == nil {
			t.Errorf("%q: got %+v", image, got)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		if _, err := Parse("ghcr.io/shop/till:v2.1.0"); err != nil {
			b.Fatal(err)
		}
	}
}
