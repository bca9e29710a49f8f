package image

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/value"
)

// parsedSize is about how many bytes a byte of JSON takes once it is parsed.
const parsedSize = 4

var errNoPlatform = errors.New("the index lists no image that can run")

var _ lookup.Registry = (*Client)(nil)

// Inspect returns an image's data as policies know it.
func (c *Client) Inspect(ctx context.Context, image lookup.Image) (*value.Value, error) {
	reference, err := c.parse(image)
	if err != nil {
		return nil, err
	}
	digest, err := c.Resolve(ctx, image)
	if err != nil {
		return nil, err
	}
	repository := reference.Context()
	pinned := repository.Digest(digest)
	content, err := c.contents.get(ctx, keyOf(pinned.Name(), image.Credentials), func(ctx context.Context) (*value.Value, int, error) {
		opened, err := c.signIn(ctx, repository, image.Credentials)
		if err != nil {
			return nil, forget, err
		}
		content, size, err := opened.content(ctx, pinned)
		if err != nil {
			return nil, forget, opened.failure(ctx, err)
		}
		return content, size * parsedSize, nil
	})
	if err != nil {
		return nil, err
	}
	return value.Map(append([]value.Field{
		{Key: "image", Value: value.String(image.Reference)},
		{Key: "resolvedImage", Value: value.String(pinned.Name())},
		{Key: "registry", Value: value.String(repository.RegistryStr())},
		{Key: "repository", Value: value.String(repository.RepositoryStr())},
		{Key: "identifier", Value: value.String(identifierOf(reference))},
	}, content.Fields()...)...), nil
}

// identifierOf is the tag, the digest, or "tag@digest" where the reference has both.
func identifierOf(reference name.Reference) string {
	named, digest, pinned := strings.Cut(reference.String(), "@")
	if _, tag, tagged := strings.Cut(named[strings.LastIndex(named, "/")+1:], ":"); tagged && pinned {
		return tag + "@" + digest
	}
	return reference.Identifier()
}

func (s *session) content(ctx context.Context, reference name.Reference) (content *value.Value, size int, err error) {
	image, index, err := s.image(ctx, reference)
	if err != nil {
		return nil, 0, err
	}
	for _, part := range []struct {
		key  string
		read func() ([]byte, error)
	}{
		{"manifestList", func() ([]byte, error) { return index, nil }}, {"manifest", image.RawManifest}, {"configData", image.RawConfigFile},
	} {
		text, err := part.read()
		parsed := value.Null()
		if err == nil && len(text) > 0 {
			parsed, err = value.ParseJSON(string(text))
		}
		if err != nil {
			return nil, 0, err
		}
		content, size = content.With(part.key, parsed), size+len(text)
	}
	return content, size, nil
}

// Image opens an image to read its configuration and stream its layers, for as long as ctx lasts.
// Of an index it takes linux/amd64, else the first platform.
func (c *Client) Image(ctx context.Context, image lookup.Image) (v1.Image, error) {
	digest, err := c.Resolve(ctx, image)
	if err != nil {
		return nil, err
	}
	image.Digest = digest
	reference, err := c.target(image)
	if err != nil {
		return nil, err
	}
	opened, err := c.signIn(ctx, reference.Context(), image.Credentials)
	if err != nil {
		return nil, err
	}
	found, _, err := opened.image(context.WithValue(ctx, readsLayers{}, true), reference)
	if err != nil {
		return nil, opened.failure(ctx, err)
	}
	return found, nil
}

// image also returns the index that the reference names, if it names one.
func (s *session) image(ctx context.Context, reference name.Reference) (image v1.Image, index []byte, err error) {
	top, err := remote.Get(reference, s.with(ctx)...)
	if err != nil {
		return nil, nil, err
	}
	if top.MediaType.IsIndex() {
		index = top.Manifest
		image, err = platformImage(top)
	} else {
		image, err = top.Image()
	}
	if err != nil {
		return nil, nil, err
	}
	manifest, err := image.Manifest()
	if err == nil && (manifest.Config.Size < 0 || manifest.Config.Size > lookup.LargestReply) {
		err = errTooLarge
	}
	return image, index, err
}

func platformImage(top *remote.Descriptor) (v1.Image, error) {
	index, err := top.ImageIndex()
	if err != nil {
		return nil, err
	}
	listed, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	for _, wanted := range []func(*v1.Platform) bool{
		func(p *v1.Platform) bool { return p == nil || p.OS == "linux" && p.Architecture == "amd64" },
		func(p *v1.Platform) bool { return p != nil && p.OS != "unknown" }, // BuildKit lists its attestations as unknown
	} {
		if at := slices.IndexFunc(listed.Manifests, func(d v1.Descriptor) bool { return d.MediaType.IsImage() && wanted(d.Platform) }); at >= 0 {
			return index.Image(listed.Manifests[at].Digest)
		}
	}
	return nil, errNoPlatform
}
