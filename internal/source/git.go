package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

// Git reads a folder of a repository, by its URL.
type Git struct {
	Branch             string
	Username, Password string
	// Arguments are the paths for which, as in Kyverno, a web address is a repository even without .git.
	Arguments []string
	Within    []manifest.Provider // for the folders of a checkout
}

// Checkout is a temporary copy of a repository.
type Checkout struct {
	Path string // of the folder or file that the URL names

	root, name string
}

// Remove deletes the copy.
func (c Checkout) Remove() { os.RemoveAll(c.root) }

// Read gives the documents under a URL, placed in files that are named after it.
func (g Git) Read(ctx context.Context, text string) ([]*value.Value, error) {
	checkout, err := g.CheckOut(ctx, text)
	if err != nil {
		return nil, err
	}
	defer checkout.Remove()
	renamed := map[*diag.Source]*diag.Source{nil: nil}
	rename := func(at diag.Position) diag.Position {
		if _, done := renamed[at.Source]; !done {
			renamed[at.Source] = &diag.Source{Name: checkout.name + filepath.ToSlash(strings.TrimPrefix(at.File(), checkout.root))}
		}
		at.Source = renamed[at.Source]
		return at
	}
	documents, err := (&manifest.Loader{Providers: g.Within}).Load(checkout.Path)
	for i, document := range documents {
		documents[i] = document.Relocated(nil, func(node, _ *value.Value) diag.Position { return rename(node.Position()) })
	}
	return documents, diag.Rewrite(err, func(fault *diag.Error) { fault.Position = rename(fault.Position) })
}

// CheckOut fetches the one commit that a URL names. Provides must hold for the URL.
func (g Git) CheckOut(ctx context.Context, text string) (Checkout, error) {
	at, err := g.locate(text)
	checkout := Checkout{name: at.String()}
	if err == nil {
		checkout.root, err = os.MkdirTemp("", "usher-git-")
	}
	if err == nil {
		checkout.Path = filepath.Join(checkout.root, at.folder)
		err = g.fetch(ctx, text, at, checkout.root)
	}
	if _, missing := os.Stat(checkout.Path); err == nil && missing != nil {
		err = fmt.Errorf("%s has no %s", at.ref, at.folder)
	}
	if err == nil {
		err = checkout.checkLinks()
	}
	if err != nil {
		checkout.Remove()
		return Checkout{}, &diag.Error{Position: diag.InFile(checkout.name), Cause: err}
	}
	return checkout, nil
}

// answerFromEnvironment is a credential helper, which keeps a password off git's command line.
const answerFromEnvironment = `!f() { printf 'username=%s\npassword=%s\n' "$USHER_GIT_USERNAME" "$USHER_GIT_PASSWORD"; }; f`

func (g Git) fetch(ctx context.Context, text string, at address, folder string) error {
	remote, settings := at.repository.String(), []string{"-c", "core.autocrlf=false"}
	if strings.HasPrefix(text, "git@") {
		remote = "git@" + at.repository.Host + ":" + at.repository.Path[1:]
	}
	if user := at.repository.User; user != nil && isWeb(at.repository) {
		g.Password, _ = user.Password()
		g.Username, remote = user.Username(), at.String()
	}
	if isWeb(at.repository) && g.Username+g.Password != "" {
		// Only this host is answered, whatever it redirects to. The empty helper keeps the user's own from storing it.
		settings = append(settings, "-c", "credential.helper=",
			"-c", "credential."+at.repository.Scheme+"://"+at.repository.Host+".helper="+answerFromEnvironment)
	}
	environment := append(slices.DeleteFunc(os.Environ(), pointsAtRepository),
		"GIT_TERMINAL_PROMPT=0", "USHER_GIT_USERNAME="+cmp.Or(g.Username, "git"), "USHER_GIT_PASSWORD="+g.Password)
	for _, arguments := range [][]string{
		{"init", "--quiet"},
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--", remote, at.ref},
		{"checkout", "--quiet", "--detach", "FETCH_HEAD"},
	} {
		command := exec.CommandContext(ctx, "git", slices.Concat(settings, arguments)...)
		command.Dir, command.Env = folder, environment
		if _, err := output(command); err != nil {
			return err
		}
	}
	return nil
}

// pointsAtRepository tells the variables by which a git hook would aim these commands at the user's own repository.
func pointsAtRepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
}

// checkLinks keeps a repository from having usher read, and perhaps print, this machine's files.
func (c Checkout) checkLinks() error {
	root, err := realPath(c.root)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if target, err := realPath(path); err == nil && !strings.HasPrefix(target+string(filepath.Separator), root+string(filepath.Separator)) {
			return errors.New(filepath.ToSlash(path[len(root)+1:]) + " links to a place outside the repository")
		}
		return nil
	})
}
