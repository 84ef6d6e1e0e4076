package cli

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/blocks/disk"
)

// Program returns the command of a game that shares the terminal, but for standard output.
func (a *App) Program(words []string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...) //nolint:noctx // a context would kill the game
	cmd.Stdin, cmd.Stderr, cmd.Env = os.Stdin, os.Stderr, withoutTicket(os.Environ())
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

// withoutTicket keeps the seat's key from a game, whose mods and crash reports can read its environment.
func withoutTicket(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.EqualFold(name, TicketVariable)
	})
}
