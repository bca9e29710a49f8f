package source

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// address is a place in a repository.
type address struct {
	repository *url.URL
	ref        string
	folder     string
}

// parseURL reads the URLs that git can fetch from. It is nil for anything else.
func parseURL(text string) *url.URL {
	if host, rest, isSCP := strings.Cut(text, ":"); isSCP && strings.HasPrefix(host, "git@") {
		text = "ssh://" + host + "/" + rest
	}
	parsed, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"https", "http", "ssh", "git", "file"}, parsed.Scheme) || parsed.Opaque != "" {
		return nil
	}
	return parsed
}

func isWeb(parsed *url.URL) bool { return strings.HasPrefix(parsed.Scheme, "http") }

func namesRepository(parsed *url.URL) bool {
	return !isWeb(parsed) || strings.Contains(parsed.Path+"/", ".git/")
}

// Provides implements Source.
func (g Git) Provides(text string) bool {
	parsed := parseURL(text)
	if parsed == nil || namesRepository(parsed) {
		return parsed != nil
	}
	isFile := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(parsed.Path)))
	hasOwner := strings.Contains(strings.Trim(parsed.Path, "/"), "/")
	return slices.Contains(g.Arguments, text) && hasOwner && (g.Branch != "" || !isFile)
}

// locate reads REPOSITORY[//FOLDER][?ref=REF], and Kyverno's HOST/OWNER/NAME[/BRANCH], in which
// --git-branch makes the last part a folder.
func (g Git) locate(text string) (address, error) {
	parsed := parseURL(text)
	at := address{repository: parsed, ref: cmp.Or(parsed.Query().Get("ref"), g.Branch)}
	name, rest, hasFolder := strings.Cut(parsed.Path, "//")
	defaultRef := "HEAD"
	if before, after, found := strings.Cut(parsed.Path+"/", ".git/"); found && !hasFolder {
		name, rest = before+".git", after
	} else if !hasFolder && isWeb(parsed) {
		parts := strings.SplitN(parsed.Path+"/", "/", 4)
		name, rest, defaultRef = strings.Join(parts[:3], "/"), parts[3], "main"
	}
	if rest = strings.Trim(rest, "/"); hasFolder || at.ref != "" {
		at.folder, rest = rest, ""
	}
	at.ref = cmp.Or(at.ref, rest, defaultRef)
	parsed.Path, parsed.RawPath, parsed.RawQuery, parsed.Fragment = name, "", "", ""
	switch {
	case strings.HasPrefix(at.ref, "-") || strings.ContainsAny(at.ref, ":*^+ "):
		return at, errors.New("that cannot be the name of a branch, tag or commit")
	case at.folder != "" && !filepath.IsLocal(at.folder):
		return at, errors.New("the folder is outside the repository")
	default:
		return at, nil
	}
}

// String names the repository in findings and errors, without any credentials.
func (a address) String() string {
	shown := *a.repository
	shown.User = nil
	return shown.String()
}
