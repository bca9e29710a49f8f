package manifest

import (
	"errors"

	"github.com/usher/usher/internal/diag"
)

// The limits on one document. A streamed List has them on each of its items instead.
const (
	mostBytes = 16 << 20
	mostNodes = 1_000_000
	mostDepth = 256
)

var (
	errTooLarge     = errors.New("the document is larger than the limit of 16 MiB")
	errTooManyNodes = errors.New("the document has more than the limit of 1,000,000 nodes")
	errTooDeep      = errors.New("the document is nested deeper than the limit of 256 levels")
)

func faultAt(at diag.Position, cause error) *diag.Error {
	return &diag.Error{Position: at, Cause: cause}
}
