package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/docker/docker-credential-helpers/client"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/authn/github"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/value"
)

// authenticator picks the first credentials for the repository: from pull secrets, then providers,
// then Docker's config file. As with the kubelet, a source that cannot be read does not stop a
// public image; unusable says which those were.
func (c *Client) authenticator(ctx context.Context, repository name.Repository, given lookup.Credentials) (_ authn.Authenticator, unusable error) {
	for _, secret := range slices.Concat(given.Secrets, c.options.Credentials.Secrets) {
		logins, err := c.pullSecret(ctx, secret)
		if err != nil {
			unusable = errors.Join(unusable, fmt.Errorf("the pull secret %s was not used: %w", secret, err))
		} else if login, found := loginFor(logins, repository); found {
			return authn.FromConfig(login), unusable
		}
	}
	for _, provider := range slices.Concat(given.Providers, c.options.Credentials.Providers, []string{"default"}) {
		found, err := fromProvider(ctx, provider, repository)
		if err != nil {
			unusable = errors.Join(unusable, fmt.Errorf("the credential provider %q was not used: %w", provider, err))
		} else if found != authn.Anonymous {
			return found, unusable
		}
	}
	return authn.Anonymous, unusable
}

func (c *Client) pullSecret(ctx context.Context, reference string) (map[string]authn.AuthConfig, error) {
	secret, err := lookup.Secret(ctx, c.options.Cluster, reference, c.options.Namespace)
	if err != nil {
		return nil, err
	}
	return parseLogins(secret)
}

// parseLogins never passes on a decoder's error, which may quote the secret.
func parseLogins(secret *value.Value) (map[string]authn.AuthConfig, error) {
	var config struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	for key, target := range map[string]any{".dockerconfigjson": &config, ".dockercfg": &config.Auths} {
		if text, found := lookup.SecretField(secret, key); found && json.Unmarshal([]byte(text), target) == nil {
			return config.Auths, nil
		}
	}
	return nil, errors.New("it holds no valid .dockerconfigjson")
}

// loginFor finds the longest entry that covers the repository.
func loginFor(logins map[string]authn.AuthConfig, repository name.Repository) (login authn.AuthConfig, found bool) {
	var best string
	for scope := range logins {
		if covers(scope, repository) && (!found || len(scope) > len(best) || len(scope) == len(best) && scope > best) {
			best, found = scope, true
		}
	}
	return logins[best], found
}

// covers reads a scope as the kubelet does: a host whose labels are globs, and a path's beginning.
func covers(scope string, repository name.Repository) bool {
	host, prefix, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(scope, "https://"), "http://"), "/")
	if prefix = strings.TrimSuffix(prefix, "/"); prefix == "v1" || prefix == "v2" {
		prefix = ""
	}
	if host == "docker.io" || host == "registry-1.docker.io" {
		host = name.DefaultRegistry
	}
	return matchesHost(host, repository.RegistryStr()) && (prefix == "" || strings.HasPrefix(repository.RepositoryStr()+"/", prefix+"/"))
}

func matchesHost(pattern, host string) bool {
	labels := strings.NewReplacer(".", "/", ":", "/:")
	matched, _ := path.Match(labels.Replace(pattern), labels.Replace(host)) // a bad pattern matches nothing
	return matched || pattern == host
}

// fromProvider leaves the clouds to their own credential helpers, whose SDKs would slow every start.
func fromProvider(ctx context.Context, provider string, repository name.Repository) (authn.Authenticator, error) {
	switch provider {
	case "default":
		return authn.Resolve(ctx, authn.DefaultKeychain, repository)
	case "github":
		return authn.Resolve(ctx, github.Keychain, repository)
	case "amazon":
		return fromHelper("ecr-login", repository, "*.dkr.ecr*.*.amazonaws.com", "*.dkr.ecr.*.amazonaws.com.cn", "public.ecr.aws")
	case "google":
		return fromHelper("gcr", repository, "gcr.io", "*.gcr.io", "*.pkg.dev")
	case "azure":
		return fromHelper("acr-env", repository, "*.azurecr.io", "*.azurecr.cn", "*.azurecr.us")
	default:
		return nil, errors.New("the providers are default, amazon, azure, google and github")
	}
}

func fromHelper(helper string, repository name.Repository, hosts ...string) (authn.Authenticator, error) {
	if !slices.ContainsFunc(hosts, func(host string) bool { return matchesHost(host, repository.RegistryStr()) }) {
		return authn.Anonymous, nil
	}
	program := "docker-credential-" + helper
	login, err := client.Get(client.NewShellProgramFunc(program), repository.RegistryStr())
	if err != nil {
		return nil, fmt.Errorf("%s is not on PATH, or gave no credentials", program)
	}
	if login.Username == "<token>" {
		return authn.FromConfig(authn.AuthConfig{Username: login.Username, IdentityToken: login.Secret}), nil
	}
	return authn.FromConfig(authn.AuthConfig{Username: login.Username, Password: login.Secret}), nil
}
