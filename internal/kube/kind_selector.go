package kube

import (
	"fmt"
	"strings"
)

// KindSelector is a policy's [[group/]version/]Kind[/subresource]. Each part is a glob.
type KindSelector struct {
	Group, Version, Kind, Subresource string
}

// ParseKindSelector reads a selector. A subresource may also follow a dot, as in "Pod.exec".
func ParseKindSelector(text string) (KindSelector, error) {
	parts := strings.Split(text, "/")
	last := len(parts) - 1
	parts = append(parts[:last], strings.Split(parts[last], ".")...)
	selector := KindSelector{Group: "*", Version: "*"}
	switch {
	case len(parts) == 2 && parts[0] == "*" && parts[1] == strings.ToLower(parts[1]):
		// "*/scale" is every kind's subresource, whereas "*/Pod" is every version's Pod.
	case len(parts) == 4 || len(parts) == 3 && !isVersion(parts[0]):
		selector.Group, selector.Version, parts = parts[0], parts[1], parts[2:]
	case len(parts) > 1 && isVersion(parts[0]):
		selector.Version, parts = parts[0], parts[1:]
	}
	if len(parts) > 2 || parts[0] == "" {
		return selector, fmt.Errorf("%q is not of the form [[group/]version/]Kind[/subresource]", text)
	}
	selector.Kind, selector.Subresource = parts[0], strings.Join(parts[1:], "")
	return selector, nil
}

// isVersion recognises *, v1, v2beta1 and the like.
func isVersion(text string) bool {
	const digits = "0123456789"
	if len(text) < 2 || text[0] != 'v' || !strings.Contains(digits, text[1:2]) {
		return text == "*"
	}
	stage := strings.Trim(text[1:], digits)
	return stage == "" || stage == "alpha" || stage == "beta"
}
