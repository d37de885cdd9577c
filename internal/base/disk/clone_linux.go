package disk

// Clone copies a regular file to a place that does not exist. Where the disk has reflinks, the two share their
// blocks, since io.Copy between files is copy_file_range(2).
func Clone(from, to string) error { return Copy(from, to) }
