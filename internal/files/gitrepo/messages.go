package gitrepo

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// WatchCommits returns a function that gives the messages of the commits that the agent has made since,
// oldest first. It reads HEAD's log, and runs git only if there are any.
func (r *Repo) WatchCommits() (messages func() []string) {
	path := filepath.Join(r.GitDir, "logs", "HEAD")
	var start int64
	if info, err := os.Lstat(path); err == nil {
		start = info.Size()
	}
	return func() []string {
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil
		}
		defer file.Close()
		log, _ := io.ReadAll(io.NewSectionReader(file, start, 1<<20))
		commits := agentsCommits(string(log))
		if len(commits) == 0 {
			return nil
		}
		out, _ := r.git(nil, slices.Concat([]string{"log", "--no-walk=unsorted", "--no-show-signature", "-z", "--format=%B", "--end-of-options"}, commits, []string{"--"})...)
		return splitZero(out)
	}
}

// agentsCommits lists the commits in some lines of a reflog that the agent made, and did not take back.
func agentsCommits(log string) (commits []string) {
	const most = 20
	for line := range strings.Lines(log) {
		who, message, _ := strings.Cut(line, "\t")
		fields := strings.SplitN(who, " ", 3)
		switch {
		case len(fields) < 3 || !strings.HasPrefix(fields[2], agentName+" <"):
		case strings.HasPrefix(message, "reset"):
			commits = commits[:slices.Index(commits, fields[1])+1]
		case strings.HasPrefix(message, "commit (amend)"):
			commits = append(slices.DeleteFunc(commits, func(commit string) bool { return commit == fields[0] }), fields[1])
		case strings.HasPrefix(message, "commit"):
			commits = append(commits, fields[1])
		}
	}
	return commits[:min(len(commits), most)]
}
