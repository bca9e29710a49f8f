package impact

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission"
	"github.com/usher/usher/internal/diagnose"
	"github.com/usher/usher/internal/security/podcheck"
)

// RunningPod is a pod with a recorded constraint, and the workload that will replace it.
type RunningPod struct {
	Pod, Owner admission.Workload
}

// RunningPods lists one pod for each owner and recorded constraint. It also counts the pods whose
// owner is not a workload in the state: nothing is known of their replacements.
func RunningPods(explainer *diagnose.Explainer) (pods []RunningPod, orphans int) {
	type group struct {
		owner      admission.Key
		constraint string
	}
	seen := map[group]bool{}
	for _, object := range explainer.State.Objects() {
		pod, _ := admission.AsWorkload(object.Value, "")
		recorded := explainer.Recorded(pod)
		if recorded == "" || hasFinished(pod) {
			continue
		}
		if owner, isOwned := diagnose.OwnerOf(explainer.State, pod); !isOwned {
			orphans++
		} else if key := (group{owner.Key, recorded}); !seen[key] {
			seen[key], pods = true, append(pods, RunningPod{pod, owner})
		}
	}
	return pods, orphans
}

// Waiting is the change that a pod's next restart will bring, or nil if it keeps its constraint.
func Waiting(ctx context.Context, explainer *diagnose.Explainer, running RunningPod) *Change {
	next, recorded := explainer.Admit(ctx, running.Owner), explainer.Recorded(running.Pod)
	if next.Constraint() == recorded {
		return nil
	}
	current := asRunning(running, next, recorded)
	before := &diagnose.Explanation{Decision: current, ConstraintKind: explainer.State.Plugin().Kind(), Cause: "under " + recorded}
	if current.Typed != nil {
		before = explainer.Diagnose(ctx, current)
	}
	return describe(ctx, explainer, &Change{Before: before, After: explainer.Diagnose(ctx, next), Settings: Settings(current, next)})
}

// asRunning is the decision that a cluster once made, read from the pod.
func asRunning(running RunningPod, next *admission.Decision, recorded string) *admission.Decision {
	pod := running.Pod.Pod()
	current := &admission.Decision{
		Workload: running.Owner, Namespace: next.Namespace, Requester: next.Requester, Account: next.Account, Grants: next.Grants, Submitted: pod, Pod: pod,
	}
	current.Typed, _, _ = podcheck.Decode[corev1.Pod](pod) // a pod that cannot be read is compared by name alone
	winner := podcheck.Candidate{Name: recorded, Tried: true}
	if known := next.Selection.Candidate(recorded); known != nil {
		winner.Object, winner.Priority, winner.Score, winner.Grants = known.Object, known.Priority, known.Score, slices.Clone(known.Grants)
	}
	current.Selection.Candidates = []podcheck.Candidate{winner}
	current.Selection.Winner = &current.Selection.Candidates[0]
	return current
}
