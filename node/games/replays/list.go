package replays

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/chess"
	"github.com/delaycast/delaycast/node/games/faf"
	"github.com/delaycast/delaycast/node/games/quakeworld"
	"github.com/delaycast/delaycast/node/games/slippi"
	"github.com/delaycast/delaycast/node/games/spring"
)

// listed are all the games that a match can name, beside [games.Raw].
var listed = []games.Game{
	spring.Game{},
	faf.Game{},
	chess.Game{},
	slippi.Game{},
}

// formats are all whose pace is known.
var formats = []games.Format{spring.Format, slippi.Format, faf.Format, faf.Packed, quakeworld.Format}

// Find returns the game of a match's [node.Settings.Game], which is nil for opaque bytes.
func Find(name string) (games.Game, error) {
	if name == "" || name == games.Raw.Name {
		return nil, nil
	}
	for _, game := range listed {
		if game.About().Name == name {
			return game, nil
		}
	}
	return nil, fmt.Errorf("the match is of the game %q, which this version does not know: update delaycast", name)
}

// About describes the game of that name, and an unknown one as opaque bytes.
func About(name string) games.About {
	if game, _ := Find(name); game != nil {
		return game.About()
	}
	return games.Raw
}

// Abouts describes every choice of game.
func Abouts() []games.About {
	all := []games.About{games.Raw}
	for _, game := range listed {
		all = append(all, game.About())
	}
	return all
}

// Parse returns the name of the game that a person means.
func Parse(text string) (string, error) {
	var choices []string
	for _, about := range Abouts() {
		if typed := strings.ToLower(strings.TrimSpace(text)); typed == about.Name || slices.Contains(about.Aliases, typed) {
			return about.Name, nil
		}
		choices = append(choices, fmt.Sprintf("%s (%s)", about.Name, about.Title))
	}
	return "", fmt.Errorf("choose one of %s", strings.Join(choices, ", "))
}

// WithExtension completes the name of a round's file, if its player gave none or its game has one of its own.
func WithExtension(file, game string) string {
	extension := About(game).Extension
	if extension == "" && path.Ext(file) == "" {
		extension = ".replay"
	}
	if strings.EqualFold(path.Ext(file), extension) {
		return file
	}
	return file + extension
}
