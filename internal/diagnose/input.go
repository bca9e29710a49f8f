package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/diagnose/finding"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/security/podcheck"
	"github.com/usher/usher/internal/security/rbac"
	"github.com/usher/usher/internal/value"
)

// FromFault turns a fault in a user's file into a finding.
func FromFault(id finding.ID, severity finding.Severity, prefix string, fault *diag.Error) finding.Finding {
	return finding.Finding{
		ID: id, Severity: severity, Location: finding.At(fault.Position),
		Message: prefix + (&diag.Error{Path: fault.Path, Cause: fault.Cause, Hint: fault.Hint}).Error(),
	}
}

// checkInput finds what is probably not what the author meant, whatever the verdict.
func checkInput(decision *admission.Decision) (findings []finding.Finding) {
	for _, unknown := range decision.Unknown {
		findings = append(findings, FromFault(finding.UnknownField, finding.Warning, "kubectl refuses, and other clients drop, ", unknown))
	}
	for _, label := range decision.PodSecurity.BadLabels {
		findings = append(findings, FromFault(finding.InvalidState, finding.Warning, "The API server falls back on the strictest reading of ", label))
	}
	for container := range podcheck.Containers(decision.Submitted) {
		for _, name := range slices.Concat(container.Own("capabilities", "add").Items(), container.Own("capabilities", "drop").Items()) {
			if fault := podcheck.CheckCapabilityName(name); fault != nil {
				unknown := FromFault(finding.CapabilityUnknown, finding.Warning, "", fault)
				unknown.Container, unknown.Subjects = container.Name(), []string{name.Text()}
				findings = append(findings, unknown)
			}
		}
	}
	if exemption := decision.Selection.Exemption; exemption != "" {
		findings = append(findings, finding.Finding{
			ID: finding.Exempt, Severity: finding.Info, Location: finding.At(decision.Workload.Document.PositionOf(diag.PathOf("metadata", "namespace"))),
			Message: exemption + ", so this says nothing of a pod that they do apply to",
		})
	}
	return findings
}

// Assumption is the finding for something that usher was not told.
func Assumption(format string, args ...any) finding.Finding {
	return finding.Finding{ID: finding.Assumed, Severity: finding.Info, Message: fmt.Sprintf(format, args...)}
}

func (e *Explainer) assumptions(decision *admission.Decision) (findings []finding.Finding) {
	workload, namespace := decision.Workload, decision.Namespace
	ranges := namespace.RangesAssumed && decision.Selection.Exemption == ""
	switch {
	case namespace.Assumed && ranges:
		findings = append(findings, Assumption("Namespace %s is an ordinary project, with the IDs %s", workload.Namespace, admission.TypicalRange))
	case namespace.Assumed:
		findings = append(findings, Assumption("Namespace %s has no labels", workload.Namespace))
	case ranges:
		findings = append(findings, Assumption("Namespace %s will be allotted the IDs %s", workload.Namespace, admission.TypicalRange))
	}
	if len(decision.AssumedAbsent) > 0 {
		findings = append(findings, Assumption("There are no %s: a policy lists them, and the state has none", finding.Series(decision.AssumedAbsent)))
	}
	account := admission.Key{Kind: "ServiceAccount", Namespace: workload.Namespace, Name: admission.AccountName(decision.Pod)}
	if account.Name != "default" && e.State.Find(account).Value == nil {
		findings = append(findings, Assumption("%s exists; without it no pod is created", account))
	}
	if _, _, isController := rbac.SplitServiceAccount(decision.Requester.Name); workload.Author == nil && !isController && e.State.Plugin() != nil {
		findings = append(findings, Assumption("Pods are created by an ordinary user; --as names another"))
	}
	for i := range findings {
		findings[i].Location = finding.At(workload.Document.Position())
	}
	return findings
}

// Unchecked names a custom resource that an operator may make pods for. It is nil for any other document.
func Unchecked(document *value.Value) *finding.Finding {
	const podless = `Route ImageStream ServiceMonitor PodMonitor PrometheusRule Probe Certificate Issuer ClusterIssuer ExternalSecret
		SecretStore SealedSecret Gateway HTTPRoute GRPCRoute VirtualService DestinationRule VerticalPodAutoscaler VolumeSnapshotClass`
	ref := kube.RefOf(document)
	if !admission.KeyOf(document).IsCustom() || policy.IsPolicy(document) || admission.IsSnapshotHeader(document) ||
		slices.Contains(strings.Fields(podless), ref.Kind) && !holdsContainers(document) {
		return nil
	}
	unchecked := &finding.Finding{
		ID: finding.UncheckedResource, Severity: finding.Info, Subjects: []string{ref.String()}, Location: finding.At(document.Position()),
		Message: fmt.Sprintf("%s (%s) is a custom resource: any pods that its operator makes were not checked", ref, ref.APIVersion),
	}
	if holdsContainers(document) {
		unchecked.Severity = finding.Warning
	}
	return unchecked
}

func holdsContainers(node *value.Value) bool {
	return node.Get("containers").Len() > 0 || slices.ContainsFunc(node.Items(), holdsContainers) ||
		slices.ContainsFunc(node.Fields(), func(field value.Field) bool { return holdsContainers(field.Value) })
}

// Gaps says what an answer from a snapshot or a live cluster leaves out.
// Elsewhere says that the question reaches beyond the account's own namespace.
func Gaps(header admission.Snapshot, elsewhere bool) (findings []finding.Finding) {
	if unseen := header.Lacking(elsewhere); len(unseen) > 0 {
		findings = append(findings, finding.Finding{
			ID: finding.PermissionsLacking, Severity: finding.Warning, Subjects: unseen,
			Message: "The account lacked permission to see " + strings.Join(unseen, ", ") + ". The platform's defaults stand in for those, so the answer may differ from the cluster's",
		})
	}
	if len(header.Webhooks) > 0 {
		unknown := Assumption("The cluster's admission webhooks (%s) do only what the policies in the state say", finding.Series(header.Webhooks))
		unknown.Subjects = header.Webhooks
		findings = append(findings, unknown)
	}
	return findings
}
