package result

import (
	"math/rand/v2"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestAMessageIsWrittenAsTheLibraryWritesIt(t *testing.T) {
	parts := []string{"no", "Use a tag", " ", " ", ":", "#", "'", `"`, "-", "1", ".", "{", "[", ",", "\n", "é", "?", "&", "2024-01-02", "null", "|"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		message := ""
		for range random.IntN(6) {
			message += parts[random.IntN(len(parts))]
		}
		want, err := yaml.Marshal(message)
		if got := appendScalar(nil, message); err != nil || string(got) != string(want) {
			t.Fatalf("%q gave %q, want %q (%v)", message, got, want, err)
		}
	}
}
