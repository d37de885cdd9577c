package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/book"
	"github.com/furrow/furrow/internal/record/home"
)

func bookCommand() *cli.Command {
	return &cli.Command{
		Name: "book", ArgsUsage: "next|check|complete|assemble",
		Usage: "the translate template's tool",
		Description: `It works on source/ and translation/. next says which part is to be translated or revised; check
exits 3 if a translated part is abridged or a copy; complete also if one is missing; assemble joins
them into BOOK.md.

  furrow book check -C generation_best`,
		Action: runBook,
	}
}

func runBook(c *cli.Context) error {
	if err := arguments(c, 1, 1); err != nil {
		return err
	}
	verb, known := map[string]func(*book.Book) error{
		"next": nextPart, "assemble": assembleBook,
		"check":    func(b *book.Book) error { return checkBook(b, false) },
		"complete": func(b *book.Book) error { return checkBook(b, true) },
	}[c.Args().First()]
	if !known {
		return fault.Setupf("furrow book takes next, check, complete or assemble, not %s", text.Quote(c.Args().First()))
	}
	b, err := book.Open(taskDir(c), os.Environ())
	if err != nil {
		return fault.Setup(err)
	}
	return verb(b)
}

func checkBook(b *book.Book, complete bool) error {
	p := b.Check()
	for _, part := range p.Faulty {
		fmt.Println(text.Plain(part.Target + " " + part.Fault))
	}
	for i := 0; complete && i < len(p.Missing); i++ {
		fmt.Println(text.Plain(p.Missing[i].Target), "is missing")
	}
	if fmt.Println("progress:", p, "parts translated"); len(p.Faulty) > 0 || complete && len(p.Missing) > 0 {
		return unsuccessful
	}
	return nil
}

func nextPart(b *book.Book) error {
	p := b.Check()
	unrevised, err := b.Unrevised()
	if err != nil {
		return fault.Setup(err)
	}
	if fmt.Println(p, "parts are translated."); len(b.Others) > 0 {
		fmt.Println("Not text, and so left out:", text.List(b.Others, len(b.Others)))
	}
	var part book.Part
	var order string
	switch {
	case len(p.Faulty) > 0:
		part, order = p.Faulty[0].Part, "Mend it: it "+p.Faulty[0].Fault+"."
	case len(p.Missing) > 0:
		part, order = p.Missing[0], "Translate the whole source, and write it there."
	case len(unrevised) > 0:
		part = unrevised[0]
		order = fmt.Sprintf("This is the last pass, with %s to go. Bring its names and terms into line with %s, and its style with the "+
			"part before. Then add its path to %s.", text.Count(len(unrevised), "part"), book.GlossaryName, book.LastPassName)
	default:
		fmt.Println("The last pass is over, and the book is done.")
		return nil
	}
	source := part.Source
	if part.Cut {
		source = filepath.Join(home.SignalDir, "part.md")
		err = errors.Join(home.MakeSignalDir(b.Dir), disk.Replace(filepath.Join(b.Dir, source), []byte(part.Text), 0o644))
	}
	fmt.Print(text.Plain(fmt.Sprintf("Source:      %s\nTranslation: %s\n%s\n", source, part.Target, order)))
	return err
}

func assembleBook(b *book.Book) error {
	written, err := b.Assemble()
	if err == nil {
		fmt.Printf("wrote %s, with %s parts\n", strings.Join(written, " and "), b.Check())
	}
	return err
}
