package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

const projectRoot = "../.."

// TestCommandReference keeps docs/commands.md equal to the commands' own help. UPDATE=1 rewrites it.
func TestCommandReference(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands\n\nThis page is generated from the commands' help by `make docs`.\n")
	describeCommands(&page, newRootCommand())
	path := filepath.Join(projectRoot, "docs", "commands.md")
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(written), "\r\n", "\n") != page.String() {
		t.Errorf("docs/commands.md is out of date (%v); run make docs", err)
	}
}

func describeCommands(page *strings.Builder, parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if !command.IsAvailableCommand() {
			continue
		}
		if !command.HasAvailableSubCommands() {
			fmt.Fprintf(page, "\n## `%s`\n\n%s.\n\n```\n%s\n", command.CommandPath(), command.Short, command.UseLine())
			if flags := command.NonInheritedFlags().FlagUsages(); flags != "" {
				page.WriteString("\n" + flags)
			}
			page.WriteString("```\n")
		}
		describeCommands(page, command)
	}
}

// manualCommand is a command line of usher in the manual.
type manualCommand struct {
	at      string
	args    []string
	saveAs  string
	comment string
}

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(projectRoot, "docs", "*.md"))
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(projectRoot, "README.md"), filepath.Join(projectRoot, "SECURITY.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func manualCommands(t *testing.T) []manualCommand {
	t.Helper()
	var commands []manualCommand
	pages := manualPages(t)
	for _, path := range slices.Sorted(maps.Keys(pages)) {
		for _, block := range regexp.MustCompile("(?s)```sh\r?\n(.*?)```").FindAllStringSubmatch(pages[path], -1) {
			for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
				line, comment, _ := strings.Cut(line, " # ")
				for _, stage := range strings.Split(line, "|") {
					stage, saveAs, _ := strings.Cut(strings.Replace(stage, "go run ./cmd/usher", "usher", 1), " >")
					if words := strings.Fields(strings.ReplaceAll(stage, "'", "")); len(words) > 1 && words[0] == "usher" {
						commands = append(commands, manualCommand{filepath.Base(path), words[1:], strings.TrimSpace(saveAs), comment})
					}
				}
			}
		}
	}
	return commands
}

// TestManualExamples checks every example's command and flags, and runs those that need only the repository's files.
func TestManualExamples(t *testing.T) {
	commands, ran, scratch := manualCommands(t), 0, t.TempDir()
	if err := os.CopyFS(filepath.Join(scratch, "examples"), os.DirFS(filepath.Join(projectRoot, "examples"))); err != nil {
		t.Fatal(err)
	}
	t.Chdir(scratch)
	for _, example := range commands {
		root := newRootCommand()
		root.InitDefaultCompletionCmd()
		command, rest, err := root.Find(example.args)
		if err == nil {
			err = cmp.Or(command.ParseFlags(rest), command.ValidateArgs(command.Flags().Args()))
		}
		if err != nil {
			t.Errorf("%s: usher %s: %v", example.at, example.args, err)
			continue
		}
		line := strings.Join(example.args, " ")
		if !strings.Contains(line, "examples") || regexp.MustCompile(`--(registry|cluster)\b`).MatchString(line) {
			continue
		}
		ran++
		example.run(t)
	}
	if ran == 0 {
		t.Error("no example was run")
	}
}

func (c manualCommand) run(t *testing.T) {
	var stdout, stderr bytes.Buffer
	code := Run(t.Context(), c.args, strings.NewReader(""), &stdout, &stderr)
	if code == int(exitUnable) || strings.Contains(c.comment, "exits") && !strings.Contains(c.comment, "exits "+strconv.Itoa(code)) {
		t.Errorf("%s: usher %s exits %d:\n%s%s", c.at, c.args, code, &stdout, &stderr)
	}
	if c.saveAs != "" {
		if err := os.WriteFile(c.saveAs, stdout.Bytes(), 0o600); err != nil {
			t.Error(err)
		}
	}
}

func TestManualLinksLeadToFiles(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", filepath.Base(path), err)
			}
		}
	}
}
