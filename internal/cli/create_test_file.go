package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/testrun"
	"github.com/usher/usher/internal/value"
)

type createTestFlags struct {
	name, values, user, context     string
	policies, resources, exceptions []string
	pass, fail, skip                []string
	force                           bool
}

func newCreateTestCommand() *cobra.Command {
	var f createTestFlags
	command := &cobra.Command{
		Use:   "test [POLICY...] --resource PATH",
		Short: "Write a test that expects today's results",
		Long: `Write a test that expects the results that the policies give today. Read it before you commit it.

With --output, paths are relative to that file, and what the policies mutate or generate is
written beside it. With --pass, --fail or --skip, nothing is run and those are the expectations.`,
		Example: `  usher create test policy.yaml --resource resources.yaml --output kyverno-test.yaml`,
	}
	set := command.Flags()
	set.StringVarP(&f.name, "name", "n", "", "the test's `name` (default: the first policy's)")
	set.StringSliceVarP(&f.policies, "policy", "p", nil, "the `path` of policies")
	set.StringSliceVarP(&f.resources, "resource", "r", nil, "the `path` of resources")
	set.StringSliceVarP(&f.exceptions, "exception", "e", nil, "the `path` of policy exceptions")
	set.StringVarP(&f.values, "values", "f", "", "a `file` of variables' values")
	set.StringVarP(&f.user, "userinfo", "u", "", "a `file` that says who sends the requests")
	set.StringVar(&f.context, "context-file", "", "a `file` of objects and images for policies to look up")
	set.BoolVar(&f.force, "force", false, "replace files that exist")
	for outcome, given := range map[string]*[]string{"pass": &f.pass, "fail": &f.fail, "skip": &f.skip} {
		set.StringArrayVar(given, outcome, nil, "expect this result for `POLICY,RULE,NAME,NAMESPACE,KIND[,PATCHED]`")
	}
	addAliases(command, map[string]string{"values-file": "values", "resources": "resource"})
	return creating(command, func(args []string) (*value.Value, error) { return f.build(command, args) })
}

func (f *createTestFlags) build(command *cobra.Command, args []string) (*value.Value, error) {
	output := command.Flag("output").Value.String()
	folder := filepath.Dir(output)
	test, err := f.inputs(command, folder, args)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	if len(f.pass)+len(f.fail)+len(f.skip) > 0 {
		test, err = f.withGivenResults(test)
	} else {
		test, files, err = f.withCurrentResults(command, test, output)
	}
	if err != nil || output == "" {
		return test, err
	}
	for _, name := range append(slices.Sorted(maps.Keys(files)), filepath.Base(output)) {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil && info.Mode().IsRegular() && !f.force {
			return nil, fmt.Errorf("%s exists; --force replaces it", filepath.Join(folder, name))
		}
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	for name, content := range files {
		if err := writeBytes(filepath.Join(folder, name), content); err != nil {
			return nil, err
		}
	}
	return test, nil
}

// inputs is the test without its results.
func (f *createTestFlags) inputs(command *cobra.Command, folder string, args []string) (*value.Value, error) {
	var faults []error
	loader := newLoader(command)
	relative := func(paths ...string) *value.Value {
		var written []string
		for _, path := range paths {
			switch {
			case path == "":
			case path == "-":
				faults = append(faults, errors.New("a test cannot read standard input; save it in a file"))
			case loader.Provides(path) || strings.Contains(path, "://"):
				written = append(written, path)
			default:
				from, fromFault := filepath.Abs(folder)
				to, toFault := filepath.Abs(path)
				between, err := filepath.Rel(from, to)
				written, faults = append(written, filepath.ToSlash(between)), append(faults, fromFault, toFault, err)
			}
		}
		return value.Strings(written...)
	}
	test := newDocument(cliAPIVersion, "Test", cmp.Or(f.name, "test-name")).
		With("policies", relative(slices.Concat(args, f.policies)...)).With("resources", relative(f.resources...))
	test = withAny(withAny(test, "exceptions", relative(f.exceptions...)), "variables", relative(f.values).Item(0))
	test = withAny(withAny(test, "userinfo", relative(f.user).Item(0)), "context", relative(f.context).Item(0))
	return test, errors.Join(faults...)
}

func (f *createTestFlags) withCurrentResults(command *cobra.Command, test *value.Value, output string) (*value.Value, map[string][]byte, error) {
	if test.Get("policies").Len() == 0 || len(f.resources) == 0 {
		return nil, nil, errors.New("give policies and --resource, or expectations with --pass, --fail or --skip")
	}
	recorded, err := testrun.Record(command.Context(), test, filepath.Dir(output), output != "")
	if err != nil {
		return nil, nil, err
	}
	for _, warning := range recorded.Warnings {
		printFaults(command.ErrOrStderr(), "warning", warning)
	}
	name := cmp.Or(f.name, recorded.Results.Item(0).Get("policy").Text())
	return test.WithAt([]string{"metadata", "name"}, value.String(name)).With("results", recorded.Results), recorded.Files, nil
}

func (f *createTestFlags) withGivenResults(test *value.Value) (*value.Value, error) {
	var results *value.Value
	for i, given := range [][]string{f.pass, f.fail, f.skip} {
		outcome := [...]string{"pass", "fail", "skip"}[i]
		for _, text := range given {
			words := strings.Split(text, ",")
			if len(words) != 5 && len(words) != 6 {
				return nil, fmt.Errorf("--%s: %q is not POLICY,RULE,NAME,NAMESPACE,KIND", outcome, text)
			}
			entry := withAny(value.Map().With("policy", value.String(words[0])), "rule", value.String(words[1])).With("kind", value.String(words[4])).
				With("resources", value.Strings(strings.TrimPrefix(words[3]+"/"+words[2], "/"))).With("result", value.String(outcome))
			results = appended(results, withAny(entry, "patchedResources", value.Strings(words[5:]...).Item(0)))
		}
	}
	return test.With("results", results), nil
}
