package proc

import (
	"runtime/debug"
	"strings"
)

// IsFurrow reports whether this program is the furrow command, and not another that uses its packages.
// Only then may it be started again with a command such as "agent".
func IsFurrow() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && strings.HasSuffix(info.Path, "/furrow/cmd/furrow")
}
