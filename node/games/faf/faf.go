package faf

import (
	"github.com/delaycast/delaycast/node/games"
)

// maxReplay bounds a replay that is held in memory. An hour of play is a few MB.
const maxReplay = games.MaxReplay

// UsualRecorder is where a player's recorder listens, and the wrapper looks for it.
const UsualRecorder = "127.0.0.1:15000"

// Game is the [games.Game] of Forged Alliance Forever.
type Game struct{}

var (
	_ games.Exporter = Game{}
	_ games.Packer   = Game{}
)

// About describes the game.
func (Game) About() games.About {
	return games.About{
		Name: Format.Name, Title: "Forged Alliance Forever", Extension: Format.Extension,
		Record: []games.Need{games.ListenAt(UsualRecorder)}, Watch: []games.Need{games.ListenAt("127.0.0.1:15001")},
	}
}
