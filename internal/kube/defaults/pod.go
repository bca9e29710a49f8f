package defaults

import (
	_ "crypto/sha256" // a digest is valid only when its hash is linked in

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// pod has the defaults that a template does not get.
func pod(typed *corev1.Pod) {
	spec := &typed.Spec
	podSpec(spec)
	point(&spec.EnableServiceLinks, true)
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		each(containers, func(one *corev1.Container) {
			fillResources(&one.Resources.Requests, one.Resources.Limits)
			if spec.HostNetwork {
				each(one.Ports, func(port *corev1.ContainerPort) { fill(&port.HostPort, port.ContainerPort) })
			}
		})
	}
}

func fillResources(list *corev1.ResourceList, fallback corev1.ResourceList) {
	for name, quantity := range fallback {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		if _, set := (*list)[name]; !set {
			(*list)[name] = quantity
		}
	}
}

func roundUp(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, quantity := range list {
			quantity.RoundUp(resource.Milli)
			list[name] = quantity
		}
	}
}

func podSpec(spec *corev1.PodSpec) {
	fill(&spec.DNSPolicy, corev1.DNSClusterFirst)
	fill(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	fill(&spec.SchedulerName, corev1.DefaultSchedulerName)
	point(&spec.SecurityContext, corev1.PodSecurityContext{})
	point(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	fill(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	each(spec.InitContainers, container)
	each(spec.Containers, container)
	each(spec.EphemeralContainers, func(one *corev1.EphemeralContainer) { container((*corev1.Container)(&one.EphemeralContainerCommon)) })
	each(spec.Volumes, func(one *corev1.Volume) { volume(&one.VolumeSource) })
}

// pullPolicy is Always for an image that may have changed since the node pulled it.
func pullPolicy(image string) corev1.PullPolicy {
	parsed, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return corev1.PullIfNotPresent
	}
	if tagged, hasTag := reference.TagNameOnly(parsed).(reference.Tagged); hasTag && tagged.Tag() == "latest" {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func container(one *corev1.Container) {
	fill(&one.ImagePullPolicy, pullPolicy(one.Image))
	fill(&one.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	fill(&one.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	roundUp(one.Resources.Requests, one.Resources.Limits)
	each(one.Ports, func(port *corev1.ContainerPort) { fill(&port.Protocol, corev1.ProtocolTCP) })
	for _, variable := range one.Env {
		present(variable.ValueFrom, func(from *corev1.EnvVarSource) { present(from.FieldRef, fieldRef) })
	}
	present(one.LivenessProbe, probe)
	present(one.ReadinessProbe, probe)
	present(one.StartupProbe, probe)
	if one.Lifecycle != nil {
		for _, hook := range []*corev1.LifecycleHandler{one.Lifecycle.PostStart, one.Lifecycle.PreStop} {
			present(hook, func(hook *corev1.LifecycleHandler) { present(hook.HTTPGet, httpGet) })
		}
	}
}

func fieldRef(ref *corev1.ObjectFieldSelector) { fill(&ref.APIVersion, "v1") }

func httpGet(action *corev1.HTTPGetAction) {
	fill(&action.Path, "/")
	fill(&action.Scheme, corev1.URISchemeHTTP)
}

func probe(one *corev1.Probe) {
	fill(&one.TimeoutSeconds, 1)
	fill(&one.PeriodSeconds, 10)
	fill(&one.SuccessThreshold, 1)
	fill(&one.FailureThreshold, 3)
	present(one.HTTPGet, httpGet)
	present(one.GRPC, func(action *corev1.GRPCAction) { point(&action.Service, "") })
}
