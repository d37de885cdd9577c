package collapse

import (
	"path"
	"slices"
	"strings"
)

// isProse reports whether a file, going by its name, is written for people to
// read rather than for a program.
func isProse(name string) bool {
	base := path.Base(name)
	switch strings.ToLower(path.Ext(base)) {
	case ".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".org", ".tex", ".text", ".fb2", ".srt":
		return true
	case ".txt":
		return base != "CMakeLists.txt" && !strings.HasPrefix(base, "requirements")
	case "":
		// README, NOTES, STATUS; but not Makefile, nor Bazel's files.
		return base == strings.ToUpper(base) && base != strings.ToLower(base) && base != "BUILD" && base != "WORKSPACE"
	}
	return false
}

// isRecord reports whether a file is of a kind in which programs keep data or
// state. Such files often change at every step, whatever the step did.
func isRecord(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".toml", ".csv", ".tsv", ".log", ".lock", ".db", ".sqlite", "":
		return true
	}
	return path.Ext(name) == path.Base(name) // a dot file
}

// isLog reports whether a record is of a kind in which a loop may keep its own
// books. People write little in these by hand, and put data in them too.
func isLog(name string) bool { return hasType(name, ".json", ".jsonl", ".ndjson", ".log") }

// isTable reports whether a record is of a kind that is made for data.
func isTable(name string) bool { return hasType(name, ".csv", ".tsv") }

func hasType(name string, types ...string) bool {
	return slices.Contains(types, strings.ToLower(path.Ext(name)))
}

// itself is the same only for the same path.
func itself(name string) uint64 { return hash(hashStart, "="+name) }

// place is the same for files of one type in one series of directories.
func place(name string) uint64 { return mix(series(path.Dir(name)+"/"+path.Ext(name)), '/') }

// series is the same for paths that differ only in their numbers.
func series(name string) uint64 {
	h := uint64(hashStart)
	for token := range tokens(joinUUIDs(name)) {
		if !hasDigit(token) || isName(token) {
			h = hash(h, strings.TrimRight(token, "0123456789"))
		}
	}
	return h
}
