package disk

import "golang.org/x/sys/unix"

// Clone copies a regular file to a place that does not exist. Where the disk can, the two share their blocks.
func Clone(from, to string) error {
	if unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) == nil {
		return nil
	}
	return Copy(from, to)
}
