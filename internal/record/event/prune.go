package event

import (
	"reflect"
	"slices"
	"strings"
	"time"
)

// GenerationsRemoved: their directories have been deleted to make room, and their snapshots are about to be. It
// also keeps an older furrow, which would take the store for damaged, from opening the task.
type GenerationsRemoved struct {
	body
	Generations []int       `json:"generations"`
	Edits       []SavedEdit `json:"edits,omitempty"`
}

// A SavedEdit is a snapshot with edits of the person's, which outlasts the generation that took them in.
type SavedEdit struct {
	Generation int      `json:"generation"`
	Snapshot   string   `json:"snapshot"`
	Paths      []string `json:"paths"` // the first few
}

// Snapshots lists every snapshot that an event's body, or a state, names in full. It goes by the shape of each
// string and not by a list of fields, so that no new field can be missed; git's commits are among them too.
func Snapshots[T any](holder T) (ids []string) {
	collect(reflect.ValueOf(holder), &ids)
	slices.Sort(ids)
	return slices.Compact(ids)
}

func collect(v reflect.Value, ids *[]string) {
	switch v.Kind() {
	case reflect.String:
		if s := v.String(); len(s) == 40 && strings.Trim(s, "0123456789abcdef") == "" {
			*ids = append(*ids, s)
		}
	case reflect.Pointer, reflect.Interface:
		collect(v.Elem(), ids)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type() != timeType {
				collect(v.Field(i), ids)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			collect(v.Index(i), ids)
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			collect(key, ids)
			collect(value, ids)
		}
	}
}

var timeType = reflect.TypeFor[time.Time]()
