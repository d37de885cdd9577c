package tui

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode"

	"github.com/charmbracelet/x/term"
	"github.com/muesli/cancelreader"
	"golang.org/x/sys/unix"

	"github.com/furrow/furrow/internal/base/proc"
)

// A key is a character, or one of the control characters below.
type key rune

const (
	interrupt key = 'C' - '@'
	eraseLine key = 'U' - '@'
	eraseWord key = 'W' - '@'
	enter     key = '\n'
	backspace key = 0x7f
	escape    key = 0x1b
)

// A keyboard is a terminal that hands over each key at once, without echo. That is the only
// change that the view makes to a terminal.
type keyboard struct {
	file   *os.File
	before unix.Termios
	reader cancelreader.CancelReader
	excuse func() // ends the minder
}

func takeKeyboard(file *os.File, env proc.Env) (*keyboard, error) {
	before, err := unix.IoctlGetTermios(int(file.Fd()), getModes)
	if err != nil {
		return nil, fmt.Errorf("read the terminal's modes: %w", err)
	}
	reader, err := cancelreader.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("read the keyboard: %w", err)
	}
	k := &keyboard{file: file, before: *before, reader: reader, excuse: startMinder(file, env)}
	modes := *before
	// Without ISIG, Ctrl-Z cannot put the run to sleep with the terminal in this state.
	modes.Lflag &^= unix.ICANON | unix.ECHO | unix.ISIG | unix.IEXTEN
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	if err := unix.IoctlSetTermios(int(file.Fd()), setModes, &modes); err != nil {
		k.release()
		return nil, fmt.Errorf("set the terminal's modes: %w", err)
	}
	return k, nil
}

// minder waits for furrow to die, and then turns back on what takeKeyboard turned off. Most shells
// do that themselves, and then set up their line editor, which keeps ISIG on; so -isig means that
// nobody has been here first.
const minder = `exec 3<&1; read -r _ || case $(stty -a <&3 2>/dev/null) in *-isig*) stty icanon echo isig iexten <&3;; esac`

// startMinder sees to the terminal after a kill -9. The view works without it.
func startMinder(terminal *os.File, env proc.Env) (excuse func()) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	defer theirs.Close()
	_, exit, err := proc.Detach(proc.Cmd{
		Argv: proc.Shell(minder), Dir: "/", Env: env.With("PATH", env.Get("PATH")+":/bin:/usr/bin"),
		Stdin: theirs, Stdout: terminal,
	})
	return func() {
		_, _ = ours.WriteString("\n")
		_ = ours.Close()
		if err == nil {
			<-exit
		}
	}
}

func (k *keyboard) release() {
	k.reader.Cancel()
	if foreground(k.file) {
		_ = unix.IoctlSetTermios(int(k.file.Fd()), setModes, &k.before)
	}
	k.excuse()
}

// read calls press with each key, until the keyboard is released or the terminal is lost.
func (k *keyboard) read(press func(key)) error {
	defer k.reader.Close()
	err := readKeys(k.reader, press)
	if errors.Is(err, cancelreader.ErrCanceled) {
		return nil
	}
	return fmt.Errorf("read the keyboard: %w", err)
}

// readKeys drops escape sequences, such as those of the arrow keys, and always ends in an error.
func readKeys(from io.Reader, press func(key)) error {
	in := bufio.NewReader(from)
	for {
		r, _, err := in.ReadRune()
		switch k := key(r); {
		case err != nil:
			return err
		case k == escape:
			skipSequence(in)
		case k == '\r':
			press(enter)
		case k == '\b':
			press(backspace)
		case r != unicode.ReplacementChar:
			press(k)
		}
	}
}

// skipSequence reads what came along with an escape. The Esc key itself comes alone.
func skipSequence(in *bufio.Reader) {
	for first := true; in.Buffered() > 0; first = false {
		c, _ := in.ReadByte()
		if c < ' ' {
			_ = in.UnreadByte()
			return
		}
		if opens := c == '[' || c == 'O'; first && !opens || !first && c >= '@' {
			return
		}
	}
}

func foreground(file *os.File) bool {
	group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

func capable(file *os.File, env proc.Env) bool {
	return term.IsTerminal(file.Fd()) && env.Get("TERM") != "dumb" && env.Get("TERM") != ""
}

func width(file *os.File) int {
	if columns, _, err := term.GetSize(file.Fd()); err == nil && columns > 0 {
		return columns
	}
	return 80
}
