// Package charts holds the Helm chart, and gives the server the chart's CRDs. Helm installs those
// once and never upgrades or deletes them; the server keeps them at its own release.
package charts

import "embed"

//go:generate sh -c "go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0 crd:maxDescLen=0 paths=../internal/api/... output:stdout | go run ./generate usher/crds"

// Definitions holds one CustomResourceDefinition a file, under usher/crds.
//
//go:embed usher/crds/*.yaml
var Definitions embed.FS
