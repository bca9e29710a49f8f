package celkind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/api/celpolicy"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lang/cel"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

// exception is a PolicyException of policies.kyverno.io.
type exception struct {
	ref        kube.Ref
	spec       celpolicy.ExceptionSpec
	priority   int
	conditions conditions
}

// CompileException compiles a PolicyException of policies.kyverno.io.
func CompileException(document *value.Value) (rule.Exception, error) {
	var decoded celpolicy.PolicyException
	if err := value.Decode(document, &decoded); err != nil {
		return nil, err
	}
	spec := decoded.Spec
	namespaced := len(spec.PolicyRefs) > 0
	for _, ref := range spec.PolicyRefs {
		_, confined := celpolicy.ClusterWideKind(ref.Kind)
		namespaced = namespaced && confined
	}
	c := &Compiler{Compiler: cel.Kyverno.NewCompiler(cel.Options{Namespaced: namespaced}), document: document}
	if len(spec.PolicyRefs) == 0 {
		c.Fault(diag.FieldErrorf(inSpec("policyRefs"), "must specify at least one policy ref"))
	}
	for i, ref := range spec.PolicyRefs {
		if ref.Name == "" || ref.Kind == "" {
			c.Fault(diag.FieldErrorf(inSpec("policyRefs").Index(i), "must specify the policy's name and kind"))
		}
	}
	c.Fault(diag.Among(inSpec("reportResult"), cmp.Or(spec.ReportResult, "skip"), "skip", "pass"))
	compiled := &exception{ref: kube.RefOf(document), spec: spec, conditions: c.conditions(inSpec("matchConditions"), spec.MatchConditions)}
	compiled.priority, _ = strconv.Atoi(decoded.Labels[celpolicy.PriorityLabel]) // anything else ranks last
	if err := c.Err(); err != nil {
		return nil, err
	}
	return compiled, nil
}

func (x *exception) Ref() kube.Ref { return x.ref }

func (x *exception) Names(policy *rule.Policy, _ string) bool {
	return policy.Family == rule.CEL && slices.Contains(x.spec.PolicyRefs, celpolicy.PolicyRef{Name: policy.Name, Kind: policy.Kind})
}

// applyExceptions gives the exceptions that cover a request, if one of them lifts the policy whole.
// Otherwise it hands the images and values that they allow to the policy's scope.
func applyExceptions(e *rule.Evaluation, own, policy *cel.Scope) (covering []*exception, failure error) {
	lifted := false
	for _, candidate := range e.Exceptions {
		one, ok := candidate.(*exception)
		if !ok || one.spec.ExpiresAt != nil && one.spec.ExpiresAt.Before(&metav1.Time{Time: e.Sources.Clock.Now()}) {
			continue
		}
		holds, err := one.conditions.hold(e, own, kyvernoWording)
		if failure = cmp.Or(failure, err); !holds {
			continue
		}
		covering = append(covering, one)
		// A DeletingPolicy has no use for a partial exception, and what is deleted stays deleted.
		lifted = lifted || len(one.spec.Images)+len(one.spec.AllowedValues) == 0 || e.Rule.Phase == result.Delete
		policy.AllowedImages = append(policy.AllowedImages, one.spec.Images...)
		policy.AllowedValues = append(policy.AllowedValues, one.spec.AllowedValues...)
	}
	switch {
	case lifted:
		return covering, nil
	case e.Policy.FailOpen:
		return nil, nil // an error here would let the request through unchecked
	default:
		return nil, failure
	}
}

func excepted(covering []*exception) result.Result {
	answer := result.Result{Rule: exceptionRule, Outcome: result.Skip, Reason: result.Excepted}
	keys, deciding := make([]string, len(covering)), covering[0]
	for i, one := range covering {
		keys[i], answer.Exceptions = one.ref.Key(), append(answer.Exceptions, one.ref)
		if one.priority > max(deciding.priority, 0) {
			deciding = one
		}
	}
	done := "skipped"
	if deciding.spec.ReportResult == "pass" {
		answer.Outcome, done = result.Pass, "passed"
	}
	answer.Message = result.Text("rule is " + done + " due to policy exception: " + strings.Join(keys, ", "))
	return answer
}
