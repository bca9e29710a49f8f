// Package source reads manifests as teams keep them: in Helm charts, Kustomize folders and git
// repositories. It runs the user's own programs, which cost nothing at start-up and have their settings.
package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

// Source is a kind of path whose documents take a program to read.
type Source interface {
	Provides(path string) bool
	Read(ctx context.Context, path string) ([]*value.Value, error)
}

// Cached lets a loader use a source, reading each path once.
func Cached(ctx context.Context, source Source) manifest.Provider {
	return &cache{Source: source, read: func(path string) ([]*value.Value, error) { return source.Read(ctx, path) }}
}

type cache struct {
	Source
	read    func(path string) ([]*value.Value, error)
	answers sync.Map
}

func (c *cache) Documents(path string) ([]*value.Value, error) {
	stored, _ := c.answers.LoadOrStore(path, sync.OnceValues(func() ([]*value.Value, error) { return c.read(path) }))
	return stored.(func() ([]*value.Value, error))() //nolint:forcetypeassert // nothing else is stored
}

// output runs a program. Its error holds what the program complained of.
func output(command *exec.Cmd) (string, error) {
	var out, complaints bytes.Buffer
	command.Stdout, command.Stderr = &out, &complaints
	command.WaitDelay = 5 * time.Second // an interrupted git may leave a helper holding the pipes
	switch err := command.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("reading it takes %s, which is not on PATH", command.Args[0])
	case err != nil && complaints.Len() > 0:
		return "", fmt.Errorf("%s failed:\n    %s", command.Args[0], strings.ReplaceAll(strings.TrimSpace(complaints.String()), "\n", "\n    "))
	case err != nil:
		return "", fmt.Errorf("%s failed: %w", command.Args[0], err)
	default:
		return out.String(), nil
	}
}

// agrees reports whether a node's twin in a user's file can stand for it.
func agrees(node, twin *value.Value) bool {
	return twin != nil && (node.Len() > 0 && node.Kind() == twin.Kind() || value.Equal(node, twin))
}
