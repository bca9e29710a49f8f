// Package registry runs a container registry on loopback for tests, and fills it.
package registry

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	memory "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/crypto/bcrypt"

	"github.com/usher/usher/test/controlplane"
)

// User is the one account of a registry with a password.
const User = "tester"

// Registry is a running registry, which ends with its test.
type Registry struct {
	Host     string // 127.0.0.1:PORT
	Password string // empty when anybody may read and write
}

// Start runs docker-registry, which has no referrers API. An empty password leaves it open.
func Start(t testing.TB, password string) *Registry {
	t.Helper()
	dir := t.TempDir()
	ports, err := controlplane.FreePorts(1)
	must(t, err)
	started := &Registry{Host: "127.0.0.1:" + ports[0], Password: password}
	config := fmt.Sprintf("version: 0.1\nlog: {level: error}\nhttp: {addr: %q}\nstorage: {filesystem: {rootdirectory: %q}}\n", started.Host, dir)
	if password != "" {
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, "htpasswd"), fmt.Appendf(nil, "%s:%s\n", User, hash), 0o600))
		config += "auth: {htpasswd: {realm: test, path: htpasswd}}\n"
	}
	must(t, os.WriteFile(filepath.Join(dir, "config.yml"), []byte(config), 0o600))
	process, err := controlplane.Run(dir, "registry", "docker-registry", "serve", "config.yml")
	must(t, err)
	t.Cleanup(process.Kill)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		if reply, err := http.Get("http://" + started.Host + "/v2/"); err == nil {
			must(t, reply.Body.Close())
			return started
		}
		select {
		case <-process.Done():
			t.Fatalf("docker-registry ended:\n%s", process.Log())
		case <-time.After(20 * time.Millisecond):
		}
	}
	t.Fatalf("docker-registry did not start:\n%s", process.Log())
	return nil
}

// InMemory runs go-containerregistry's registry, which needs no program and has the referrers API.
func InMemory(t testing.TB) *Registry {
	server := httptest.NewServer(memory.New(memory.WithReferrersSupport(true), memory.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return &Registry{Host: server.Listener.Addr().String()}
}

// Options sign go-containerregistry's calls in.
func (r *Registry) Options() []remote.Option {
	if r.Password == "" {
		return nil
	}
	return []remote.Option{remote.WithAuth(&authn.Basic{Username: User, Password: r.Password})}
}

// DockerConfig is a config.json with the registry's credentials.
func (r *Registry) DockerConfig() string {
	return fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, r.Host, User, r.Password)
}

// Pushed is an image in a registry.
type Pushed struct {
	Repository string // with the host
	Tag        string
	Digest     string
}

// ByTag is the image's reference by tag.
func (p Pushed) ByTag() string { return p.Repository + ":" + p.Tag }

// ByDigest is the image's reference by digest.
func (p Pushed) ByDigest() string { return p.Repository + "@" + p.Digest }

// Push stores an image as "repository:tag". A nil image stands for a new, random one.
func (r *Registry) Push(t testing.TB, repositoryAndTag string, image v1.Image) Pushed {
	t.Helper()
	tag, err := name.NewTag(r.Host + "/" + repositoryAndTag)
	must(t, err)
	if image == nil {
		image, err = random.Image(64, 1)
		must(t, err)
	}
	must(t, remote.Write(tag, image, r.Options()...))
	digest, err := image.Digest()
	must(t, err)
	return Pushed{Repository: tag.Context().Name(), Tag: tag.TagStr(), Digest: digest.String()}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
