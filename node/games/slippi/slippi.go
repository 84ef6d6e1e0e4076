package slippi

import "github.com/delaycast/delaycast/node/games"

// Game is the [games.Game] of Melee.
type Game struct{}

var _ games.Exporter = Game{}

// About describes the game.
func (Game) About() games.About {
	return games.About{
		Name: Format.Name, Aliases: []string{"melee", "ssbm"}, Title: "Super Smash Bros. Melee", Extension: Format.Extension,
		Record: []games.Need{{Flag: "--follow"}},
		Watch:  []games.Need{{Flag: "--launch", Value: "DOLPHIN", Question: "Playback Dolphin's program, or " + launchers + " for that of Slippi's launcher", Usual: launchers}},
	}
}
