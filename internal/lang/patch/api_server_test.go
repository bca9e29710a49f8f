package patch

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"testing"

	apiserverpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/usher/usher/internal/value"
)

func TestApplyAsAPIServerAgreesWithItsLibrary(t *testing.T) {
	const text = `{"a": {"a": 1, "b": [1, {"a": 2}]}, "b": [{"a": 1}, 2, 1]}`
	object, _ := value.ParseJSON(text)
	random := rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		operation := Operation{Op: []string{OpAdd, OpRemove, OpReplace, OpTest}[random.IntN(4)], Value: value.Int(1)}
		for range 1 + random.IntN(3) {
			operation.Path += "/" + []string{"a", "b", "c", "0", "1", "3", "-1", "-"}[random.IntN(8)]
		}
		encoded, _ := json.Marshal([]Operation{operation})
		decoded, _ := apiserverpatch.DecodePatch(encoded)
		wantText, wantErr := decoded.Apply([]byte(text))
		want, _ := value.ParseJSON(string(wantText))
		got, err := ApplyAsAPIServer(nil, object, []Operation{operation})
		if (err == nil) != (wantErr == nil) || errors.Is(err, ErrTestFailed) != errors.Is(wantErr, apiserverpatch.ErrTestFailed) || !value.Equal(got, want) {
			t.Fatalf("%s: got %v, %v; want %s, %v", encoded, got, err, wantText, wantErr)
		}
	}
}
