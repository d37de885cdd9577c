package home

import (
	"errors"

	"github.com/furrow/furrow/internal/base/disk"
)

// DiskIsLow reports whether the disk that holds the task, or its state, is almost full.
func (t Task) DiskIsLow() bool { return disk.Low(t.Path()) || disk.Low(t.Dir) }

// ForWantOfRoom reports whether a full disk or a used-up quota may be what caused an error.
func (t Task) ForWantOfRoom(err error) bool {
	return err != nil && (errors.Is(err, disk.ErrFull) || t.DiskIsLow() || disk.NoRoom(disk.Diagnose(t.Path(), err)))
}
