package diagnose

import (
	"context"
	"fmt"
	"strings"

	"github.com/usher/usher/internal/admission"
	"github.com/usher/usher/internal/diagnose/finding"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/security/podcheck"
)

// Running is the constraint that a pod was admitted under, and what its replacement would get.
type Running struct {
	Constraint string
	// Next is the decision on its owner's template. Without a known owner, it is the one on the pod
	// itself, which already carries its constraint's defaults and so tends to keep it.
	Next *admission.Decision
}

// Recorded is the constraint that a cluster wrote on a Pod, or "".
func (e *Explainer) Recorded(workload admission.Workload) string {
	if plugin := e.State.Plugin(); plugin != nil && workload.Kind == "Pod" {
		return podcheck.Annotation(workload.Document, plugin.Annotation())
	}
	return ""
}

// OwnerOf finds the outermost workload in the state that makes this one.
func OwnerOf(state *admission.State, workload admission.Workload) (admission.Workload, bool) {
	const longestChain = 4 // ownership can be circular in a file, though not in a cluster
	found := false
	for range longestChain {
		key, isOwned := workload.Owner()
		document := state.Find(key).Value
		if hash := kube.LabelsOf(workload.Document).Get("pod-template-hash"); document == nil && key.Kind == "ReplicaSet" {
			document = state.Find(admission.Key{Kind: "Deployment", Namespace: key.Namespace, Name: deploymentName(key.Name, hash)}).Value
		}
		owner, isWorkload := admission.AsWorkload(document, workload.Namespace)
		if !isOwned || !isWorkload {
			break
		}
		workload, found = owner, true
	}
	return workload, found
}

// deploymentName takes the hash off a ReplicaSet's name.
func deploymentName(replicaSet, hash string) string {
	if name, hasHash := strings.CutSuffix(replicaSet, "-"+hash); hasHash {
		return name
	}
	return replicaSet[:max(strings.LastIndexByte(replicaSet, '-'), 0)]
}

func (e *Explainer) checkRunning(ctx context.Context, explained *Explanation) {
	recorded := e.Recorded(explained.Workload)
	if recorded == "" {
		return
	}
	running := &Running{Constraint: recorded, Next: explained.Decision}
	explained.Running = running
	if owner, known := OwnerOf(e.State, explained.Workload); known {
		running.Next = e.Admit(ctx, owner)
	} else if key, isOwned := explained.Workload.Owner(); isOwned {
		explained.add(Assumption("%s would make the same pod again; put it in --state to find a takeover that is waiting", key))
	}
	if running.Next.Constraint() == recorded {
		return
	}
	changed := finding.Finding{
		ID: finding.ConstraintChanged, Severity: finding.Warning, Subjects: []string{recorded, running.Next.Constraint()},
		Message:  fmt.Sprintf("The pod runs under %s, but its replacement will get %s", recorded, running.Next.Constraint()),
		Evidence: WhyChanged(recorded, running.Next), Location: finding.At(explained.Workload.Document.Position()),
	}
	if running.Next.Constraint() == "" {
		changed.Subjects, changed.Message = []string{recorded}, fmt.Sprintf("The pod runs under %s, but its replacement will not: %s", recorded, causeOf(running.Next))
	}
	// A patch is always of the workload in hand, so what keeps its owner's constraint is only advice.
	for _, fix := range e.Keep(ctx, running.Next.Workload, recorded) {
		changed.Fixes = append(changed.Fixes, finding.Fix{Summary: fmt.Sprintf("In %s: %s", running.Next.Workload.Key, fix.Summary)})
	}
	explained.add(changed)
}

// WhyChanged says why a decision does not go to the constraint that used to win.
func WhyChanged(former string, decision *admission.Decision) []string {
	old, winner := decision.Selection.Candidate(former), decision.Selection.Winner
	var why string
	switch {
	case decision.Selection.Exemption != "":
		why = decision.Selection.Exemption
	case former == "" && winner != nil:
		why = "constraints now apply to the pod"
	case old == nil && len(decision.Selection.Candidates) == 1 && winner != nil:
		why = "only " + winner.Name + " is considered"
	case old == nil:
		why = former + " is no longer in force"
	case !old.Usable():
		why = "neither the service account nor the requester may use " + former + " any more"
	case len(old.Violations) > 0:
		why = former + " now refuses the pod: " + old.Violations[0].Describe()
	case winner != nil && winner != old:
		why = whyFirst(winner, old)
	default:
		return nil
	}
	if winner == nil || winner == old {
		return []string{why}
	}
	return []string{why, winner.Name + " may be used because " + winner.Grants[0].String()}
}

func whyFirst(winner, old *podcheck.Candidate) string {
	ranked := winner.Object.Get("spec") == nil // PodSecurityPolicies have neither priority nor score
	switch {
	case winner.Priority != old.Priority:
		return fmt.Sprintf("%s is tried first: its priority is %d, and that of %s is %d", winner.Name, winner.Priority, old.Name, old.Priority)
	case ranked && winner.Score != old.Score:
		return fmt.Sprintf("%s is tried first: at equal priority it counts as more restrictive, with a score of %d against %d for %s",
			winner.Name, winner.Score, old.Score, old.Name)
	case winner.Name < old.Name:
		return fmt.Sprintf("%s is tried first: its name sorts before %s", winner.Name, old.Name)
	default:
		return fmt.Sprintf("%s admits the pod unchanged, which %s does not", winner.Name, old.Name)
	}
}
