// Package celpolicy declares the policies of the API group policies.kyverno.io, which are written in
// CEL. Every served version has the same fields, so one set of structs reads them all. A namespaced
// kind has the fields of its cluster-wide twin.
//
// +groupName=policies.kyverno.io
// +versionName=v1
package celpolicy

import (
	"slices"
	"strings"
)

// Group is the API group of these kinds.
const Group = "policies.kyverno.io"

// StorageVersion is the version in which a cluster stores them.
const StorageVersion = "v1beta1"

// The cluster-wide kinds, and the exception to them.
const (
	ValidatingKind = "ValidatingPolicy"
	MutatingKind   = "MutatingPolicy"
	GeneratingKind = "GeneratingPolicy"
	DeletingKind   = "DeletingPolicy"
	ExceptionKind  = "PolicyException"
)

const namespacedPrefix = "Namespaced"

// Kinds lists the kinds that this package declares.
func Kinds() []string {
	kinds := []string{ValidatingKind, MutatingKind, GeneratingKind, DeletingKind, ImageValidatingKind}
	for _, kind := range slices.Clone(kinds) {
		kinds = append(kinds, namespacedPrefix+kind)
	}
	return append(kinds, ExceptionKind)
}

// ClusterWideKind gives a namespaced kind's twin, and any other kind unchanged.
func ClusterWideKind(kind string) (twin string, namespaced bool) {
	return strings.CutPrefix(kind, namespacedPrefix)
}

// Versions lists the versions in which a kind is served, oldest first.
func Versions(kind string) []string {
	if _, namespaced := ClusterWideKind(kind); namespaced {
		return []string{"v1beta1", "v1"}
	}
	return []string{"v1alpha1", "v1beta1", "v1"}
}
