package disk

import (
	"io/fs"
	"path/filepath"
	"syscall"
)

// Use returns the room that a file or a directory takes up, as du counts it. What cannot be read counts as nothing.
func Use(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			size += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return size
}
