package defaults

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func secret(typed *corev1.Secret) {
	fill(&typed.Type, corev1.SecretTypeOpaque)
	if typed.Data == nil {
		typed.Data = map[string][]byte{}
	}
	for key, text := range typed.StringData {
		typed.Data[key] = []byte(text)
	}
	typed.StringData = nil
}

func namespace(typed *corev1.Namespace) {
	fill(&typed.Status.Phase, corev1.NamespaceActive)
	if typed.Name != "" {
		metav1.SetMetaDataLabel(&typed.ObjectMeta, corev1.LabelMetadataName, typed.Name)
	}
}

func limitRange(typed *corev1.LimitRange) {
	each(typed.Spec.Limits, func(item *corev1.LimitRangeItem) {
		if item.Type == corev1.LimitTypeContainer {
			fillResources(&item.Default, item.Max)
			fillResources(&item.DefaultRequest, item.Default)
			fillResources(&item.DefaultRequest, item.Min)
		}
	})
}

func binding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	fill(&role.APIGroup, rbacv1.GroupName)
	each(subjects, func(subject *rbacv1.Subject) {
		if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
			fill(&subject.APIGroup, rbacv1.GroupName)
		}
	})
}

func priorityClass(typed *schedulingv1.PriorityClass) {
	point(&typed.PreemptionPolicy, corev1.PreemptLowerPriority)
}

func validatingWebhooks(typed *admissionv1.ValidatingWebhookConfiguration) {
	each(typed.Webhooks, validatingWebhook)
}

func mutatingWebhooks(typed *admissionv1.MutatingWebhookConfiguration) {
	each(typed.Webhooks, mutatingWebhook)
}

func validatingWebhook(hook *admissionv1.ValidatingWebhook) {
	point(&hook.FailurePolicy, admissionv1.Fail)
	point(&hook.MatchPolicy, admissionv1.Equivalent)
	point(&hook.NamespaceSelector, metav1.LabelSelector{})
	point(&hook.ObjectSelector, metav1.LabelSelector{})
	point(&hook.TimeoutSeconds, 10)
	present(hook.ClientConfig.Service, func(service *admissionv1.ServiceReference) { point(&service.Port, 443) })
	each(hook.Rules, func(rule *admissionv1.RuleWithOperations) { point(&rule.Scope, admissionv1.AllScopes) })
}

func mutatingWebhook(hook *admissionv1.MutatingWebhook) {
	shared := admissionv1.ValidatingWebhook{ClientConfig: hook.ClientConfig, Rules: hook.Rules}
	validatingWebhook(&shared)
	fill(&hook.FailurePolicy, shared.FailurePolicy)
	fill(&hook.MatchPolicy, shared.MatchPolicy)
	fill(&hook.NamespaceSelector, shared.NamespaceSelector)
	fill(&hook.ObjectSelector, shared.ObjectSelector)
	fill(&hook.TimeoutSeconds, shared.TimeoutSeconds)
	point(&hook.ReinvocationPolicy, admissionv1.NeverReinvocationPolicy)
}
