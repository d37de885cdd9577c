// Package fault marks the errors that the person has to mend before furrow can start.
package fault

import (
	"errors"
	"fmt"
)

// setupError is bad usage, configuration or set-up. The command exits 2.
type setupError struct{ error }

func (e setupError) Unwrap() error { return e.error }

func (setupError) Is(target error) bool { return target == ErrSetup }

// ErrSetup is what every error that Setup has marked is, for errors.Is.
var ErrSetup = errors.New("the set-up has to be mended")

// Setup marks an error as the person's to mend. nil stays nil.
func Setup(err error) error {
	if err == nil {
		return nil
	}
	return setupError{err}
}

// Setupf is Setup of fmt.Errorf.
func Setupf(format string, args ...any) error { return setupError{fmt.Errorf(format, args...)} }

// IsSetup reports whether err is or wraps an error that Setup has marked.
func IsSetup(err error) bool { return errors.As(err, &setupError{}) }
