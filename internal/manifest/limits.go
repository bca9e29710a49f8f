package manifest

import (
	"errors"

	"github.com/usher/usher/internal/diag"
)

// mostBytes limits one document, beside value.MostDepth and value.MostNodes. A streamed List has
// these limits on each of its items instead.
const mostBytes = 16 << 20

var (
	errTooLarge     = errors.New("the document is larger than the limit of 16 MiB")
	errAliasedNodes = errors.New("the document has more than the limit of 1,000,000 nodes after alias expansion")
	errAliasedBytes = errors.New("the document is larger than the limit of 16 MiB after alias expansion")
)

func faultAt(at diag.Position, cause error) *diag.Error {
	return &diag.Error{Position: at, Cause: cause}
}
