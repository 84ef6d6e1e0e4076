package record

import (
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/replays"
)

// ownFolder is the value of a --follow that has none.
const ownFolder = "the game's folder"

// A followFlag is --follow, whose path may be left out. The parser then takes a path that
// comes after a space for an argument.
type followFlag struct {
	flags *pflag.FlagSet
	given bool
	path  string
	// before is how many arguments came before it.
	before int
}

func (f *followFlag) Type() string   { return "string" }
func (f *followFlag) String() string { return f.path }

func (f *followFlag) Set(text string) (err error) {
	if f.given, f.path, f.before = true, "", f.flags.NArg(); text != ownFolder {
		f.path, err = cli.ParseText(text)
	}
	return err
}

// takePath takes the argument after the flag for its path, unless that is the ticket, and returns the rest.
func (f *followFlag) takePath(args []string) (_ []string, err error) {
	if !f.given || f.path != "" || f.before >= len(args) || args[f.before] == "-" || len(args) == 1 && isTicket(args[0]) {
		return args, nil
	}
	if f.path, err = cli.ParseText(args[f.before]); err != nil {
		return nil, cli.Usage("--follow: %w", err)
	}
	return slices.Delete(args, f.before, f.before+1), nil
}

// isTicket reports whether the only argument is meant as one.
func isTicket(arg string) bool {
	info, err := os.Stat(arg)
	switch {
	case err != nil:
		return node.LooksLikeTicket(arg) || cli.TicketInEnvironment == ""
	case !info.Mode().IsRegular():
		return !info.IsDir() && cli.TicketInEnvironment == ""
	}
	_, err = cli.ReadTicket(arg, node.PlayerTicket)
	return err == nil || cli.TicketInEnvironment == ""
}

// findsFolder reports whether a ticket's game knows where its replays are.
func findsFolder(ticket node.Ticket) bool {
	return slices.Contains(replays.About(ticket.Game()).Record, games.Need{Flag: "--follow"})
}
