package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/value"
)

// Call makes a policy's apiCall, whose variables are substituted: to the API server, or to a service.
func (s Sources) Call(ctx context.Context, call *api.APICall) (*value.Value, error) {
	method := cmp.Or(call.Method, http.MethodGet)
	var body *value.Value
	if method == http.MethodPost {
		body = value.Map()
		for _, field := range call.Data {
			body = body.With(field.Key, cmp.Or(field.Value, value.Null()))
		}
	}
	if call.Service == nil {
		if s.Cluster == nil {
			return nil, fmt.Errorf("a cluster is %w", ErrUnavailable)
		}
		return s.Cluster.Call(ctx, APICall{Method: method, Path: call.URLPath, Body: body})
	}
	if s.HTTP == nil {
		return nil, fmt.Errorf("outbound HTTP is %w", ErrUnavailable)
	}
	request := HTTPRequest{Method: method, URL: call.Service.URL, Body: body, CABundle: call.Service.CABundle, Headers: map[string]string{}}
	for _, header := range call.Service.Headers {
		request.Headers[header.Key] = header.Value
	}
	response, err := s.HTTP.Do(ctx, request)
	if err != nil {
		return nil, err
	}
	return response.Success()
}

// Success is the body of a 2xx reply in JSON. Any other reply is an error, which does not quote it.
func (r HTTPResponse) Success() (*value.Value, error) {
	switch {
	case r.Status < http.StatusOK || r.Status >= http.StatusMultipleChoices:
		return nil, fmt.Errorf("HTTP %d %s", r.Status, http.StatusText(r.Status))
	case r.Body == nil:
		return nil, errors.New("the reply is not JSON")
	default:
		return r.Body, nil
	}
}
