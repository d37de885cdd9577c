package gitrepo

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// RefStamp changes whenever HEAD or a branch moves. It runs no command.
func (r *Repo) RefStamp(branch string) string {
	return stampOf(r.GitDir, "HEAD", "logs/HEAD", "reftable/tables.list") + stampOf(r.CommonDir, branch, "packed-refs", "reftable/tables.list")
}

func stampOf(dir string, names ...string) string {
	sum := sha256.New()
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			fmt.Fprintln(sum, name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

// LastByPerson identifies the person's last move of HEAD, and says whether that was a switch. It does
// not use Run, so it is quick, and safe beside a launch.
func (r *Repo) LastByPerson() (move string, switched bool) {
	if disk.Exists(filepath.Join(r.GitDir, "reftable")) {
		return r.lastInReftable()
	}
	log, _ := disk.ReadNoLink(filepath.Join(r.GitDir, "logs", "HEAD"), 64<<20)
	for len(log) > 0 {
		start := bytes.LastIndexByte(log[:len(log)-1], '\n') + 1
		move, log = string(log[start:]), log[:start]
		who, message, _ := strings.Cut(strings.TrimSpace(move), "\t")
		if fields := strings.SplitN(who, " ", 3); len(fields) == 3 {
			e := entry{to: fields[1], message: message, agents: strings.HasPrefix(fields[2], agentName+" <")}
			if e.isPersonsMove(fields[0]) {
				return strings.TrimSpace(move), e.switched() != "" // git gc adds a tab to an entry with no message
			}
		}
	}
	return "", false
}

// lastInReftable has to ask git. Reading a log runs no program that a setting names, unless it fetches.
func (r *Repo) lastInReftable() (move string, switched bool) {
	direct := r.with("GIT_NO_LAZY_FETCH", "1")
	direct.Run = proc.Direct
	entries, _ := direct.reflog("HEAD")
	for i, e := range entries {
		if i+1 < len(entries) && e.isPersonsMove(entries[i+1].to) {
			return e.when + e.to + e.message, e.switched() != ""
		}
	}
	return "", false
}

func (e entry) isPersonsMove(from string) bool {
	return !e.agents && e.message != ownMessage && (e.switched() != "" || e.to != from)
}
