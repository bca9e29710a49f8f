package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/value"
)

const pageSize = 250

// page keeps its items as separate texts, so that an object which is kept holds no other in memory.
type page struct {
	metav1.TypeMeta
	Metadata metav1.ListMeta   `json:"metadata"`
	Items    []json.RawMessage `json:"items"`
}

// consistency says what a list does when etcd has compacted the moment of its first page away, which
// is after five minutes by default.
type consistency bool

const (
	oneMoment consistency = true  // it fails
	anyMoment consistency = false // it goes on with the objects as they are now
)

// resumption is the token with which the API server offers to go on with an expired list.
func resumption(err error) string {
	if expired, is := errors.AsType[*apierrors.StatusError](err); is && apierrors.IsResourceExpired(err) {
		return expired.ErrStatus.Continue
	}
	return ""
}

func (c *Client) pages(ctx context.Context, collection Collection, wanted consistency, visit func(*value.Value, int) error) (resourceVersion string, err error) {
	call, err := collection.request("PartialObjectMetadataList")
	if err != nil {
		return "", err
	}
	for size := pageSize; ; {
		call.options.Set("limit", strconv.Itoa(size))
		next, tooLarge, err := c.page(ctx, call)
		if tooLarge && size > 1 {
			size = max(size/4, 1)
			continue
		}
		if token := resumption(err); wanted == anyMoment && token != "" && token != call.options.Get("continue") {
			call.options.Set("continue", token)
			continue
		}
		if err != nil {
			return "", err
		}
		for _, text := range next.Items {
			object, err := value.ParseJSON(string(text))
			if err != nil {
				return "", unreadable(text, err)
			}
			if err := visit(next.typed(object), len(text)); err != nil {
				return "", err
			}
		}
		if next.Metadata.Continue == "" {
			return next.Metadata.ResourceVersion, nil
		}
		call.options.Set("continue", next.Metadata.Continue)
	}
}

func (c *Client) page(ctx context.Context, call request) (next page, tooLarge bool, err error) {
	body, err := c.open(ctx, call)
	if err != nil {
		return page{}, false, err
	}
	defer body.Close()
	capped := &io.LimitedReader{R: body, N: lookup.LargestReply}
	if err = json.NewDecoder(capped).Decode(&next); err != nil && capped.N == 0 {
		return page{}, true, fmt.Errorf("%s: %w", call.path, ErrTooLarge)
	}
	return next, false, err
}

// unreadable names an object that the API server stores and that is past usher's limits, so that it can be deleted.
func unreadable(text json.RawMessage, cause error) error {
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(text, &object) // without a name, the cause is still worth telling
	return fmt.Errorf("cannot read the object %s: %w", kube.Ref{Namespace: object.Namespace, Name: object.Name}.Key(), cause)
}

// typed adds what the server leaves out of the items of a built-in kind.
func (p page) typed(item *value.Value) *value.Value {
	if item.Get("kind") != nil {
		return item
	}
	return value.MapOfLast(append([]value.Field{
		{Key: "apiVersion", Value: value.String(p.APIVersion)},
		{Key: "kind", Value: value.String(strings.TrimSuffix(p.Kind, "List"))},
	}, item.Fields()...)...)
}
