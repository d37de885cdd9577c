// Package parcel moves a task to another machine: Export writes it as a gzipped tar with no secret in it, and
// Import makes a task of that, trusting none of it. The entries come in this order:
//
//	manifest.json   the format, where the task was, and what was left out
//	journal.jsonl   the events, one to a line
//	snapshots.pack  the snapshot store, as one git pack
//	files/...       the task directory, or the repository that it is in
//	state/...       the logs, and what else the events name
//	worktree/...    the worktree of a loop that has one
//	end             empty; without it, the stream was cut short
package parcel

import (
	"regexp"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/home"
)

const format = 1

const (
	manifestName = "manifest.json"
	journalName  = "journal.jsonl"
	packName     = "snapshots.pack"
	filesName    = "files"
	stateName    = "state"
	worktreeName = "worktree"
	endName      = "end"
)

// The limits on an export, unpacked.
const (
	maxBytes    = 500 << 30
	maxEntries  = 5_000_000
	maxManifest = 64 << 20
	maxJournal  = 1 << 30
	maxEvent    = 16 << 20
)

type manifest struct {
	Format    int             `json:"furrow_export"`
	Root      string          `json:"root"`             // where files/ was
	Prefix    string          `json:"prefix,omitempty"` // the way down from there to the task directory
	Snapshots snapshot.Bounds `json:"snapshots"`
	LeftOut   []string        `json:"left_out"`          // in words, for the person
	Awaited   []string        `json:"awaited,omitempty"` // see event.Imported

	Worktree *home.Worktree `json:"worktree,omitempty"`
	Admin    string         `json:"admin,omitempty"` // its directory in .git/worktrees
	Links    []string       `json:"links,omitempty"` // its paths that lead to the same ones in the checkout
}

// stateFile matches what travels of a task's state directory. The rest belongs to a process or to the machine.
var stateFile = regexp.MustCompile(`^((logs|files|gates|indexes)(/.+)?|beat(\.\d+)?|lifted|logs\.freed|inbox-made|finished\.json|debug\.log)$`)
