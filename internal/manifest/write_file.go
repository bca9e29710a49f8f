package manifest

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile writes a file whole or not at all, by renaming a finished copy into place. It follows
// symbolic links and keeps an existing file's mode. A device or a pipe is written directly.
func WriteFile(path string, write func(io.Writer) error) error {
	existing, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return replaceFile(path, nil, write)
	} else if err != nil {
		return fileFault(path, err)
	}
	for _, standard := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := standard.Stat(); err == nil && os.SameFile(open, existing) {
			return writeBuffered(path, standard, write)
		}
	}
	// A rename asks only the folder's leave, so opening is also what protects a read-only file.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return fileFault(path, err)
	}
	if !existing.Mode().IsRegular() {
		return errors.Join(writeBuffered(path, file, write), fileFault(path, file.Close()))
	}
	file.Close()
	return replaceFile(path, existing, write)
}

func replaceFile(path string, existing fs.FileInfo, write func(io.Writer) error) error {
	target, mode := linkTarget(path), fs.FileMode(0o666)
	if existing != nil {
		mode = existing.Mode().Perm()
	}
	folder, _ := filepath.Split(target)
	draft, err := os.OpenFile(folder+".usher-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fileFault(path, err)
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := writeBuffered(path, draft, write); err != nil {
		return err
	}
	if existing != nil {
		// The umask may have narrowed the mode, and a crash must not cost the old content.
		err = errors.Join(draft.Chmod(mode), draft.Sync())
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), target)
	}
	return fileFault(path, err)
}

// linkTarget follows links even to a file that does not exist yet. The caller has ruled out a loop.
// Paths are not cleaned, since ".." after a linked folder is for the system to resolve.
func linkTarget(path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		folder, _ := filepath.Split(path)
		target = folder + target
	}
	return linkTarget(target)
}

func writeBuffered(path string, file io.Writer, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(namedWriter{path, file}, 64<<10)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// namedWriter puts the user's path in errors, in place of the draft's.
type namedWriter struct {
	path string
	file io.Writer
}

func (w namedWriter) Write(data []byte) (int, error) {
	written, err := w.file.Write(data)
	return written, fileFault(w.path, err)
}
