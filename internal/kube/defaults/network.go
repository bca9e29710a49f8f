package defaults

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func service(typed *corev1.Service) {
	spec := &typed.Spec
	fill(&spec.Type, corev1.ServiceTypeClusterIP)
	if fill(&spec.SessionAffinity, corev1.ServiceAffinityNone); spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		client := point(&point(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{}).ClientIP, corev1.ClientIPConfig{})
		point(&client.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	} else {
		spec.SessionAffinityConfig = nil
	}
	each(spec.Ports, func(port *corev1.ServicePort) {
		fill(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	})
	if spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	point(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	if spec.Type != corev1.ServiceTypeClusterIP || len(spec.ExternalIPs) > 0 {
		fill(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		point(&spec.AllocateLoadBalancerNodePorts, true)
	}
}

func endpoints(typed *corev1.Endpoints) { //nolint:staticcheck // deprecated, but still served
	for _, subset := range typed.Subsets {
		each(subset.Ports, func(port *corev1.EndpointPort) { fill(&port.Protocol, corev1.ProtocolTCP) })
	}
}

func endpointSlice(typed *discoveryv1.EndpointSlice) {
	each(typed.Ports, func(port *discoveryv1.EndpointPort) {
		point(&port.Name, "")
		point(&port.Protocol, corev1.ProtocolTCP)
	})
}

func ingressClass(typed *networkingv1.IngressClass) {
	if typed.Spec.Parameters != nil {
		point(&typed.Spec.Parameters.Scope, networkingv1.IngressClassParametersReferenceScopeCluster)
	}
}

func networkPolicy(typed *networkingv1.NetworkPolicy) {
	spec := &typed.Spec
	port := func(one *networkingv1.NetworkPolicyPort) { point(&one.Protocol, corev1.ProtocolTCP) }
	for _, rule := range spec.Ingress {
		each(rule.Ports, port)
	}
	for _, rule := range spec.Egress {
		each(rule.Ports, port)
	}
	if len(spec.PolicyTypes) > 0 {
		return
	}
	if spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeIngress); len(spec.Egress) > 0 {
		spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
	}
}
