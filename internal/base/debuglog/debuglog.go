// Package debuglog is the log in which a run says what it decided, and what went wrong without harm.
// It is for whoever looks into furrow itself; nothing reads it back.
package debuglog

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"gopkg.in/natefinch/lumberjack.v2"
)

// A Log is a slog.Logger on a file of at most 2 MB, beside which one older file is kept.
type Log struct {
	*slog.Logger
	file *lumberjack.Logger
}

// Open opens a log. redact masks secrets in its values.
func Open(path string, redact func(string) string) Log {
	file := &lumberjack.Logger{Filename: path, MaxSize: 2, MaxBackups: 1}
	mask := func(_ []string, a slog.Attr) slog.Attr {
		if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			a.Value = slog.StringValue(redact(fmt.Sprint(a.Value)))
		}
		return a
	}
	return Log{slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: mask})), file}
}

// Discard returns a log that keeps nothing.
func Discard() Log { return Log{Logger: slog.New(slog.DiscardHandler)} }

// Close closes the file.
func (l Log) Close() error { return l.file.Close() }

// Dropped notes an error that the caller goes on from. It does nothing for nil.
func (l Log) Dropped(doing string, err error) {
	if err != nil {
		l.Warn("could not "+doing, "error", err)
	}
}

// Removed is Dropped for the removal of something that may well not be there.
func (l Log) Removed(err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		l.Dropped("remove it", err)
	}
}
