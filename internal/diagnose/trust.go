package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/diagnose/finding"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/security/podcheck"
	"github.com/usher/usher/internal/security/psa"
	"github.com/usher/usher/internal/security/rbac"
	"github.com/usher/usher/internal/security/scc"
	"github.com/usher/usher/internal/value"
)

// checkTrust names what a workload's own files did to get it in, and holds the winner to the gate.
func (e *Explainer) checkTrust(decision *admission.Decision) (findings []finding.Finding) {
	if !decision.Allowed() {
		return nil
	}
	// Bending the required constraint is as bad as escaping it.
	bending := finding.Warning
	if len(e.Required) > 0 {
		bending = finding.Error
	}
	selfGranted := func(severity finding.Severity, at diag.Position, format string, args ...any) {
		findings = append(findings, finding.Finding{
			ID: finding.SelfGranted, Severity: severity, Location: finding.At(at), Message: fmt.Sprintf(format, args...),
			Subjects: slices.DeleteFunc([]string{decision.Constraint(), decision.Account.Name}, func(name string) bool { return name == "" }),
		})
	}
	if winner := decision.Selection.Winner; winner != nil {
		key := admission.KeyOf(winner.Object)
		if old := e.State.Replaced(key); e.isShipped(key) && old != nil && !sameRules(old, winner.Object) {
			selfGranted(bending, winner.Object.Position(), "The workload's own files rewrite the cluster's %s", key)
		} else if winner.Usable() && !slices.ContainsFunc(winner.Grants, func(grant rbac.Grant) bool { return !e.isSelfGranted(grant) }) {
			selfGranted(finding.Info, winner.Grants[0].Position, "%s is self-granted, by the workload's own files: %s", winner.Name, &winner.Grants[0])
		}
	}
	if namespace := decision.Namespace; namespace.Origin == admission.Shipped {
		old := e.State.Replaced(admission.KeyOf(namespace.Value))
		for _, path := range []diag.Path{podcheck.AnnotationPath(scc.UIDRangeKey), podcheck.AnnotationPath(scc.GroupsKey)} {
			written := namespace.Value.Follow(path)
			if block, err := scc.ParseBlock(written.Text()); err == nil && block.Min == 0 && !value.Equal(written, old.Follow(path)) {
				selfGranted(bending, written.Position(), "The workload's own Namespace allots itself ID 0, which lets even a restricted pod be root")
			}
		}
		if level := kube.LabelsOf(old).Get(psa.EnforceKey); level != "" && slices.Index(psa.Levels(), decision.PodSecurity.Level) > slices.Index(psa.Levels(), level) {
			selfGranted(bending, namespace.Value.Position(), "The workload's own Namespace lowers Pod Security from %s to %s", level, decision.PodSecurity.Level)
		}
	}
	return append(findings, e.checkGate(decision)...)
}

func sameRules(a, b *value.Value) bool { return value.Equal(scc.Copy(a, ""), scc.Copy(b, "")) }

func (e *Explainer) isShipped(key admission.Key) bool {
	return e.State.Find(key).Origin == admission.Shipped
}

func (e *Explainer) isSelfGranted(grant rbac.Grant) bool {
	return slices.ContainsFunc([]kube.Ref{grant.Through, grant.Role}, func(ref kube.Ref) bool {
		return e.isShipped(admission.Key{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name})
	})
}

// checkGate fails any winner but the required ones. Without SCCs or PodSecurityPolicies, the enforced
// Pod Security level stands for the winner.
func (e *Explainer) checkGate(decision *admission.Decision) []finding.Finding {
	winner := decision.Constraint()
	if e.State.Plugin() == nil {
		winner = decision.PodSecurity.Level
	}
	if len(e.Required) == 0 || slices.Contains(e.Required, winner) {
		return nil
	}
	wrong := finding.Finding{ID: finding.WrongConstraint, Severity: finding.Error, Location: finding.At(decision.Workload.Document.Position())}
	required := strings.Join(e.Required, " or ")
	if winner == "" {
		wrong.Message = fmt.Sprintf("%s is required, but no constraint applies: %s", required, causeOfAdmission(decision))
	} else {
		wrong.Message, wrong.Subjects = fmt.Sprintf("%s is required, but the pod gets in under %s", required, winner), []string{winner}
	}
	return []finding.Finding{wrong}
}
