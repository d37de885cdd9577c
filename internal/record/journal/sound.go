package journal

import (
	"io/fs"
	"os"
	"sync"
	"time"
)

// sound maps a path to the fs.FileInfo that it had when it passed the check of its pages. A view
// opens a stopped task's journal every second, and need not start a process each time.
var sound sync.Map

func foundSound(path string, now fs.FileInfo) bool {
	noted, _ := sound.Load(path)
	then, ok := noted.(fs.FileInfo)
	return ok && os.SameFile(then, now) && then.Size() == now.Size() && then.ModTime().Equal(now.ModTime())
}

func noteSound(path string, info fs.FileInfo, checked time.Time) {
	// File times are coarse, so a file that has just been written could change and keep its time.
	if checked.Sub(info.ModTime()) > 2*time.Second {
		sound.Store(path, info)
	}
}
