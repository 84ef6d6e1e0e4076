package watch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/units"
)

// check refuses flags that do not go together or with the match, and returns its game.
func (c *command) check(ticket node.Ticket) (games.Game, error) {
	game, err := cli.GameOf(ticket.Game())
	moved := c.from != start{}
	connects := game != nil && slices.ContainsFunc(game.About().Watch, func(need games.Need) bool { return need.Flag == "--game-listen" })
	serve, how := c.serves(), "--game-listen"
	if c.game.Listen == "" && serve {
		how = "--launch"
	}
	switch {
	case connects && how == "--launch":
		return nil, cli.Usage("--launch starts a game that connects here: add --game-listen ADDR")
	case c.outDir != "" && (c.path != "" || serve || c.list):
		return nil, cli.Usage("--out-dir writes every round into its folder: leave out -o, %s and --list", how)
	case c.outDir != "" && (c.pick.Round != 0 || moved):
		return nil, cli.Usage("--out-dir writes every round from its start: leave out --round and --from, or use -o FILE")
	case c.pick.Speed != 0 && (c.outDir != "" || c.list):
		return nil, cli.Usage("--speed paces one round: use it with -o or --game-listen")
	case c.pick.Speed != 0 && c.from.position == node.Live:
		return nil, cli.Usage("live play comes at the game's own pace: leave out --speed, or start --from a position")
	case c.results && !c.list:
		return nil, cli.Usage("--results goes with --list: add that, or leave it out")
	case c.framed && c.path == "":
		return nil, cli.Usage("--framed goes with -o, as in -o - for a pipe")
	case c.framed && game != nil:
		return nil, cli.NoFrames(ticket.Game())
	case c.list && (c.path != "" || c.pick.Seat != "" || c.pick.Round != 0):
		return nil, cli.Usage("--list shows every round and writes none: leave out -o, --player and --round")
	case c.list && (c.assets != "" || moved):
		return nil, cli.Usage("--list shows every round and fetches nothing: leave out --assets and --from")
	case c.list && serve:
		return nil, cli.Usage("--list shows every round and plays none: leave out %s", how)
	case c.list && c.chat != "":
		return nil, cli.Usage("--list exits at once: leave out --chat")
	case c.list:
		return nil, nil
	case c.path == "" && c.outDir == "" && !serve && c.Web.Addr == "":
		return nil, cli.Usage("there is nowhere to write the game: add -o FILE, or -o - for standard output, --out-dir DIR or --game-listen ADDR; --list shows the rounds, and --http PORT just the page")
	case c.path != "" && serve:
		return nil, cli.Usage("a round goes to one place: give either -o or %s", how)
	case err == nil && game == nil && serve:
		return nil, cli.NeedsGame(ticket, how, "-o FILE")
	case game != nil && game.About().Versioned:
		c.from.keyframe = c.from.keyframe || !moved && c.pick.Speed == 0
	case game != nil && c.from.keyframe:
		return nil, cli.Usage("a game of %s can only be played from its start: leave out --from", ticket.Game())
	}
	if c.pick.FromKeyframe, c.pick.From = c.from.keyframe, c.from.position; c.from.paced {
		c.pick.Speed = cmp.Or(c.pick.Speed, 1)
	}
	return game, err
}

// serves reports whether the rounds go to the user's game.
func (c *command) serves() bool { return c.game.Listen != "" || c.game.Launch != "" }

// A start is what --from says. The zero value is the round's own.
type start struct {
	keyframe bool
	position time.Duration
	paced    bool
}

func parseFrom(text string) (start, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "start":
		return start{}, nil
	case "keyframe":
		return start{keyframe: true}, nil
	case "live":
		return start{position: node.Live}, nil
	}
	position, err := units.ParseDuration(text)
	if err != nil {
		return start{}, errors.New("choose start, keyframe, live, or a position such as 90s or 12m30s")
	}
	return start{position: position, paced: true}, nil
}

func parseSpeed(text string) (float64, error) {
	speed, err := strconv.ParseFloat(strings.TrimSuffix(text, "x"), 64)
	if inRange := speed >= node.MinSpeed && speed <= node.MaxSpeed; err != nil || !inRange {
		return 0, fmt.Errorf("write a number from %v to %v, such as 1 for the game's pace or 2 for twice that", node.MinSpeed, node.MaxSpeed)
	}
	return speed, nil
}
