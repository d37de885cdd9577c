package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

// edit writes in place, so that links, owners and permissions stay as they are.
func (b toolbox) edit(_ context.Context, a arguments) (string, error) {
	path := b.resolve(a.Path)
	before, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) && a.Old == "" {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return "", err
	}
	after, did, err := edited(before, a)
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(path, []byte(after), 0o666); err != nil {
		return "", err
	}
	return did + " " + a.Path + ".", nil
}

func edited(before string, a arguments) (after, did string, err error) {
	if a.Old == "" {
		if before != "" && !a.All { // a model that means to append would wipe the file
			return "", "", errors.New("the file exists; give old to change a part, or set all to true to replace the whole of it")
		}
		return a.New, "Wrote", nil
	}
	if strings.Contains(before, "\r\n") && strings.Count(before, "\r\n") == strings.Count(before, "\n") {
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n") // models seldom reproduce a carriage return
		a.Old, a.New = crlf.Replace(a.Old), crlf.Replace(a.New)
	}
	count := strings.Count(before, a.Old)
	switch {
	case count == 0:
		return "", "", errors.New("old does not occur in the file; read it again and copy the text exactly, spaces included")
	case count > 1 && !a.All:
		return "", "", fmt.Errorf("old occurs %d times; give more of the text around it, or set all to true", count)
	case a.Old == a.New:
		return "", "", errors.New("old and new are the same")
	}
	return strings.ReplaceAll(before, a.Old, a.New), "Made " + text.Count(count, "replacement") + " in", nil
}
