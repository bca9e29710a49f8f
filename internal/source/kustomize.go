package source

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

const kustomizePrefix = "kustomize:"

// Kustomize builds the folder or URL after kustomize:.
type Kustomize struct{}

// Provides implements Source.
func (Kustomize) Provides(path string) bool { return strings.HasPrefix(path, kustomizePrefix) }

// Read gives the built objects. A field is placed in its base file when it is there with the same
// value, and otherwise in the kustomization, which changed it.
func (Kustomize) Read(ctx context.Context, path string) ([]*value.Value, error) {
	target := cmp.Or(strings.TrimPrefix(path, kustomizePrefix), ".")
	objects, err := build(ctx, target)
	if err != nil {
		return nil, &diag.Error{Position: diag.InFile(target), Cause: err}
	}
	overlay := diag.InFile(kustomizationIn(target))
	origins, bases := originsOf(ctx, target), map[string][]*value.Value{}
	for i, object := range objects {
		file := origins[kube.RefOf(object)]
		if _, read := bases[file]; !read && file != "" {
			bases[file], _ = new(manifest.Loader).Load(file) // without it, only the lines are lost
		}
		base, elsewhere := baseOf(object, bases[file]), overlay
		if base == nil && file != "" {
			elsewhere = diag.InFile(file)
		}
		objects[i] = object.Relocated(base, func(node, twin *value.Value) diag.Position {
			if agrees(node, twin) {
				return twin.Position()
			}
			return elsewhere
		})
	}
	return objects, nil
}

func build(ctx context.Context, target string) ([]*value.Value, error) {
	command := exec.CommandContext(ctx, "kustomize", "build", "--", target)
	if fallback := exec.CommandContext(ctx, "kubectl", "kustomize", "--", target); command.Err != nil && fallback.Err == nil {
		command = fallback
	}
	text, err := output(command)
	if err != nil {
		return nil, err
	}
	return manifest.Parse(target+" (as built)", []byte(text))
}

// IsOverlay reports whether a folder's kustomization does more than list the folder's own files.
func IsOverlay(folder string) bool {
	file := kustomizationIn(folder)
	if file == folder {
		return false
	}
	documents, _ := new(manifest.Loader).Load(file)
	settings := value.List(documents...).Item(0)
	return settings.Without("apiVersion").Without("kind").Without("resources").Len() > 0 ||
		slices.ContainsFunc(settings.Get("resources").Items(), func(entry *value.Value) bool {
			return !filepath.IsLocal(entry.Text()) || strings.Contains(entry.Text(), "://")
		})
}

func kustomizationIn(folder string) string {
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			return filepath.Join(folder, name)
		}
	}
	return folder
}

// originsOf names the local file that each object came from. It builds the folder a second time,
// from a kustomization that asks for origins, since the annotations that hold them must not be judged.
func originsOf(ctx context.Context, folder string) map[kube.Ref]string {
	target, err := realPath(folder)
	if err != nil {
		return nil
	}
	wrapper, err := os.MkdirTemp("", "usher-overlay-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(wrapper)
	root, _ := realPath(wrapper)
	route, _ := filepath.Rel(root, target) // without a route, the build fails
	asking := value.Map().With("resources", value.Strings(filepath.ToSlash(route))).With("buildMetadata", value.Strings("originAnnotations"))
	if os.WriteFile(filepath.Join(root, "kustomization.yaml"), manifest.AppendYAML(nil, asking), 0o600) != nil {
		return nil
	}
	annotated, _ := build(ctx, root)
	origins := map[kube.Ref]string{}
	for _, object := range annotated {
		origin, _ := manifest.ParseOne("", object.At("metadata", "annotations", "config.kubernetes.io/origin").Text())
		path := cmp.Or(origin.Get("path").Text(), origin.Get("configuredIn").Text())
		if inFolder, err := filepath.Rel(target, filepath.Join(root, path)); err == nil && path != "" && origin.Get("repo") == nil {
			origins[kube.RefOf(object)] = nameFrom(folder, target, inFolder)
		}
	}
	return origins
}

// nameFrom names a file from the folder as the user gave it, unless ".." through a link would miss it.
func nameFrom(folder, realFolder, route string) string {
	exact := filepath.Join(realFolder, route)
	if found, _ := realPath(filepath.Join(folder, route)); found != exact {
		return exact
	}
	return filepath.Join(folder, route)
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// baseOf finds the one object of a file that a built one can have come from. Kustomize may have
// given it a namespace, and its name a prefix and a suffix.
func baseOf(built *value.Value, candidates []*value.Value) (base *value.Value) {
	wanted := kube.RefOf(built)
	for _, candidate := range candidates {
		if ref := kube.RefOf(candidate); ref.Kind != wanted.Kind || !strings.Contains(wanted.Name, ref.Name) {
			continue
		}
		if base != nil {
			return nil
		}
		base = candidate
	}
	return base
}
