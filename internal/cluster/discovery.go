package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lookup"
)

const (
	// rediscoverAfter keeps a policy that names an unknown kind from flooding the server.
	rediscoverAfter  = 2 * time.Second
	discoveryTimeout = 10 * time.Second
)

// Served is a resource or subresource that the API server offers. A subresource has its parent's
// kind, plural and scope.
type Served struct {
	kube.Resource
	Subresource string
	Carries     schema.GroupVersionKind // the kind of a request's object, such as autoscaling/v1 Scale
	Verbs       []string
	Preferred   bool // no version of the resource is preferred over this one
}

// Can reports whether the resource supports every verb.
func (s Served) Can(verbs ...string) bool {
	return !slices.ContainsFunc(verbs, func(verb string) bool { return !slices.Contains(s.Verbs, verb) })
}

// Catalog is what the API server offered at one moment. It is immutable.
type Catalog struct {
	Served []Served
	// Failed holds the group versions that did not answer, such as an aggregated API that is down.
	Failed map[schema.GroupVersion]error
	taken  time.Time
}

type discovery struct {
	known   atomic.Pointer[Catalog]
	reading sync.Mutex
}

// Catalog returns the server's resources, asking again if what it knows is older than maxAge.
func (c *Client) Catalog(ctx context.Context, maxAge time.Duration) (*Catalog, error) {
	oldest := time.Now().Add(-maxAge)
	if known := c.discovery.known.Load(); known != nil && known.taken.After(oldest) {
		return known, nil
	}
	c.discovery.reading.Lock()
	defer c.discovery.reading.Unlock()
	if known := c.discovery.known.Load(); known != nil && known.taken.After(oldest) {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	fresh, err := c.discover(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot discover the API of %s: %w", c.Server(), err)
	}
	c.discovery.known.Store(fresh)
	return fresh, nil
}

// Resolve finds how a kind is served. An empty version means the preferred one, and with no group
// either, a kind that the core group lacks is sought in every group.
func (c *Client) Resolve(ctx context.Context, kind schema.GroupVersionKind) (kube.Resource, error) {
	if known := c.discovery.known.Load(); known != nil {
		if resource, err := known.Resolve(kind); err == nil {
			return resource, nil
		}
	}
	catalog, err := c.Catalog(ctx, rediscoverAfter)
	if err != nil {
		return kube.Resource{}, err
	}
	return catalog.Resolve(kind)
}

// Resolve is Client.Resolve on what the catalog holds.
func (c *Catalog) Resolve(kind schema.GroupVersionKind) (kube.Resource, error) {
	anyGroup := kind.GroupVersion().Empty()
	for _, served := range c.Served {
		if served.Kind == kind.Kind && served.Subresource == "" && (anyGroup || served.Group == kind.Group) &&
			(served.Version == kind.Version || kind.Version == "" && served.Preferred) {
			return served.Resource, nil
		}
	}
	for version, err := range c.Failed {
		if version.Group == kind.Group && !anyGroup {
			return kube.Resource{}, fmt.Errorf("cannot discover %s: %w", version, err)
		}
	}
	name := strings.TrimLeft(kind.GroupVersion().String()+" "+kind.Kind, " ")
	return kube.Resource{}, fmt.Errorf("the kind %s is %w in the cluster", name, lookup.ErrNotFound)
}

// discover uses the endpoints that every release has, rather than aggregated discovery.
func (c *Client) discover(ctx context.Context) (*Catalog, error) {
	catalog := &Catalog{Failed: map[schema.GroupVersion]error{}, taken: time.Now()}
	var groups metav1.APIGroupList
	if err := c.decode(ctx, "/apis", &groups); err != nil {
		return nil, err
	}
	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range groups.Groups {
		for _, version := range group.Versions { // in order of preference
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	lists, faults := make([]metav1.APIResourceList, len(versions)), make([]error, len(versions))
	var reading sync.WaitGroup
	for i, version := range versions {
		path := "/apis/" + version.String()
		if version.Group == "" {
			path = "/api/v1"
		}
		reading.Go(func() { faults[i] = c.decode(ctx, path, &lists[i]) })
	}
	reading.Wait()
	if faults[0] != nil {
		return nil, faults[0]
	}
	seen := map[schema.GroupResource]bool{}
	for i, version := range versions {
		if faults[i] != nil && !errors.Is(faults[i], lookup.ErrNotFound) {
			catalog.Failed[version] = faults[i]
		}
		catalog.add(version, lists[i].APIResources, seen)
	}
	return catalog, nil
}

func (c *Catalog) add(version schema.GroupVersion, resources []metav1.APIResource, seen map[schema.GroupResource]bool) {
	kinds := map[string]string{}
	for _, resource := range resources {
		kinds[resource.Name] = resource.Kind
	}
	for _, resource := range resources {
		plural, subresource, _ := strings.Cut(resource.Name, "/")
		carries := version.WithKind(resource.Kind)
		if resource.Version != "" {
			carries.Group, carries.Version = resource.Group, resource.Version
		}
		name := schema.GroupResource{Group: version.Group, Resource: resource.Name}
		c.Served = append(c.Served, Served{
			Resource:    kube.Resource{GroupVersionKind: version.WithKind(kinds[plural]), Plural: plural, Namespaced: resource.Namespaced},
			Subresource: subresource, Carries: carries, Verbs: resource.Verbs, Preferred: !seen[name],
		})
		seen[name] = true
	}
}

func (c *Client) decode(ctx context.Context, path string, into any) error {
	text, err := c.text(ctx, request{path: path})
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}
