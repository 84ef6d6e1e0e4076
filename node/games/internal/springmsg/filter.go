package springmsg

import (
	"bytes"
	"errors"
	"fmt"
)

const (
	toAllies, toEveryone = 252, 254
	joinTeam             = 3
)

// public reports whether m goes to every client alike, and is fit for spectators.
// None of the others reaches the simulation.
func public(m []byte) bool {
	switch m[0] {
	case SetPlayer, Progress, Ping, Quit, Connect, Reject, GameData:
		return false // of one connection
	case SystemText:
		return false // may be for one player, and may hold an address
	case ClientData, Log, StateDump:
		return false // a client's settings and log, and an order to write to its disk
	case Chat:
		return m[3] >= toAllies && m[3] <= toEveryone
	}
	return true
}

// JoinsTeam reports whether m says that the player m[1] has connected. No spectator joins a team.
func JoinsTeam(m []byte) bool { return m[0] == Team && m[2] == joinTeam }

// A Filter turns what a server sent to one client, or a demo, into the body of a play,
// which is the same for every client.
type Filter struct {
	// ID is the game's, once it has come.
	ID []byte
	// Over, Paused and Frames say what the body has shown so far.
	Over, Paused bool
	Frames       Frames

	hasSetup bool
	numbered []byte // the last message, if it gave the client its number
}

// Append takes the next message, and appends to body what it contributes.
func (f *Filter) Append(body, m []byte) ([]byte, error) {
	numbered := f.numbered
	f.numbered = nil
	switch {
	case m[0] == GameData:
		if f.hasSetup {
			return body, errors.New("the game is set up a second time")
		}
		setup, err := parseSetup(m)
		if err != nil {
			return body, err
		}
		f.hasSetup = true
		return setup.appendTo(body), nil
	case m[0] == SetPlayer:
		f.numbered = bytes.Clone(m)
		return body, nil
	case !public(m):
		return body, nil
	// A client is told of its own arrival at once, and again in the game's history.
	case m[0] == NewPlayer && !f.hasSetup,
		JoinsTeam(m) && numbered != nil && m[1] == numbered[1]:
		return body, nil
	case !f.hasSetup:
		return body, fmt.Errorf("message %d comes before the game's setup", m[0])
	case m[0] == GameID && f.ID == nil:
		f.ID = bytes.Clone(m[1:])
	case m[0] == GameOver:
		f.Over = true
	case m[0] == Pause:
		f.Paused = m[2] != 0
	}
	if err := f.Frames.Count(m); err != nil {
		return body, err
	}
	return append(body, m...), nil
}
