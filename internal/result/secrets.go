package result

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/value"
)

// hidden stands in for a Secret's value.
const hidden = "(hidden)"

// shortestHidden keeps values such as "1" or "on" from blotting out the words around them.
const shortestHidden = 4

// IsSecret reports whether an object's values must stay out of every output.
func IsSecret(object *value.Value) bool {
	return object.Get("kind").Text() == "Secret" && object.Get("apiVersion").Text() == "v1"
}

// WithoutSecretValues replaces the values of a Secret, and leaves any other object as it is.
func WithoutSecretValues(object *value.Value) *value.Value {
	if !IsSecret(object) {
		return object
	}
	object = object.Rebuilt(func(key string, field *value.Value) *value.Value {
		if key != "data" && key != "stringData" {
			return field
		}
		return field.Rebuilt(func(string, *value.Value) *value.Value { return value.String(hidden) })
	})
	lastApplied := []string{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}
	if object.At(lastApplied...) != nil {
		object = object.WithAt(lastApplied, value.String(hidden))
	}
	return object
}

// Redactor takes the values of some Secrets out of results and traces.
type Redactor []string

// RedactorFor gathers the values, encoded and decoded, of those objects that are Secrets.
func RedactorFor(objects ...*value.Value) Redactor {
	var values Redactor
	for _, object := range objects {
		if !IsSecret(object) {
			continue
		}
		for _, field := range slices.Concat(object.Get("data").Fields(), object.Get("stringData").Fields()) {
			decoded, _ := base64.StdEncoding.DecodeString(field.Value.Text())
			for _, text := range []string{field.Value.Text(), string(decoded)} {
				quoted := value.String(text).String()
				values = append(values, text, quoted[1:len(quoted)-1])
			}
		}
	}
	values = slices.DeleteFunc(values, func(text string) bool { return len(text) < shortestHidden })
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(values)
}

// Text hides the values wherever they stand in a text.
func (r Redactor) Text(text string) string {
	for _, secret := range r {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	return text
}

// Value hides the values in every string of a tree.
func (r Redactor) Value(node *value.Value) *value.Value {
	if text := r.Text(node.Text()); text != node.Text() {
		return value.String(text)
	}
	return node.Rebuilt(func(_ string, child *value.Value) *value.Value { return r.Value(child) })
}

// Result hides the values in everything of a result that is shown. Its effects stay whole.
func (r Redactor) Result(answer *Result) {
	for _, text := range []*fmt.Stringer{&answer.Message, &answer.Advice} {
		if *text != nil {
			*text = Text(r.Text((*text).String()))
		}
	}
	if answer.Err != nil {
		answer.Err = redactedError{answer.Err, r.Text(answer.Err.Error())}
	}
	answer.Properties = maps.Clone(answer.Properties)
	for key, text := range answer.Properties {
		answer.Properties[key] = r.Text(text)
	}
	for i := range answer.Violations {
		violation := &answer.Violations[i]
		violation.Found, violation.Wanted = r.Value(violation.Found), r.Text(violation.Wanted)
		if path := violation.Path; violation.Found != nil && len(path) > 0 && (path[0].Key == "data" || path[0].Key == "stringData") {
			violation.Found = value.String(hidden)
		}
	}
}

type redactedError struct {
	cause error
	text  string
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }
