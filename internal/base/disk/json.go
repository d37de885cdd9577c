package disk

import (
	"encoding/json"
	"os"
)

// ReadJSON reads one of furrow's own small files. If it is absent or garbled, the result is the
// zero value and false.
func ReadJSON[T any](path string) (T, bool) {
	var value, zero T
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &value) != nil {
		return zero, false
	}
	return value, true
}

// ReplaceJSON is Replace for a file that ReadJSON reads, and that is private to the user.
func ReplaceJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Replace(path, data, 0o600)
}
