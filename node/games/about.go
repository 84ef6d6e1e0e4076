package games

import (
	"cmp"
	"strings"
)

// About is what commands and pages say of a game.
type About struct {
	// Name is its [node.Settings.Game], and Aliases are what else people may type for it.
	Name    string
	Aliases []string
	Title   string
	// Extension ends the name of a round's file.
	Extension string
	// Versioned says that a round is one version of a file after another, so that a spectator needs
	// nothing from before the newest keyframe.
	Versioned bool
	// Record and Watch are what a newcomer must give those commands.
	Record, Watch []Need
}

// UsualWatch writes out the flags for watching, with their usual values.
func (a About) UsualWatch() string {
	var words []string
	for _, need := range a.Watch {
		words = append(words, strings.TrimSpace(need.Flag+" "+cmp.Or(need.Usual, need.Value)))
	}
	return strings.Join(words, " ")
}

// A Need is a flag, and how to ask for its value.
type Need struct {
	// Value stands for the value in a hint, such as ADDR. Without one, the flag is given bare.
	Flag, Value string
	// Usual is the answer for somebody who has no wish of their own, if there is one.
	Question, Usual string
}

// Raw describes a match of opaque bytes, which has no [Game].
var Raw = About{
	Name: "raw", Title: "any other game",
	Record: []Need{{Flag: "--follow", Value: "FOLDER", Question: "The game's replay folder, or the file that it writes"}},
	Watch:  []Need{{Flag: "--out-dir", Value: "FOLDER", Question: "The folder to write its replays in", Usual: "replays"}},
}

// ListenAt is the need of a game that connects to delaycast.
func ListenAt(usual string) Need {
	return Need{Flag: "--game-listen", Value: "ADDR", Question: "The address that your game will connect to", Usual: usual}
}
