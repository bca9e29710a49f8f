package registry

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Layer is one layer of an artifact.
type Layer struct {
	MediaType   string
	Content     []byte
	Annotations map[string]string
}

// Artifact is a manifest of the given layers.
func Artifact(t testing.TB, layers ...Layer) v1.Image {
	built := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	for _, layer := range layers {
		var err error
		built, err = mutate.Append(built, mutate.Addendum{Layer: static.NewLayer(layer.Content, types.MediaType(layer.MediaType)), Annotations: layer.Annotations})
		must(t, err)
	}
	return built
}

// Beside is the reference of the image's tag with the given suffix, ".sig" or ".att".
func (p Pushed) Beside(suffix string) string {
	return p.Repository + ":" + strings.Replace(p.Digest, ":", "-", 1) + suffix
}

// Tag stores layers under the image's tag with the given suffix, in place of what was there.
func (r *Registry) Tag(t testing.TB, image Pushed, suffix string, layers ...Layer) {
	t.Helper()
	must(t, remote.Write(parse(t, image.Beside(suffix)), Artifact(t, layers...), r.Options()...))
}

// Refer stores an artifact that refers to the image.
func (r *Registry) Refer(t testing.TB, image Pushed, artifactType string, layer Layer) Pushed {
	t.Helper()
	referrer, ok := mutate.Subject(mutate.ConfigMediaType(Artifact(t, layer), types.MediaType(artifactType)), r.describe(t, image)).(v1.Image)
	if !ok {
		t.Fatal("an image with a subject is no image")
	}
	digest, err := referrer.Digest()
	must(t, err)
	pushed := Pushed{Repository: image.Repository, Digest: digest.String()}
	must(t, remote.Write(parse(t, pushed.ByDigest()), referrer, r.Options()...))
	return pushed
}

// Layers reads the layers of an artifact.
func (r *Registry) Layers(t testing.TB, reference string) (layers []Layer) {
	t.Helper()
	artifact, err := remote.Image(parse(t, reference), r.Options()...)
	must(t, err)
	manifest, err := artifact.Manifest()
	must(t, err)
	for _, listed := range manifest.Layers {
		layer, err := artifact.LayerByDigest(listed.Digest)
		must(t, err)
		stream, err := layer.Compressed()
		must(t, err)
		content, err := io.ReadAll(stream)
		must(t, err)
		must(t, stream.Close())
		layers = append(layers, Layer{string(listed.MediaType), content, listed.Annotations})
	}
	return layers
}

// Referrers lists the references of the artifacts that refer to the image.
func (r *Registry) Referrers(t testing.TB, image Pushed) (references []string) {
	t.Helper()
	index, err := remote.Referrers(parse(t, image.ByDigest()).Context().Digest(image.Digest), r.Options()...)
	must(t, err)
	listed, err := index.IndexManifest()
	must(t, err)
	for _, referrer := range listed.Manifests {
		references = append(references, image.Repository+"@"+referrer.Digest.String())
	}
	return references
}

func (r *Registry) describe(t testing.TB, image Pushed) v1.Descriptor {
	descriptor, err := remote.Head(parse(t, image.ByDigest()), r.Options()...)
	must(t, err)
	return *descriptor
}

func parse(t testing.TB, reference string) name.Reference {
	parsed, err := name.ParseReference(reference)
	must(t, err)
	return parsed
}

// Pull opens an image that has been pushed.
func (r *Registry) Pull(t testing.TB, image Pushed) v1.Image {
	t.Helper()
	pulled, err := remote.Image(parse(t, image.ByDigest()), r.Options()...)
	must(t, err)
	return pulled
}
