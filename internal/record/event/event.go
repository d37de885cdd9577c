package event

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"
)

// An Event is one entry of a task's journal. Seq counts from 1 without gaps.
type Event struct {
	Seq uint64
	At  time.Time
	// Generation is 0 for an event of the whole task. Launch is 0 unless that generation has one open.
	// The first release stored neither: its events are about whatever came last.
	Generation, Launch int
	Body               Body
}

// Body is one of the types that are listed in kinds.
type Body interface{ isEvent() }

// body marks a struct as a Body.
type body struct{}

func (body) isEvent() {}

// kinds gives each event its stored name.
var kinds = []struct {
	name string
	zero Body
}{
	{"run_opened", RunOpened{}},
	{"origin_saved", OriginSaved{}},
	{"deadline_set", DeadlineSet{}},
	{"task_files_saved", TaskFilesSaved{}},
	{"run_closed", RunClosed{}},
	{"side_by_side", SideBySide{}},
	{"generation_opened", GenerationOpened{}},
	{"generation_ended", GenerationEnded{}},
	{"placed", Placed{}},
	{"worker_lost", WorkerLost{}},
	{"reported", Reported{}},
	{"finalist", Finalist{}},
	{"held_out", HeldOut{}},
	{"measured", Measured{}},
	{"launched", Launched{}},
	{"spent", Spent{}},
	{"launch_ended", LaunchEnded{}},
	{"checking", Checking{}},
	{"set_aside", SetAside{}},
	{"judged", Decided{}},
	{"abandoned", Abandoned{}},
	{"parked", Parked{}},
	{"settled", Settled{}},
	{"reinstalled", Reinstalled{}},
	{"rejudging", Rechecking{}},
	{"verified", Verified{}},
	{"went_back", WentBack{}},
	{"repo_changed", RepoChanged{}},
	{"followed", Followed{}},
	{"removed", Removed{}},
	{"owed", Owed{}},
	{"returned", Returned{}},
	{"left_alone", LeftAlone{}},
	{"unwiped", Unwiped{}},
	{"journal_salvaged", JournalSalvaged{}},
	{"snapshots_reset", SnapshotsReset{}},
	{"imported", Imported{}},
	{"reviewed", Reviewed{}},
	{"plan_read", PlanRead{}},
	{"plan_copied", PlanCopied{}},
	{"item_ended", ItemEnded{}},
	{"revised", Revised{}},
	{"revision_committed", RevisionCommitted{}},
	{"reviewer_set", ReviewerSet{}},
	{"review", Review{}},
	{"compared", Compared{}},
	{"merge_begun", MergeBegun{}},
	{"result_made", ResultMade{}},
	{"waiting", Waiting{}},
	{"wait_over", WaitOver{}},
	{"quota_read", QuotaRead{}},
	{"notice", Notice{}},
	{"notified", Notified{}},
	{"told", Told{}},
	{"inbox_read", InboxRead{}},
	{"delivered", Delivered{}},
	{"withdrawn", Withdrawn{}},
	{"replied", Replied{}},
	{"action_started", ActionStarted{}},
	{"action_ended", ActionEnded{}},
	{"stop_asked", StopAsked{}},
	{"halted", Halted{}},
	{"retry_asked", RetryAsked{}},
	{"undo_asked", UndoAsked{}},
	{"undone", Undone{}},
	{"generations_removed", GenerationsRemoved{}},
}

type envelope struct {
	Seq        uint64          `json:"seq"`
	At         time.Time       `json:"at"`
	Generation int             `json:"generation,omitempty"`
	Launch     int             `json:"launch,omitempty"`
	Kind       string          `json:"kind"`
	Body       json.RawMessage `json:"body"`
}

// MarshalJSON implements json.Marshaler.
func (e Event) MarshalJSON() ([]byte, error) {
	for _, kind := range kinds {
		if reflect.TypeOf(kind.zero) == reflect.TypeOf(e.Body) {
			data, err := json.Marshal(e.Body)
			if err != nil {
				return nil, err
			}
			return json.Marshal(envelope{e.Seq, e.At, e.Generation, e.Launch, kind.name, data})
		}
	}
	return nil, fmt.Errorf("event %T has no stored name", e.Body)
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Event) UnmarshalJSON(data []byte) error {
	var stored envelope
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	for _, kind := range kinds {
		if kind.name == stored.Kind {
			value := reflect.New(reflect.TypeOf(kind.zero))
			err := json.Unmarshal(stored.Body, value.Interface())
			*e = Event{stored.Seq, stored.At, stored.Generation, stored.Launch, value.Elem().Interface().(Body)}
			return err
		}
	}
	return fmt.Errorf("event %d is of a kind, %q, that this furrow does not know; upgrade furrow", stored.Seq, stored.Kind)
}
