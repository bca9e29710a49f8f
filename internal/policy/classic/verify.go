package classic

import (
	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/policy/rule"
)

func compileVerification(at site, _ *api.Rule) body {
	at.at("verifyImages").fault("image verification is not supported yet")
	return nil
}

func compileManifests(at site, _ *api.Rule) body {
	at.at("validate", "manifests").fault("signed manifests are not supported yet")
	return nil
}

// recheckOf lists the rules that check, in a later phase, that a rule's work still stands.
func recheckOf(*classicRule) []rule.Rule { return nil }
