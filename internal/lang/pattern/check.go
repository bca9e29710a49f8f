package pattern

import (
	"errors"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/variable"
	"github.com/usher/usher/internal/value"
)

// CheckLabels refuses a number or a boolean as a label or annotation of the object or of its pod
// template, where only strings can be.
func CheckLabels(document *value.Value) error {
	var faults []error
	for _, metadata := range []*value.Value{document.Get("metadata"), document.At("spec", "template", "metadata")} {
		for _, labels := range []*value.Value{metadata.Get("labels"), metadata.Get("annotations")} {
			for _, field := range labels.Fields() {
				if field.Value.IsNumber() || field.Value.Kind() == value.KindBool {
					faults = append(faults, diag.Errorf(field.Value.Position(),
						"labels and annotations are strings, but %q is %s", field.Key, field.Value.Kind()).WithHint("put it in quotes"))
				}
			}
		}
	}
	return errors.Join(faults...)
}

// checkAnchors reports every anchor that cannot mean anything in a pattern.
func checkAnchors(document *value.Value) error {
	var faults []error
	for _, item := range document.Items() {
		faults = append(faults, checkAnchors(item))
	}
	for _, field := range document.Fields() {
		faults = append(faults, checkAnchor(field), checkAnchors(field.Value))
	}
	return errors.Join(faults...)
}

func checkAnchor(field value.Field) error {
	at := field.Value.Position()
	switch anchor, _ := ParseKey(field.Key); {
	case anchor == AddIfAbsent:
		return diag.Errorf(at, "the anchor %q belongs in a mutation", field.Key).
			WithHint("a pattern takes (), <(), =(), ^() and X()")
	case anchor == Existence && len(field.Value.Items()) == 0 && !variable.Mentions(field.Value.Text()):
		return diag.Errorf(at, "the existence anchor %q needs a list with at least one item", field.Key)
	default:
		return CheckKey(field.Key, at)
	}
}
