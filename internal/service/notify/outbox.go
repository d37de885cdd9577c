package notify

import (
	"slices"
	"sync"

	"github.com/furrow/furrow/internal/base/disk"
)

// maxOwed bounds what piles up for one dead target; the oldest go first.
const maxOwed = 20

// An outbox holds the messages that each target is still owed, oldest first. Its file is only a
// copy for the next process, so messages still go out when the disk is full.
type outbox struct {
	path string
	mu   sync.Mutex
	owed map[string][]message // by target key
}

// openOutbox forgets what was owed to targets that are no longer configured.
func openOutbox(path string, targets []target) *outbox {
	stored, _ := disk.ReadJSON[map[string][]message](path)
	o := &outbox{path: path, owed: map[string][]message{}}
	for _, t := range targets {
		o.owed[t.key] = stored[t.key]
	}
	return o
}

// add owes the messages to every target. Adding one twice does no harm.
func (o *outbox) add(messages []message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key, queue := range o.owed {
		for _, m := range messages {
			if !slices.ContainsFunc(queue, m.same) {
				queue = append(queue, m)
			}
		}
		o.owed[key] = queue[max(0, len(queue)-maxOwed):]
	}
	o.save()
}

func (o *outbox) first(key string) (message, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.owed[key]) == 0 {
		return message{}, false
	}
	return o.owed[key][0], true
}

func (o *outbox) remove(key string, m message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.owed[key] = slices.DeleteFunc(o.owed[key], m.same)
	o.save()
}

func (o *outbox) save() { _ = disk.ReplaceJSON(o.path, o.owed) }

func (m message) same(other message) bool { return m.ID == other.ID }
