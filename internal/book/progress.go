package book

import (
	"fmt"
	"slices"
	"strings"
)

// The files beside the source and the translation.
const (
	GlossaryName  = "GLOSSARY.md"
	LastPassName  = "LAST_PASS.md"  // lists the parts that have had their last reading
	UncheckedName = "UNCHECKED.txt" // the person's patterns for parts that are not to be measured
	BookName      = "BOOK.md"
	EPUBName      = "BOOK.epub"
)

// Progress is how far a translation has got.
type Progress struct {
	Whole, Missing []Part
	Faulty         []Faulty
}

// Faulty is a part whose translation will not do.
type Faulty struct {
	Part
	Fault string
}

// String reads as "7 of 12".
func (p Progress) String() string {
	return fmt.Sprintf("%d of %d", len(p.Whole), len(p.Whole)+len(p.Missing)+len(p.Faulty))
}

// Check measures each part's translation.
func (b *Book) Check() (p Progress) {
	for _, part := range b.Parts {
		translation, err := b.Translation(part)
		var fault string
		if translation != "" && !b.unchecked.Covers(part.Target, false) {
			fault = Fault(part.Text, translation)
		}
		switch {
		case err != nil:
			p.Faulty = append(p.Faulty, Faulty{part, "is unreadable: " + err.Error()})
		case translation == "":
			p.Missing = append(p.Missing, part)
		case fault != "":
			p.Faulty = append(p.Faulty, Faulty{part, fault})
		default:
			p.Whole = append(p.Whole, part)
		}
	}
	return p
}

// Unrevised lists the parts that the last pass has yet to reach.
func (b *Book) Unrevised() ([]Part, error) {
	list, err := b.readOptional(LastPassName)
	return slices.DeleteFunc(slices.Clone(b.Parts), func(p Part) bool { return strings.Contains(list, p.Target) }), err
}
