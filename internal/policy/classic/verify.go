package classic

import "github.com/usher/usher/internal/api"

func compileVerification(at site, _ *api.Rule) body {
	at.at("verifyImages").fault("image verification is not supported yet")
	return nil
}

func compileManifests(at site, _ *api.Rule) body {
	at.at("validate", "manifests").fault("signed manifests are not supported yet")
	return nil
}
