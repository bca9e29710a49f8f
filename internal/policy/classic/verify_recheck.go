package classic

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/policy/verify"
	"github.com/usher/usher/internal/result"
)

// recheckOf is a verifyImages rule's twin for the Validate phase, if it needs one.
func recheckOf(original *classicRule) []rule.Rule {
	images, is := original.body.(*verification)
	if !is || !slices.ContainsFunc(images.entries, func(entry *imageEntry) bool { return entry.required || entry.needsDigest }) {
		return nil
	}
	twin := *original
	twin.info.Phase = result.Validate
	return []rule.Rule{&twin}
}

// recheck gives the rule's one result in the Validate phase: the worst of its images'.
func recheck(owner *classicRule, s *scope, inquiry *verify.Inquiry, tasks []imageTask) {
	var worst result.Result
	var worstEntry *imageEntry
	var skipped []string
	worstRank := 0
	for i := range tasks {
		task := &tasks[i]
		answer := task.recheck(s, inquiry, tasks)
		if answer.Outcome == result.Skip {
			skipped = append(skipped, task.image.Reference)
		}
		rank := slices.Index([]result.Outcome{result.Skip, result.Pass, result.None, result.Error, result.Fail}, answer.Outcome) + 1
		// What refuses the request must not hide behind what is only reported.
		if (answer.Outcome == result.Fail || answer.Outcome == result.Error) && task.entry.enforcedFor(owner, s.run.Request) {
			rank += 2
		}
		if rank > worstRank {
			worst, worstEntry, worstRank = answer, task.entry, rank
		}
	}
	switch list := strings.Join(skipped, " "); {
	case worst.Outcome == result.Skip:
		worst.Message = result.Text("image skipped, skipped images: " + list)
	case worst.Outcome == result.Pass && list != "":
		worst.Message = result.Text("image verified, skipped images: " + list)
	}
	worstEntry.report(owner, s, worst)
}

func (t *imageTask) recheck(s *scope, inquiry *verify.Inquiry, all []imageTask) result.Result {
	missingDigest := t.entry.needsDigest && t.image.Digest == ""
	if t.demands == nil && (t.entry.pins || !missingDigest) {
		return result.Result{Outcome: result.Skip, Reason: result.Excluded}
	}
	var err error
	if t.demands != nil && (len(t.demands.questions) > 0 || missingDigest && t.entry.pins) {
		_, err = t.check(s, inquiry)
	}
	switch {
	case err != nil && !verify.IsRefusal(err) && (t.entry.required || missingDigest):
		return t.refusal(s, err)
	case missingDigest && (err == nil || !t.entry.required || !t.entry.pins):
		return t.failure(s, "missing digest for "+t.image.Reference, "a reference with a digest")
	case err != nil && t.entry.required:
		return t.failure(s, "unverified image "+t.image.Reference, "an image that is verified ("+err.Error()+")")
	case err != nil:
		return nothingToCheck // the Verify phase has reported it
	case t.entry.required && len(t.demands.questions) == 0 && !t.isVerifiedBy(s, inquiry, all):
		return t.failure(s, "unverified image "+t.image.Reference, "an image that another entry of the rule verifies")
	default:
		return result.Result{Outcome: result.Pass, Message: result.Text("image verified")}
	}
}

// isVerifiedBy serves an entry without attestors, which catches the images that the others leave.
// An open question counts where the other entry is required, and so reports it as an error.
func (t *imageTask) isVerifiedBy(s *scope, inquiry *verify.Inquiry, all []imageTask) bool {
	return slices.ContainsFunc(all, func(other imageTask) bool {
		if !slices.Equal(other.image.Path, t.image.Path) || other.demands != nil && len(other.demands.questions) == 0 {
			return false
		}
		if other.demands == nil {
			return true
		}
		_, err := other.check(s, inquiry)
		return err == nil || other.entry.required && !verify.IsRefusal(err)
	})
}
