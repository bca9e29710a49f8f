package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/value"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enterFolderWith makes files that each hold their own name.
func enterFolderWith(t *testing.T, names ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte("name: "+name), 0o644))
	}
}

func TestLoadSearchesFolders(t *testing.T) {
	enterFolderWith(t, "in/b.yaml", "in/a/z.JSON", "in/c.yml", "in/.git/x.yaml", "in/.hidden.yaml", "in/README.md",
		"in/kustomization.yaml", "out/linked.yaml", "single.txt")
	must(t, os.Symlink("..", "in/a/loop"))
	must(t, os.Symlink("../out", "in/d"))
	must(t, os.Symlink("../single.txt", "in/e.yaml"))
	loader := Loader{
		Stdin: strings.NewReader("name: piped"),
		Open:  func(path string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("name: " + path)), nil },
	}
	documents, err := loader.Load("in", "-", "in/.hidden.yaml", "https://example.test/p")
	must(t, err)
	var got []string
	for _, document := range documents {
		got = append(got, filepath.ToSlash(document.Position().File())+" "+document.Get("name").Text())
	}
	want := []string{
		"in/a/z.JSON in/a/z.JSON", "in/b.yaml in/b.yaml", "in/c.yml in/c.yml", "in/d/linked.yaml out/linked.yaml", "in/e.yaml single.txt",
		"stdin piped", "in/.hidden.yaml in/.hidden.yaml", "https://example.test/p https://example.test/p",
	}
	if !slices.Equal(got, want) || loader.PassedOver != 4 {
		t.Errorf("got %q, with %d passed over", got, loader.PassedOver)
	}
}

func TestUnreadablePathsAreErrors(t *testing.T) {
	enterFolderWith(t, "in/a.yaml")
	must(t, os.Symlink("gone", "in/b.yaml"))
	for path, named := range map[string]string{
		"missing": "missing: ", "in": filepath.Join("in", "b.yaml") + ": ", "-": "standard input", "http://example.test": "http://example.test: a URL",
	} {
		if _, err := new(Loader).Load(path); err == nil || !strings.HasPrefix(err.Error(), named) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if _, err := ReadText("missing", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestReadText(t *testing.T) {
	for _, saved := range []string{"é\n", "\ufeffé\n", "\xff\xfe\xe9\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got, err := ReadText("-", strings.NewReader(saved)); got != "é\n" || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}

func writing(text string, failure error) func(io.Writer) error {
	return func(out io.Writer) error {
		_, err := io.WriteString(out, text)
		return errors.Join(err, failure)
	}
}

func expectContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want || err != nil {
		t.Errorf("%s holds %.40q, %v; want %q", path, got, err, want)
	}
}

func TestWriteFileLeavesNothingAfterAFailure(t *testing.T) {
	enterFolderWith(t, "old")
	for _, path := range []string{"old", "new"} {
		if err := WriteFile(path, writing(strings.Repeat("x", 1<<20), io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	expectContent(t, "old", "name: old")
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestWriteFileKeepsModesAndLinks(t *testing.T) {
	enterFolderWith(t, "in/old")
	must(t, os.Chmod("in/old", 0o662))
	must(t, os.Symlink("old", "in/link"))
	must(t, os.Symlink("new", "in/dangling"))
	must(t, WriteFile("in/link", writing("one", nil)))
	must(t, WriteFile("in/dangling", writing("two", nil)))
	expectContent(t, "in/old", "one")
	expectContent(t, "in/new", "two")
	if info, err := os.Stat("in/old"); err != nil || info.Mode() != 0o662 {
		t.Errorf("got %v, %v", info, err)
	}
	must(t, WriteFile(os.DevNull, writing("three", nil)))
}

func TestWriteFileAppendsToRedirectedOutput(t *testing.T) {
	enterFolderWith(t, "log")
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer log.Close()
	stdout := os.Stdout
	os.Stdout = log
	err = WriteFile("log", writing(" and more", nil))
	os.Stdout = stdout
	must(t, err)
	expectContent(t, "log", "name: log and more")
}

func TestLoadKeepsTheTextOfEarlierFiles(t *testing.T) {
	names := strings.Fields(numbered("%03d"+strings.Repeat("x", 200)+".yaml ", 400))
	enterFolderWith(t, names...)
	documents, err := new(Loader).Load(".")
	must(t, err)
	if !slices.EqualFunc(documents, names, func(document *value.Value, name string) bool { return document.Get("name").Text() == name }) {
		t.Error("the documents differ from their files")
	}
}
