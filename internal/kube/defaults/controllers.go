package defaults

import (
	"math"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	keptRevisions       = 10
	cpuTarget     int32 = 80
)

func replicationController(typed *corev1.ReplicationController) {
	point(&typed.Spec.Replicas, 1)
	if template := typed.Spec.Template; template != nil {
		podSpec(&template.Spec)
		fillLabels(&typed.Spec.Selector, template.Labels)
		fillLabels(&typed.Labels, template.Labels)
	}
}

func fillLabels(labels *map[string]string, fallback map[string]string) {
	if len(*labels) == 0 {
		*labels = fallback
	}
}

func replicaSet(typed *appsv1.ReplicaSet) {
	podSpec(&typed.Spec.Template.Spec)
	point(&typed.Spec.Replicas, 1)
}

func deployment(typed *appsv1.Deployment) {
	spec := &typed.Spec
	podSpec(&spec.Template.Spec)
	point(&spec.Replicas, 1)
	point(&spec.RevisionHistoryLimit, keptRevisions)
	point(&spec.ProgressDeadlineSeconds, 600)
	if fill(&spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType); spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		rolling := point(&spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		point(&rolling.MaxUnavailable, intstr.FromString("25%"))
		point(&rolling.MaxSurge, intstr.FromString("25%"))
	}
}

func daemonSet(typed *appsv1.DaemonSet) {
	spec := &typed.Spec
	podSpec(&spec.Template.Spec)
	point(&spec.RevisionHistoryLimit, keptRevisions)
	if fill(&spec.UpdateStrategy.Type, appsv1.RollingUpdateDaemonSetStrategyType); spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		rolling := point(&spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		point(&rolling.MaxUnavailable, intstr.FromInt32(1))
		point(&rolling.MaxSurge, intstr.FromInt32(0))
	}
}

func statefulSet(typed *appsv1.StatefulSet) {
	spec := &typed.Spec
	podSpec(&spec.Template.Spec)
	point(&spec.Replicas, 1)
	point(&spec.RevisionHistoryLimit, keptRevisions)
	fill(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	strategy := &spec.UpdateStrategy
	if strategy.Type == "" {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		point(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	present(strategy.RollingUpdate, func(rolling *appsv1.RollingUpdateStatefulSetStrategy) { point(&rolling.Partition, 0) })
	retention := point(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	fill(&retention.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	fill(&retention.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	each(spec.VolumeClaimTemplates, func(template *corev1.PersistentVolumeClaim) {
		template.APIVersion, template.Kind = "v1", "PersistentVolumeClaim"
		claim(template)
	})
}

func job(typed *batchv1.Job) {
	spec := &typed.Spec
	podSpec(&spec.Template.Spec)
	fillLabels(&typed.Labels, spec.Template.Labels)
	if spec.Parallelism == nil {
		point(&spec.Completions, 1)
	}
	point(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		point(&spec.BackoffLimit, math.MaxInt32)
	}
	point(&spec.BackoffLimit, 6)
	point(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	point(&spec.Suspend, false)
	point(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		point(&spec.PodReplacementPolicy, batchv1.Failed)
	}
	point(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	present(spec.PodFailurePolicy, failurePolicy)
}

func failurePolicy(policy *batchv1.PodFailurePolicy) {
	for _, rule := range policy.Rules {
		each(rule.OnPodConditions, func(pattern *batchv1.PodFailurePolicyOnPodConditionsPattern) {
			fill(&pattern.Status, corev1.ConditionTrue)
		})
	}
}

func cronJob(typed *batchv1.CronJob) {
	spec := &typed.Spec
	podSpec(&spec.JobTemplate.Spec.Template.Spec)
	fill(&spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	point(&spec.Suspend, false)
	point(&spec.SuccessfulJobsHistoryLimit, 3)
	point(&spec.FailedJobsHistoryLimit, 1)
}

func firstAutoscaler(typed *autoscalingv1.HorizontalPodAutoscaler) {
	point(&typed.Spec.MinReplicas, 1)
	if typed.Annotations["autoscaling.alpha.kubernetes.io/metrics"] == "" {
		point(&typed.Spec.TargetCPUUtilizationPercentage, cpuTarget)
	}
}

func autoscaler(typed *autoscalingv2.HorizontalPodAutoscaler) {
	spec := &typed.Spec
	point(&spec.MinReplicas, 1)
	if len(spec.Metrics) == 0 {
		target := autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(cpuTarget)}
		spec.Metrics = []autoscalingv2.MetricSpec{{
			Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target},
		}}
	}
	if spec.Behavior == nil {
		return
	}
	everything := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
	fourPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}
	point(&scaling(&spec.Behavior.ScaleUp, fourPods, everything).StabilizationWindowSeconds, 0)
	scaling(&spec.Behavior.ScaleDown, everything)
}

func scaling(field **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) *autoscalingv2.HPAScalingRules {
	rules := point(field, autoscalingv2.HPAScalingRules{})
	point(&rules.SelectPolicy, autoscalingv2.MaxChangePolicySelect)
	if rules.Policies == nil {
		rules.Policies = policies
	}
	return rules
}
