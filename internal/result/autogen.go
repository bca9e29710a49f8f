package result

import "strings"

// WrittenRule is the name of the rule that a copy for pod controllers was derived from. Any other
// name stays as it is.
func WrittenRule(name string) string {
	if written, forCronJobs := strings.CutPrefix(name, "autogen-cronjob-"); forCronJobs {
		return written
	}
	return strings.TrimPrefix(name, "autogen-")
}
