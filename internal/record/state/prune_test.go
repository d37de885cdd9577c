package state

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
)

// fill gives every string that a value can hold an ID of its own, and notes where each is.
func fill(v reflect.Value, path string, within []reflect.Type, places map[string]string) {
	if !v.CanSet() || slices.Contains(within, v.Type()) {
		return
	}
	within = append(within, v.Type())
	switch v.Kind() {
	case reflect.String:
		v.SetString(fmt.Sprintf("%040x", len(places)))
		places[v.String()] = path
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path, within, places)
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), path+"."+v.Type().Field(i).Name, within, places)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), path, within, places)
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, path, within, places)
		fill(value, path, within, places)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	}
}

func TestAllSnapshotsMissesNoField(t *testing.T) {
	var s State
	places := map[string]string{}
	fill(reflect.ValueOf(&s).Elem(), "State", nil, places)
	all := s.AllSnapshots()
	for id, path := range places {
		if !slices.Contains(all, id) {
			t.Errorf("a snapshot in %s would be pruned", path)
		}
	}
	if held := s.Generations[1].Held[1].Base; places[held] != "State.Generations.Held.Base" {
		t.Errorf("the state was not filled: %q", held)
	}
}
