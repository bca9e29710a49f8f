// Package defaults fills in an object as the API server does when it decodes one, which is before
// any policy sees it.
package defaults

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/value"
)

type filler func(object *value.Value) (*value.Value, error)

// fillers stands in for client-go's scheme, whose every type would be registered at start-up.
var fillers = sync.OnceValue(func() map[string]filler {
	return map[string]filler{
		"v1 Pod":                                          as(pod),
		"v1 PodTemplate":                                  as(func(typed *corev1.PodTemplate) { podSpec(&typed.Template.Spec) }),
		"v1 ReplicationController":                        as(replicationController),
		"v1 Service":                                      as(service),
		"v1 Endpoints":                                    as(endpoints),
		"v1 Secret":                                       as(secret),
		"v1 Namespace":                                    as(namespace),
		"v1 LimitRange":                                   as(limitRange),
		"v1 ResourceQuota":                                as(func(typed *corev1.ResourceQuota) { roundUp(typed.Spec.Hard) }),
		"v1 PersistentVolume":                             as(persistentVolume),
		"v1 PersistentVolumeClaim":                        as(claim),
		"apps/v1 Deployment":                              as(deployment),
		"apps/v1 StatefulSet":                             as(statefulSet),
		"apps/v1 DaemonSet":                               as(daemonSet),
		"apps/v1 ReplicaSet":                              as(replicaSet),
		"batch/v1 Job":                                    as(job),
		"batch/v1 CronJob":                                as(cronJob),
		"autoscaling/v1 HorizontalPodAutoscaler":          as(firstAutoscaler),
		"autoscaling/v2 HorizontalPodAutoscaler":          as(autoscaler),
		"discovery.k8s.io/v1 EndpointSlice":               as(endpointSlice),
		"networking.k8s.io/v1 NetworkPolicy":              as(networkPolicy),
		"networking.k8s.io/v1 IngressClass":               as(ingressClass),
		"storage.k8s.io/v1 StorageClass":                  as(storageClass),
		"storage.k8s.io/v1 CSIDriver":                     as(csiDriver),
		"scheduling.k8s.io/v1 PriorityClass":              as(priorityClass),
		"rbac.authorization.k8s.io/v1 RoleBinding":        as(func(typed *rbacv1.RoleBinding) { binding(&typed.RoleRef, typed.Subjects) }),
		"rbac.authorization.k8s.io/v1 ClusterRoleBinding": as(func(typed *rbacv1.ClusterRoleBinding) { binding(&typed.RoleRef, typed.Subjects) }),
		"admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration": as(validatingWebhooks),
		"admissionregistration.k8s.io/v1 MutatingWebhookConfiguration":   as(mutatingWebhooks),
	}
})

// Apply gives an object its defaults, and the server's spelling: quantities are canonical, and
// unknown fields and most zero values are gone. Fields keep their positions. An object of a kind
// without known defaults only loses a namespace that it cannot have.
func Apply(object *value.Value) (*value.Value, error) {
	if resource, _ := kube.ResourceOf(kube.KindOf(object)); !resource.Namespaced && object.At("metadata", "namespace") != nil {
		object = object.With("metadata", object.Get("metadata").Without("namespace"))
	}
	filled, known := fillers()[object.Get("apiVersion").Text()+" "+object.Get("kind").Text()]
	if !known {
		return object, nil
	}
	return filled(object)
}

func as[T any](edit func(*T)) filler {
	return func(object *value.Value) (*value.Value, error) {
		var typed T
		if err := (value.Decoder{AllowUnknown: true}).Decode(object, &typed); err != nil {
			return nil, value.Locate(object, err)
		}
		edit(&typed)
		filled, err := value.From(&typed)
		if err != nil {
			return nil, &diag.Error{Position: object.Position(), Cause: err}
		}
		return filled.WithoutNulls().Relocated(object, func(_, twin *value.Value) diag.Position { return twin.Position() }), nil
	}
}

// fill sets a field that has its zero value.
func fill[T comparable](field *T, fallback T) {
	if *field == *new(T) {
		*field = fallback
	}
}

// point sets an optional field that is absent, and returns what it then points to.
func point[T any](field **T, fallback T) *T {
	if *field == nil {
		*field = &fallback
	}
	return *field
}

func each[T any](items []T, edit func(*T)) {
	for i := range items {
		edit(&items[i])
	}
}

// present edits an optional field if it is there.
func present[T any](field *T, edit func(*T)) {
	if field != nil {
		edit(field)
	}
}
