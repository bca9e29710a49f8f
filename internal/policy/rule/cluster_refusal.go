package rule

import "errors"

// ErrRefusedInCluster is wrapped by a warning about a policy that can run on files, but that a
// cluster must not accept.
var ErrRefusedInCluster = errors.New("a cluster refuses this policy")

// RefusalInCluster joins the warnings that are errors in a cluster. It is nil when there are none.
func (p *Policy) RefusalInCluster() error {
	var refusals []error
	for _, warning := range p.Warnings {
		if errors.Is(warning, ErrRefusedInCluster) {
			refusals = append(refusals, warning)
		}
	}
	return errors.Join(refusals...)
}
