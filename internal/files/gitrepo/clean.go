package gitrepo

// Files lists the files of a commit. A submodule is one entry.
func (r *Repo) Files(commit string) ([]string, error) {
	out, err := r.git(nil, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
	return splitZero(out), err
}

// Clean leaves in the work tree what a new checkout of HEAD would have, submodules aside. It is only
// for a clone that is to be thrown away.
func (r *Repo) Clean() error {
	if _, err := r.git(nil, "reset", "--quiet", "--hard"); err != nil {
		return err
	}
	_, err := r.git(nil, "clean", "-qffdx")
	return err
}
