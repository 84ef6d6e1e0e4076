package cli

import (
	"strings"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/replays"
)

// GameOf returns nil for a match of opaque bytes.
func GameOf(name string) (games.Game, error) {
	game, err := replays.Find(name)
	if err != nil {
		return nil, Usage("%w", err)
	}
	return game, nil
}

// NeedsGame refuses a flag that only a game's package can carry out.
func NeedsGame(ticket node.Ticket, flag, instead string) error {
	return Usage("%s carries opaque bytes, so %s has no game to talk to: use %s, or have the host make a match with --game spring or --game faf",
		EventOf(ticket), flag, instead)
}

// NoFrames refuses --framed for a match that names its game.
func NoFrames(game string) error {
	return Usage("a round of %s is written as the game's own replay file: leave out --framed", game)
}

// Hint writes flags as in a usage line, each after a space.
func Hint(needs []games.Need) (hint string) {
	for _, need := range needs {
		hint += strings.TrimRight(" "+need.Flag+" "+need.Value, " ")
	}
	return hint
}
