package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/diagnose"
	"github.com/usher/usher/internal/diagnose/drift"
	"github.com/usher/usher/internal/report/explanation"
)

type upgradeFlags struct {
	stateFlags
	to  platformFlag
	fix bool
}

func newUpgradeCheckCommand() *cobra.Command {
	var f upgradeFlags
	command := &cobra.Command{
		Use:   "upgrade-check",
		Short: "Find changed default SCCs, and what an OpenShift upgrade will do about them",
		Example: `  oc get scc -o yaml | usher upgrade-check --state - --platform openshift-4.16
  usher upgrade-check --cluster --fix > restore.yaml`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.add(command, "text", "json")
	f.to.add(command, "to", "the `release` to upgrade to (default: the next one)")
	command.Flags().BoolVar(&f.fix, "fix", false, "print the objects that restore the defaults and keep every account's access")
	return command
}

func (f *upgradeFlags) run(command *cobra.Command, _ []string) error {
	report, known, err := f.compare(command)
	if err != nil {
		return err
	}
	var plan *drift.Plan
	if f.fix {
		if plan, err = drift.Restore(command.Context(), diagnose.NewExplainer(known.state, known.options()), report); err != nil {
			return err
		}
		printPlanCheck(command, plan, known)
	}
	switch out := command.OutOrStdout(); {
	case f.format == "json":
		err = explanation.DriftJSON(out, report, plan)
	case plan == nil:
		err = explanation.DriftText(out, f.style(command), report)
	case len(plan.Altered) == 0:
		err = explanation.PlanYAML(out, plan)
	}
	if err == nil && (report.Failed() || plan != nil && len(plan.Altered) > 0) {
		return exitFindings
	}
	return err
}

func (f *upgradeFlags) compare(command *cobra.Command) (*drift.Report, *knownCluster, error) {
	if len(f.paths) == 0 && !f.live {
		return nil, nil, errors.New("give the cluster's SCCs with --state or --cluster")
	}
	known, err := f.load(command, nil, true)
	if err != nil {
		return nil, nil, err
	}
	from := known.state.Platform
	next := from.Next()
	to := *cmp.Or(f.to.release, &next)
	switch {
	case !from.OpenShift && !known.detection.Certain:
		return nil, nil, errors.New("the state holds no SCC; oc get scc -o yaml prints them. For a Kubernetes upgrade, use impact --to")
	case !from.OpenShift || !to.OpenShift:
		return nil, nil, errors.New("upgrade-check is for OpenShift's default SCCs; for a Kubernetes upgrade, use impact --to")
	case !known.detection.Certain:
		return nil, nil, fmt.Errorf("the release is in doubt, since %s; name it with --platform", known.detection.Basis)
	case to.Kubernetes() < from.Kubernetes():
		return nil, nil, fmt.Errorf("--to %s is older than the cluster's release, %s", to, from)
	}
	report := drift.Check(known.state, to)
	if report.Compared == 0 {
		return nil, nil, errors.Join(errors.New("the state holds no default SCC; oc get scc -o yaml prints them"), lackOfPermission(known))
	}
	report.Findings = append(report.Findings, f.summary(known, 0).Findings...)
	return report, known, nil
}

// printPlanCheck says how far a plan has been checked.
func printPlanCheck(command *cobra.Command, plan *drift.Plan, known *knownCluster) {
	out := command.ErrOrStderr()
	printFaults(out, "warning", lackOfPermission(known))
	switch {
	case len(plan.Steps) == 0:
		fmt.Fprintln(out, "No default SCC differs, so there is nothing to apply.")
	case len(plan.Altered) > 0:
		fmt.Fprintf(out, "No fix is printed: of %s checked, restoring the defaults would change the pods of these.\n", diag.Count(plan.Checked, "workload"))
		for _, change := range plan.Altered {
			why := change.After.Cause
			if len(change.Settings) > 0 {
				why = change.Settings[0].String()
			}
			fmt.Fprintln(out, " ", diag.OneLine(change.After.Workload.String()+": "+why))
		}
	case plan.Checked == 0:
		fmt.Fprintln(out, "Checked 0 workloads, since the state holds none. With a snapshot or --cluster, usher checks that no pod changes, and copies RBAC grants too.")
	default:
		fmt.Fprintf(out, "Checked %s: no pod changes.\n", diag.Count(plan.Checked, "workload"))
	}
}
