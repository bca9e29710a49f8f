package cel

import (
	"context"
	"errors"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fieldsyntax "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/value"
)

// authorizer is the binding of that name, or with forRequest its field requestResource.
func (s *Scope) authorizer(forRequest bool) ref.Val {
	request := s.request()
	var who struct {
		Username, UID string
		Groups        []string
		Extra         map[string][]string
	}
	if err := (value.Decoder{IgnoreCase: true}).Decode(request.Get("userInfo"), &who); err != nil {
		return types.WrapErr(err)
	}
	requester := &user.DefaultInfo{Name: who.Username, UID: who.UID, Groups: who.Groups, Extra: who.Extra}
	if forRequest {
		return library.NewResourceAuthorizerVal(requester, accessReviewer{s}, requestedResource{request})
	}
	return library.NewAuthorizerVal(requester, accessReviewer{s})
}

type requestedResource struct{ request *value.Value }

func (r requestedResource) GetName() string        { return r.request.Get("name").Text() }
func (r requestedResource) GetNamespace() string   { return r.request.Get("namespace").Text() }
func (r requestedResource) GetSubresource() string { return r.request.Get("subResource").Text() }

func (r requestedResource) GetResource() schema.GroupVersionResource {
	resource := r.request.Get("resource")
	return schema.GroupVersionResource{
		Group: resource.Get("group").Text(), Version: resource.Get("version").Text(), Resource: resource.Get("resource").Text(),
	}
}

// accessReviewer asks the cluster for a SubjectAccessReview.
type accessReviewer struct{ scope *Scope }

func (a accessReviewer) Authorize(_ context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
	status, err := a.review(asked)
	if errors.Is(err, budget.ErrExceeded) || errors.Is(err, lookup.ErrUnavailable) || errors.Is(err, lookup.ErrOutsideNamespace) {
		// The library would read this as "not allowed", which a negated check turns into a pass.
		a.scope.fatal = err
	}
	if problem := status.Get("evaluationError").Text(); err == nil && problem != "" {
		err = errors.New(problem)
	}
	if status.Get("allowed").Bool() {
		return authorizer.DecisionAllow, status.Get("reason").Text(), err
	}
	return authorizer.DecisionNoOpinion, status.Get("reason").Text(), err
}

func (a accessReviewer) review(asked authorizer.Attributes) (*value.Value, error) {
	kind, query := "SubjectAccessReview", lookup.Query{Resource: authorizationv1.SchemeGroupVersion.WithResource("subjectaccessreviews")}
	if gate := a.scope.Gate; gate != "" {
		if err := gate.Namespace(asked.GetNamespace()); err != nil {
			return nil, err
		}
		kind, query.Resource.Resource, query.Namespace = "Local"+kind, "local"+query.Resource.Resource, string(gate)
	}
	body, err := value.From(authorizationv1.SubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: kind},
		Spec:     reviewSpec(asked),
	})
	if err != nil {
		return nil, err
	}
	answer, err := a.scope.post(query, body)
	return answer.Get("status"), err
}

func reviewSpec(asked authorizer.Attributes) authorizationv1.SubjectAccessReviewSpec {
	who := asked.GetUser()
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups(), Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range who.GetExtra() {
		spec.Extra[key] = values
	}
	if !asked.IsResourceRequest() {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Path: asked.GetPath(), Verb: asked.GetVerb()}
		return spec
	}
	spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: asked.GetVerb(), Group: asked.GetAPIGroup(), Version: asked.GetAPIVersion(), Resource: asked.GetResource(),
		Subresource: asked.GetSubresource(), Namespace: asked.GetNamespace(), Name: asked.GetName(),
	}
	if labels, err := asked.GetLabelSelector(); err == nil && len(labels) > 0 {
		spec.ResourceAttributes.LabelSelector = &authorizationv1.LabelSelectorAttributes{RawSelector: labels.String()}
	}
	if fields, err := asked.GetFieldSelector(); err == nil && len(fields) > 0 {
		terms := make([]string, len(fields))
		for i, field := range fields {
			terms[i] = field.Field + string(field.Operator) + fieldsyntax.EscapeValue(field.Value)
		}
		spec.ResourceAttributes.FieldSelector = &authorizationv1.FieldSelectorAttributes{RawSelector: strings.Join(terms, ",")}
	}
	return spec
}
