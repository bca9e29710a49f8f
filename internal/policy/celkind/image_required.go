package celkind

import (
	"fmt"

	"github.com/usher/usher/internal/policy/verify"
	"github.com/usher/usher/internal/result"
)

// imageVerdict is the message of an ImageValidatingPolicy's result. It also tells the other policies
// of the request which images this one has verified.
type imageVerdict struct {
	text    fmt.Stringer
	checked map[string]bool // by reference: whether a signer vouched
	awaited []verify.Image  // what must be verified for the policy to pass; nil once it is settled
	detail  bool
}

func (v *imageVerdict) String() string { return v.text.String() }

// settleRequired passes the policies whose required images have all been verified by now. A policy
// without attestors can so refuse whatever the others leave, in whichever order they run.
func settleRequired(results []result.Result) {
	for i := range results {
		answer := &results[i]
		verdict, is := answer.Message.(*imageVerdict)
		if !is || verdict.awaited == nil {
			continue
		}
		image, attempted := firstUnverified(results, answer.Policy, verdict.awaited)
		switch {
		case image == nil:
			verdict.text, verdict.awaited = success, nil
			answer.Outcome, answer.Enforced, answer.Warns, answer.Violations = result.Pass, false, false, nil
			continue
		case attempted:
			verdict.text = result.Text("image " + image.Written.Text() + " failed signature or attestation verification")
		default:
			verdict.text = result.Text("image " + image.Written.Text() + " is not verified: no policy performed a signature or attestation check on it")
		}
		if verdict.detail {
			answer.Violations = image.Violation("an image that some policy verifies", answer.Policy.Position)
		}
	}
}

func firstUnverified(results []result.Result, asking *result.Policy, images []verify.Image) (_ *verify.Image, attempted bool) {
	for i := range images {
		verified, attempted := false, false
		for _, other := range results {
			// Whoever may write a namespace's policies must not be able to satisfy the cluster's.
			if verdict, is := other.Message.(*imageVerdict); is && (other.Policy.Namespace == "" || asking.Namespace != "") {
				vouched, tried := verdict.checked[images[i].Reference]
				verified, attempted = verified || vouched, attempted || tried
			}
		}
		if !verified {
			return &images[i], attempted
		}
	}
	return nil, false
}
