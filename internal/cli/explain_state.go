package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/admission"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/cluster/snapshot"
	"github.com/usher/usher/internal/diagnose"
	"github.com/usher/usher/internal/diagnose/finding"
	"github.com/usher/usher/internal/report"
	"github.com/usher/usher/internal/report/explanation"
	"github.com/usher/usher/internal/value"
)

// stateFlags say what the explainer's commands know of a cluster, and how they print.
type stateFlags struct {
	paths     []string
	live      bool
	cluster   clusterFlags
	platform  platformFlag
	namespace string
	format    string
	verbose   bool
}

func (f *stateFlags) add(command *cobra.Command, formats ...string) {
	flags := command.Flags()
	flags.StringArrayVar(&f.paths, "state", nil, "a file or folder `path` with the cluster's SCCs, RBAC, namespaces and policies")
	flags.BoolVar(&f.live, "cluster", false, "read that state from the cluster")
	f.cluster.add(command)
	f.platform.add(command, "platform", "the cluster's `release`, such as openshift-4.20 or kubernetes-1.34 (default: detected)")
	addFormatFlag(command, &f.format, formats...)
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "leave nothing out of text output")
}

func (f *stateFlags) style(command *cobra.Command) explanation.Style {
	return explanation.Style{Palette: report.PaletteFor(command.OutOrStdout()), Verbose: f.verbose}
}

func (f *stateFlags) writer(command *cobra.Command, listKey string) explanation.Writer {
	if to := exporter(command, f.format); to != nil {
		return explanation.Exported{Out: command.OutOrStdout(), To: to}
	}
	if f.format == "json" {
		return explanation.NewJSON(command.OutOrStdout(), listKey)
	}
	return explanation.NewText(command.OutOrStdout(), f.style(command))
}

// knownCluster is a cluster as the flags describe it, with the user's files applied.
type knownCluster struct {
	state     *admission.State
	detection admission.Detection
	namespace string               // for what names none
	workloads []admission.Workload // those in the files
	notes     []finding.Finding    // what concerns the whole run
	client    *cluster.Client      // nil without --cluster
}

func (k *knownCluster) options() (options admission.Options) {
	if k.client != nil {
		options.Sources.Cluster = k.client
	}
	return options
}

// load reads the state and the files. With everywhere, a cluster is read beyond the workloads' namespaces.
func (f *stateFlags) load(command *cobra.Command, files []string, everywhere bool) (*knownCluster, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	shipped, err := loadObjects(command, files)
	if err != nil {
		return nil, err
	}
	existing, err := loadObjects(command, f.paths)
	if err != nil {
		return nil, err
	}
	known := &knownCluster{namespace: cmp.Or(f.namespace, admission.OrdinaryNamespace)}
	if f.live {
		read, err := f.readCluster(command, known, shipped, everywhere)
		if err != nil {
			return nil, err
		}
		existing = append(read, existing...)
	}
	f.choosePlatform(known, slices.Concat(existing, shipped))
	if f.live && f.namespace == "" && (known.client.Namespace() != "default" || !known.detection.Platform.OpenShift) {
		known.namespace = known.client.Namespace()
	}
	if err := known.index(existing, shipped); err != nil {
		return nil, err
	}
	known.noteGaps(existing, everywhere)
	for _, warning := range known.state.Warnings {
		printFaults(command.ErrOrStderr(), "warning", warning)
	}
	return known, nil
}

func (f *stateFlags) check() error {
	if f.cluster.given() && !f.live {
		return errors.New("--kubeconfig and --context need --cluster")
	}
	if faults := validation.IsDNS1123Label(f.namespace); f.namespace != "" && faults != nil {
		return fmt.Errorf("%q cannot be a namespace: use lower-case letters, digits and hyphens", f.namespace)
	}
	return nil
}

func (f *stateFlags) readCluster(command *cobra.Command, known *knownCluster, shipped []*value.Value, everywhere bool) (_ []*value.Value, err error) {
	if known.client, err = f.cluster.connect(); err != nil {
		return nil, err
	}
	var namespaces []string
	if !everywhere || f.namespace != "" {
		for _, document := range shipped {
			if workload, isWorkload := admission.AsWorkload(document, cmp.Or(f.namespace, known.client.Namespace())); isWorkload {
				namespaces = append(namespaces, workload.Namespace)
			}
		}
		if len(namespaces) == 0 || f.namespace != "" {
			namespaces = append(namespaces, cmp.Or(f.namespace, known.client.Namespace()))
		}
		slices.Sort(namespaces)
	}
	return snapshot.Take(command.Context(), known.client, slices.Compact(namespaces))
}

func (f *stateFlags) choosePlatform(known *knownCluster, documents []*value.Value) {
	if f.platform.release != nil {
		known.detection = admission.Detection{Platform: *f.platform.release, Certain: true}
	} else if known.detection = admission.Detect(documents); !known.detection.Certain {
		known.notes = append(known.notes, diagnose.Assumption("The platform is %s, because %s; --platform names another", known.detection.Platform, known.detection.Basis))
	}
	if release := known.detection.Platform; release.IsNewerThanKnown() {
		known.notes = append(known.notes, diagnose.Assumption("%s admits pods as the newest release that usher knows does", release))
	}
}

func (k *knownCluster) index(existing, shipped []*value.Value) error {
	release := k.detection.Platform
	base, err := admission.NewState(release, append(admission.Defaults(release), k.placed(admission.Existing, existing)...))
	if err != nil {
		return err
	}
	if k.state, err = base.With(k.placed(admission.Shipped, shipped)...); err != nil {
		return err
	}
	for _, document := range shipped {
		if workload, isWorkload := admission.AsWorkload(document, k.namespace); isWorkload {
			k.workloads = append(k.workloads, workload)
		} else if unchecked := diagnose.Unchecked(document); unchecked != nil {
			k.notes = append(k.notes, *unchecked)
		} else if lifting := diagnose.LiftsPolicy(k.state, admission.InNamespace(document, k.namespace)); lifting != nil {
			k.notes = append(k.notes, *lifting)
		}
	}
	return nil
}

// noteGaps says what a snapshot among the documents could not see.
func (k *knownCluster) noteGaps(documents []*value.Value, everywhere bool) {
	for _, document := range documents {
		if admission.IsSnapshotHeader(document) {
			header := admission.SnapshotOf(document)
			elsewhere := slices.ContainsFunc(k.workloads, func(workload admission.Workload) bool { return workload.Namespace != header.ConfinedTo })
			k.notes = append(k.notes, diagnose.Gaps(header, everywhere || elsewhere)...)
		}
	}
}

func (k *knownCluster) placed(origin admission.Origin, documents []*value.Value) []admission.Object {
	objects := admission.From(origin, documents...)
	for i := range objects {
		objects[i].Value = admission.InNamespace(objects[i].Value, k.namespace)
	}
	return objects
}

// summary is what concerns the whole run. Text output leaves out the state's faults, which went to stderr.
func (f *stateFlags) summary(known *knownCluster, checked int) explanation.Summary {
	summary := explanation.Summary{Platform: known.state.Platform, Checked: checked, Findings: slices.Clone(known.notes)}
	if f.format != "text" {
		for _, warning := range known.state.Warnings {
			summary.Findings = append(summary.Findings, diagnose.FromFault(finding.InvalidState, finding.Warning, "", warning))
		}
	}
	finding.Sort(summary.Findings)
	return summary
}
