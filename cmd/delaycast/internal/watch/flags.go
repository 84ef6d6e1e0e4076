package watch

import (
	"errors"
	"strconv"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// check refuses flags that do not go together or with the match, and returns its bridge.
func (c *command) check(ticket node.Ticket) (games.Bridge, error) {
	bridge, err := cli.BridgeFor(ticket.Game())
	switch serve := c.game.Listen != ""; {
	case c.game.Launch != "" && !serve:
		return nil, cli.Usage("--launch starts a game that connects here: add --game-listen ADDR")
	case c.outDir != "" && (c.path != "" || serve || c.list):
		return nil, cli.Usage("--out-dir writes every round into its folder: leave out -o, --game-listen and --list")
	case c.outDir != "" && (c.pick.Round != 0 || c.pick.FromKeyframe):
		return nil, cli.Usage("--out-dir writes every round from its start: leave out --round and --from, or use -o FILE")
	case c.framed && c.path == "":
		return nil, cli.Usage("--framed goes with -o, as in -o - for a pipe")
	case c.framed && bridge != nil:
		return nil, cli.NoFrames(ticket.Game())
	case c.list && (c.path != "" || c.pick.Seat != "" || c.pick.Round != 0):
		return nil, cli.Usage("--list shows every round and writes none: leave out -o, --player and --round")
	case c.list && (c.assets != "" || c.pick.FromKeyframe):
		return nil, cli.Usage("--list shows every round and fetches nothing: leave out --assets and --from")
	case c.list && serve:
		return nil, cli.Usage("--list shows every round and plays none: leave out --game-listen")
	case c.list && c.chat != "":
		return nil, cli.Usage("--list exits at once: leave out --chat")
	case c.list:
		return nil, nil
	case c.path == "" && c.outDir == "" && !serve:
		return nil, cli.Usage("there is nowhere to write the game: add -o FILE, or -o - for standard output, --out-dir DIR or --game-listen ADDR; --list shows the rounds")
	case c.path != "" && serve:
		return nil, cli.Usage("a round goes to one place: give either -o or --game-listen")
	case err == nil && bridge == nil && serve:
		return nil, cli.NeedsGame(ticket, "--game-listen", "-o FILE")
	case bridge != nil && c.pick.FromKeyframe:
		return nil, cli.Usage("a game of %s can only be played from its start: leave out --from", ticket.Game())
	}
	return bridge, err
}

func parseRound(text string) (int, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return 0, errors.New("rounds are numbered from 1: see them with --list")
	}
	return int(n), nil
}

// parseFrom reports whether to start at a keyframe.
func parseFrom(text string) (bool, error) {
	if text != "start" && text != "keyframe" {
		return false, errors.New("choose start or keyframe")
	}
	return text == "keyframe", nil
}
