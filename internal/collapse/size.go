package collapse

type tally struct{ files, added, removed int }

func (t *tally) add(f File) {
	t.files++
	t.added += f.Added
	t.removed += f.Removed
}

func (t tally) growth() int { return t.added - t.removed }

func (t tally) onlyRemoves() bool { return t.added == 0 && t.removed > 0 }

// size is how much a step changed, by kind of file.
type size struct {
	all       tally
	other     tally // not prose
	source    tally // neither prose nor a record
	elsewhere tally // neither prose nor bookkeeping, and not touched recently
}

// grows reports whether more was added than removed, if that is known.
func (z size) grows() bool { return z.all.files == 0 || z.all.growth() > 0 }

func (m *memory) sizeOf(files []File) size {
	var z size
	for _, f := range files {
		z.all.add(f)
		if isProse(f.Path) {
			continue
		}
		z.other.add(f)
		if !isRecord(f.Path) {
			z.source.add(f)
		}
		h := series(f.Path)
		if !m.recent.any(func(c content) bool { return c.paths.has(h) }) && !m.habits.isBookkeeping(f.Path) {
			z.elsewhere.add(f)
		}
	}
	return z
}
