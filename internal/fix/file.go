// Package fix writes edits of objects back into the files that they came from.
package fix

import (
	"bytes"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/fix/rewrite"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lang/patch"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

// File is a source file with its fixes, which are in memory until Write.
type File struct {
	Path          string
	Before, After string // as UTF-8
	Changes       []*Change

	stored   []byte
	encoding encoding.Encoding
	edits    []udiff.Edit
	// How near to a Secret's values a diff would come: in the file, or in an edited document.
	holdsSecret, editsSecret bool
}

// Change is what becomes of one object.
type Change struct {
	kube.Ref
	Position diag.Position
	Reasons  []string          // the policies and findings that ask for it
	Patch    []patch.Operation // of the object as it is written
	Declined error             // why it is not made

	path diag.Path // of the object in its document
	want *value.Value
}

// PlanAll plans files on all cores, and reports the faults of every one.
func PlanAll(paths []string, mend func(*value.Value) (Mended, error)) ([]*File, error) {
	files, faults := make([]*File, len(paths)), make([]error, len(paths))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		workers.Go(func() error {
			files[i], faults[i] = plan(path, mend)
			return faults[i]
		})
	}
	if workers.Wait() != nil {
		return nil, errors.Join(faults...)
	}
	return files, nil
}

// plan reads a file, and edits its text by what mend makes of each object.
func plan(path string, mend func(*value.Value) (Mended, error)) (*File, error) {
	file, err := read(path)
	if err != nil {
		return nil, err
	}
	sections, err := manifest.Sections(path, file.Before)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	var wanted []*value.Value
	done := 0
	for _, section := range sections {
		changes, err := changesOf(section, mend)
		if err != nil {
			return nil, err
		}
		before := file.Before[section.Start:section.End]
		after, _ := edit(before, section.Root, slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return c.Patch == nil }))
		text.WriteString(file.Before[done:section.Start] + after)
		done = section.End
		file.noteEdits(section.Start, before, after)
		for i, change := range changes {
			isSecret := result.IsSecret(change.want)
			file.holdsSecret, file.editsSecret = file.holdsSecret || isSecret, file.editsSecret || isSecret && after != before
			if change.Declined != nil {
				change.want = section.Objects[i].Value
			}
			if wanted = append(wanted, change.want); change.Patch != nil || change.Declined != nil {
				file.Changes = append(file.Changes, change)
			}
		}
	}
	file.After = text.String() + file.Before[done:]
	return file, file.verify(wanted)
}

// check streams a large file once, so that one past a limit is refused before it is held whole.
func check(path string) error {
	const large = 16 << 20
	switch info, err := os.Stat(path); {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return diag.Errorf(diag.InFile(path), "only a regular file can be fixed")
	case info.Size() > large:
		return manifest.Stream(context.Background(), new(manifest.Loader), []string{path}, (*value.Value).Kind, func(value.Kind) error { return nil })
	default:
		return nil
	}
}

func read(path string) (*File, error) {
	if err := check(path); err != nil {
		return nil, err
	}
	stored, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file := &File{Path: path, stored: stored, encoding: encoding.Nop}
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if bytes.HasPrefix(stored, []byte(mark)) {
			file.encoding = unicode.UTF16(order, unicode.ExpectBOM)
		}
	}
	file.Before, err = file.encoding.NewDecoder().String(string(stored))
	return file, err
}

func changesOf(section manifest.Section, mend func(*value.Value) (Mended, error)) ([]*Change, error) {
	changes := make([]*Change, len(section.Objects))
	for i, object := range section.Objects {
		change := &Change{Ref: kube.RefOf(object.Value), Position: object.Position(), path: object.Path, want: object.Value}
		mended, err := mend(object.Value)
		if refusal, declined := errors.AsType[Refusal](err); declined {
			change.Declined = refusal
		} else if err != nil {
			return nil, err
		} else {
			change.Reasons, change.Patch, change.want = mended.Reasons, patch.Diff(object.Value, mended.Object), mended.Object
		}
		changes[i] = change
	}
	return changes, nil
}

// edit makes as many of a document's changes as it can. It halves a List's, to find those that fail.
func edit(text string, root *value.Value, changes []*Change) (string, *value.Value) {
	if len(changes) == 0 {
		return text, root
	}
	var operations []patch.Operation
	for _, change := range changes {
		for _, operation := range change.Patch {
			operation.Path = change.path.Pointer() + operation.Path
			operations = append(operations, operation)
		}
	}
	want, err := patch.Apply(root, operations)
	if err == nil {
		var edited string
		if edited, err = rewrite.Document(text, want); err == nil {
			return edited, want
		}
	}
	if len(changes) == 1 {
		changes[0].Declined = err
		return text, root
	}
	text, root = edit(text, root, changes[:len(changes)/2])
	return edit(text, root, changes[len(changes)/2:])
}

// verify reads the whole result as any other command will.
func (f *File) verify(wanted []*value.Value) error {
	if !f.Changed() {
		return nil
	}
	if found, err := manifest.Parse(f.Path, []byte(f.After)); err != nil || !slices.EqualFunc(found, wanted, value.Equal) {
		return diag.Errorf(diag.InFile(f.Path), "the fixed text does not read back as it should, so nothing is changed")
	}
	return nil
}

// Changed reports whether the file's text is to change.
func (f *File) Changed() bool { return f.After != f.Before }

// Write stores all the changed files, or none.
func Write(files []*File) error {
	var replacements []manifest.Replacement
	for _, file := range files {
		if !file.Changed() {
			continue
		}
		if now, err := os.ReadFile(file.Path); err != nil || !bytes.Equal(now, file.stored) {
			return diag.Errorf(diag.InFile(file.Path), "the file changed while usher was at work, so nothing is written")
		}
		content, err := file.encoding.NewEncoder().Bytes([]byte(file.After))
		if err != nil {
			return err
		}
		replacements = append(replacements, manifest.Replacement{Path: file.Path, Content: content})
	}
	return manifest.ReplaceFiles(replacements)
}
