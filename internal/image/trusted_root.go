package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/tuf"
	"github.com/theupdateframework/go-tuf/v2/metadata/fetcher"

	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/manifest"
)

// TrustedRoot returns the operator's trusted root, or the one from a TUF repository that a policy names.
func (c *Client) TrustedRoot(ctx context.Context, source lookup.TUF) (string, error) {
	if source == (lookup.TUF{}) {
		if c.options.TrustedRoot != "" {
			return c.options.TrustedRoot, nil
		}
		source = c.options.TUF
	}
	own := cmp.Or(c.options.TUF.Mirror, tuf.DefaultMirror)
	source.Mirror = strings.TrimSuffix(cmp.Or(source.Mirror, own), "/")
	if !slices.ContainsFunc(append([]string{own}, c.options.AllowedMirrors...), func(allowed string) bool {
		return strings.TrimSuffix(allowed, "/") == source.Mirror
	}) {
		return "", fmt.Errorf("the TUF mirror %s is not allowed; the operator can allow it with --allow-tuf-mirror", source.Mirror)
	}
	return c.roots.get(ctx, keyOf(source), func(ctx context.Context) (string, int, error) {
		text, err := c.fetchTrustedRoot(ctx, source)
		if err != nil {
			return "", forget, fmt.Errorf("reading the TUF repository %s: %w", source.Mirror, err)
		}
		return text, len(text), nil
	})
}

func (c *Client) fetchTrustedRoot(ctx context.Context, source lookup.TUF) (string, error) {
	downloads := fetcher.NewDefaultFetcher()
	downloads.SetHTTPClient(boundClient(func(request *http.Request) (*http.Response, error) {
		return (&http.Client{Transport: c.transport}).Do(request.WithContext(ctx))
	}))
	// Nothing is kept on disk: the server's file system is read-only.
	options := tuf.DefaultOptions().WithRepositoryBaseURL(source.Mirror).WithFetcher(downloads).WithDisableLocalCache()
	if source.RootFile != "" {
		var err error
		if source.Root, err = manifest.ReadText(source.RootFile, http.NoBody); err != nil {
			return "", err
		}
	}
	if source.Root != "" {
		options.Root = []byte(source.Root)
	}
	repository, err := tuf.New(options)
	var text []byte
	if err == nil {
		text, err = repository.GetTarget("trusted_root.json")
	}
	if network, is := errors.AsType[*net.OpError](err); is {
		return "", network
	} else if err != nil {
		return "", cmp.Or(ctx.Err(), errors.New("it serves no trusted_root.json that its root vouches for"))
	}
	return string(text), nil
}

type boundClient func(*http.Request) (*http.Response, error)

func (b boundClient) Do(request *http.Request) (*http.Response, error) { return b(request) }
