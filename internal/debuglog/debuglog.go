// Package debuglog is the log in which a run says what it decided, and what went wrong without harm.
package debuglog

import "log/slog"

// Dropped notes an error that the caller goes on from. It does nothing for nil.
func Dropped(doing string, err error) {
	if err != nil {
		slog.Debug("could not "+doing, "error", err)
	}
}
