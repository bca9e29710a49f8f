package rule

import (
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

// The labels that tie a generated object to its policy, its trigger and its source. They are
// Kyverno's, so that either tool recognises the other's work.
const (
	ManagedByLabel      = "app.kubernetes.io/managed-by"
	ManagedByValue      = "kyverno"
	GenerateLabelPrefix = "generate.kyverno.io/"
)

// Generated checks that the policy in hand may create an object, and labels it. Source may be nil.
func (e *Evaluation) Generated(object, source *value.Value) (result.Generated, error) {
	if err := e.Gate().Write(e.Context, e.Sources.Cluster, kube.RefOf(object)); err != nil {
		return result.Generated{}, err
	}
	labels := object.At("metadata", "labels").With(ManagedByLabel, value.String(ManagedByValue))
	set := func(name, text string) { labels = labels.With(GenerateLabelPrefix+name, value.String(text)) }
	identify := func(role string, other *value.Value) {
		kind := kube.KindOf(other)
		set(role+"-group", kind.Group)
		set(role+"-version", kind.Version)
		set(role+"-kind", kind.Kind)
		set(role+"-namespace", other.At("metadata", "namespace").Text())
		set(role+"-uid", other.At("metadata", "uid").Text())
	}
	set("policy-name", e.Policy.Name)
	set("policy-namespace", e.Policy.Namespace)
	set("rule-name", e.Rule.Name)
	identify("trigger", e.Request.Subject())
	if source != nil {
		identify("source", source)
	}
	return result.Generated{Object: object.WithAt([]string{"metadata", "labels"}, labels), Source: source}, nil
}
