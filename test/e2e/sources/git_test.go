//go:build e2e

package sources

import (
	"errors"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func git(t *testing.T, folder, commandLine string) string {
	t.Helper()
	output, err := exec.Command("git", append([]string{"-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"}, strings.Fields(commandLine)...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", commandLine, err, output)
	}
	return strings.TrimSpace(string(output))
}

// repository has the example policies on main, and the test data too on next.
func repository(t *testing.T) (root, folder string) {
	t.Helper()
	root = t.TempDir()
	folder = filepath.Join(root, "shop", "policies")
	for i, step := range [][2]string{{"../../../examples/require-probes", "probes"}, {"testdata", "apps"}} {
		if err := os.CopyFS(filepath.Join(folder, step[1]), os.DirFS(step[0])); err != nil {
			t.Fatal(err)
		}
		git(t, folder, []string{"init --initial-branch=main", "checkout -b next"}[i])
		git(t, folder, "add .")
		git(t, folder, "commit --message=add")
	}
	git(t, folder, "checkout main")
	return root, folder
}

// serve is git's own HTTP server on loopback, behind a password.
func serve(t *testing.T, root string) string {
	t.Helper()
	backend := &cgi.Handler{Path: filepath.Join(git(t, root, "--exec-path"), "git-http-backend"), Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != "till" || password != "open%sesame" {
			out.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(out, request)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const probed = " --resource ../../../examples/require-probes/resources.yaml"

func TestKyvernosGitURLs(t *testing.T) {
	root, _ := repository(t)
	url := serve(t, root) + "/shop/policies"
	const signedIn = " --username till --password open%sesame"
	expect(t, "apply "+url+probed+signedIn, 1, "[require-probes")
	expect(t, "apply "+url+"/main/"+probed+signedIn, 1, "[require-probes")
	expect(t, "apply "+url+"/probes -b next"+probed+signedIn, 1, "[require-probes")
	expect(t, "test "+url+"/probes --git-branch next --require-tests"+signedIn, 0)
	expect(t, "test "+strings.Replace(url, "//", "//till:open%25sesame@", 1)+" --require-tests", 0, "!sesame")
	expect(t, "apply "+url+"/apps -b main"+probed+signedIn, 2, "main has no apps")
	expect(t, "apply "+url+"/other"+probed+signedIn, 2, url+": git failed", "other")
	expect(t, "apply "+strings.Replace(url, "//", "//till:wrong-word@", 1)+probed, 2, "git failed", "!wrong-word")
	expect(t, "apply "+url+probed, 2, "git failed")
}

func TestResourcesInARepositoryAreNamedByItsURL(t *testing.T) {
	_, folder := repository(t)
	url := "file://" + folder
	commit := git(t, folder, "rev-parse next")
	// As in a git hook, which must not end up fetching into the user's repository.
	t.Setenv("GIT_INDEX_FILE", filepath.Join(folder, "stray-index"))
	expect(t, apply+url+"//apps/base?ref="+commit, 1, url+"/apps/base/pod.yaml:16: fail")
	expect(t, apply+url+"//apps/shop?ref=next", 1, url+"/apps/shop/chart/templates/deployment.yaml:21: fail")
	if _, err := os.Stat(filepath.Join(folder, "stray-index")); !errors.Is(err, os.ErrNotExist) {
		t.Error("git wrote to the hook's index")
	}
}

func TestALinkOutOfTheRepositoryIsRefused(t *testing.T) {
	root, folder := repository(t)
	outside := filepath.Join(root, "outside.yaml")
	if err := errors.Join(os.WriteFile(outside, nil, 0o600), os.Symlink(outside, filepath.Join(folder, "link.yaml"))); err != nil {
		t.Fatal(err)
	}
	git(t, folder, "add .")
	git(t, folder, "commit --message=link")
	expect(t, "apply file://"+folder+probed, 2, "link.yaml links to a place outside the repository")
}
