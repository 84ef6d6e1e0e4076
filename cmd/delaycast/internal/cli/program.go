package cli

import (
	"errors"
	"os"
	"os/exec"

	"github.com/delaycast/delaycast/blocks/disk"
)

// Program returns the command of a game that shares the terminal, but for standard output.
func (a *App) Program(words []string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...) //nolint:noctx // a context would kill the game
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr
	a.Console.Share()
	return cmd
}

// CannotStart refuses the program that was named after --.
func CannotStart(name string, err error) error {
	if inLookUp, ok := errors.AsType[*exec.Error](err); ok {
		err = inLookUp.Err
	}
	return Usage("cannot start %q: %w; give the game's path after --, such as ./game", name, disk.Cause(err))
}
