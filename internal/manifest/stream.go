package manifest

import (
	"context"

	"github.com/usher/usher/internal/value"
)

// Load reads every document under the paths. Lists are flattened, and null fields are kept.
func (l *Loader) Load(paths ...string) ([]*value.Value, error) {
	var documents []*value.Value
	err := Stream(context.Background(), l, paths, func(document *value.Value) *value.Value { return document },
		func(document *value.Value) error {
			documents = append(documents, document)
			return nil
		})
	return documents, err
}

// Stream calls work on every document under the paths, and emit on each answer in input order.
// Work must be safe to call from several goroutines.
func Stream[T any](ctx context.Context, l *Loader, paths []string, work func(document *value.Value) T, emit func(T) error) error {
	files, err := l.Files(paths...)
	if err != nil {
		return err
	}
	for _, path := range files {
		text, err := ReadText(path, l.Stdin)
		if err != nil {
			return err
		}
		documents, err := Parse(nameOf(path), []byte(text))
		if err != nil {
			return err
		}
		for _, document := range documents {
			if err := emit(work(document)); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
