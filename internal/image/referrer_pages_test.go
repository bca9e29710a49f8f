package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/test/registry"
)

// onePerPage answers with one referrer at a time, and a link that is made from the next page's number.
func onePerPage(link string) registry.Fault {
	return func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
		recorded := httptest.NewRecorder()
		behind.ServeHTTP(recorded, r)
		index := orPanic(v1.ParseIndexManifest(recorded.Body))
		page := orPanic(strconv.Atoi(cmp.Or(r.URL.Query().Get("page"), "0")))
		if page >= len(index.Manifests) {
			http.NotFound(w, r)
			return
		}
		if page+1 < len(index.Manifests) {
			w.Header().Set("Link", fmt.Sprintf(link, page+1))
		}
		index.Manifests = index.Manifests[page : page+1]
		w.Header().Set("Content-Type", string(types.OCIImageIndex)+"; charset=utf-8")
		orPanic(w.Write(orPanic(json.Marshal(index))))
	}
}

func TestEveryReferrerIsRead(t *testing.T) {
	const artifactType = "application/vnd.example.scan"
	behind := registry.InMemory(t)
	image := behind.Push(t, "app:v1", nil)
	for i := range 3 {
		behind.Refer(t, image, artifactType, registry.Layer{MediaType: artifactType, Content: []byte{byte(i)}})
	}
	for situation, one := range map[string]struct {
		fault registry.Fault
		count int
		err   error
	}{
		"pages":              {onePerPage(`<?page=0>; rel="prev", <?page=%d>; rel="next"`), 3, nil},
		"a lost page":        {onePerPage(`<?page=9%d>; rel="next"`), 0, errLostPage},
		"pages without end":  {onePerPage(`<?page=0&after=%d>; rel=next`), 0, errTooMany},
		"a page elsewhere":   {onePerPage(`<http://` + behind.Host + `/?page=%d>; rel="next"`), 0, errLostPage},
		"no API, and no tag": {registry.Status(http.StatusMethodNotAllowed), 0, nil},
	} {
		front := behind.Front(t)
		front.Set(registry.Under("/referrers/", one.fault))
		repository := orPanic(name.NewRepository(front.Of(image).Repository))
		found, err := New(Options{}).read(t.Context(), repository, lookup.Credentials{}, "", func(ctx context.Context, r *reader) ([]*artifact, error) {
			return r.referrers(ctx, image.Digest, func(given string) bool { return given == artifactType })
		})
		if len(found) != one.count || !errors.Is(err, one.err) {
			t.Errorf("%s: %d referrers, and %v", situation, len(found), err)
		}
	}
}
