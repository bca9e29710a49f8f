package baseline

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

// entry identifies a finding by what outlasts edits around it: no file, line or list index.
type entry struct {
	Object string `json:"object"`
	Rule   string `json:"rule"`
	Field  string `json:"field,omitempty"`
	Found  string `json:"found,omitempty"`
	// Digest ties the entry to the whole object, where the rule may have more to say than it did.
	Digest string `json:"digest,omitempty"`
}

func compare(a, b entry) int {
	return cmp.Or(strings.Compare(a.Object, b.Object), strings.Compare(a.Rule, b.Rule), strings.Compare(a.Field, b.Field),
		strings.Compare(a.Found, b.Found), strings.Compare(a.Digest, b.Digest))
}

// stopsEarly reports whether a result comes from CEL, which ends at the first offending field.
func stopsEarly(policies []*rule.Policy, answer *result.Result) bool {
	index := slices.IndexFunc(policies, func(one *rule.Policy) bool { return &one.Policy == answer.Policy })
	return index < 0 || policies[index].Family != rule.Classic ||
		slices.ContainsFunc(policies[index].Document.At("spec", "rules").Items(), func(written *value.Value) bool {
			return !written.At("validate", "cel").IsNull() && strings.HasPrefix(written.Get("name").Text(), result.WrittenRule(answer.Rule))
		})
}

func entryFor(judged *result.Judgement, answer *result.Result, wholeObject bool) entry {
	ref := judged.Ref
	ref.Name = cmp.Or(ref.Name, judged.Object.At("metadata", "generateName").Text())
	whole := entry{
		Object: strings.TrimSpace(ref.String()),
		Rule:   strings.TrimSuffix(answer.Policy.Key()+"/"+result.WrittenRule(answer.Rule), "/"),
	}
	if wholeObject {
		object := result.WithoutSecretValues(judged.Object)
		if judged.Kind != "" { // a cluster changes these by itself
			object = object.Without("status").With("metadata", cmp.Or(object.Get("metadata"), value.Map()).Without("resourceVersion").Without("managedFields"))
		}
		whole.Digest = digest(object.AppendSortedJSON(nil))
	}
	return whole
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%.16x", sha256.Sum256(content)) }

// longestFound is the most of a value that is written out. A longer one is written as its digest.
const longestFound = 80

// narrowed adds the field and its value, so that one bad value does not excuse another.
func (e entry) narrowed(judged *result.Judgement, violation *result.Violation) entry {
	e.Field = strings.TrimSpace(fieldName(judged.Final, violation.Path) + " " + strings.Join(strings.Fields(violation.Expression), " "))
	if violation.Found == nil || result.IsSecret(judged.Object) {
		return e
	}
	found := violation.Found.AppendSortedJSON(nil)
	if e.Found = string(found); len(found) > longestFound {
		e.Found = digest(found)
	}
	return e
}

// fieldName names a list's item by its name, if it has one: spec.containers[app].ports[].hostPort.
func fieldName(node *value.Value, path diag.Path) string {
	var name strings.Builder
	for i, step := range path {
		node = node.Follow(path[i : i+1])
		switch {
		case step.IsIndex:
			name.WriteString("[" + node.Get("name").Text() + "]")
		case i > 0:
			name.WriteString("." + step.Key)
		default:
			name.WriteString(step.Key)
		}
	}
	return name.String()
}
