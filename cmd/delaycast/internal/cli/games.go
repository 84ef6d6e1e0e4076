package cli

import (
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/replays"
)

// BridgeFor returns nil for a match of opaque bytes.
func BridgeFor(game string) (games.Bridge, error) {
	bridge, err := replays.Bridge(game)
	if err != nil {
		return nil, Usage("%w", err)
	}
	return bridge, nil
}

// NeedsGame refuses a flag that only a bridge can carry out.
func NeedsGame(ticket node.Ticket, flag, instead string) error {
	return Usage("%s carries opaque bytes, so %s has no game to talk to: use %s, or have the host make a match with --game spring or --game faf",
		EventOf(ticket), flag, instead)
}

// NoFrames refuses --framed for a game that has a bridge.
func NoFrames(game string) error {
	return Usage("a round of %s is written as the game's own replay file: leave out --framed", game)
}
