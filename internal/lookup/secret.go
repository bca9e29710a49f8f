package lookup

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/usher/usher/internal/value"
)

// Secret reads the Secret "namespace/name", or "name" in the given namespace.
func Secret(ctx context.Context, cluster Cluster, reference, namespace string) (*value.Value, error) {
	if cluster == nil {
		return nil, fmt.Errorf("a cluster is %w", ErrUnavailable)
	}
	if own, name, qualified := strings.Cut(reference, "/"); qualified {
		namespace, reference = own, name
	}
	return cluster.Get(ctx, Query{Resource: schema.GroupVersionResource{Version: "v1", Resource: "secrets"}, Namespace: namespace, Name: reference})
}

// SecretField is one of a Secret's values, as a cluster serves it or as a manifest spells it.
func SecretField(secret *value.Value, key string) (text string, found bool) {
	if plain := secret.At("stringData", key); plain != nil {
		return plain.Text(), true
	}
	decoded, err := base64.StdEncoding.DecodeString(secret.At("data", key).Text())
	return string(decoded), err == nil && len(decoded) > 0
}
