package pong

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	// Tick is the time between frames.
	Tick = 40 * time.Millisecond
	// Width is that of a frame, without its line break.
	Width = len("00.0s 0 |") + court + len("| 0")

	court = 17
	// One return in missOdds fails.
	missOdds = 3
	// servePause is how many frames pass between a point and the next serve.
	servePause = 10
)

// A Game is played by two bots. Games with one seed run alike, so each player can
// run its own, as in lockstep.
type Game struct {
	luck    *rand.Rand
	frame   int
	ball    int // from 0, beside the first player, to court-1
	heading int // 1 or -1
	pause   int
	score   [2]int
}

// New returns a game before its first serve.
func New(seed uint64) *Game {
	return &Game{luck: rand.New(rand.NewPCG(seed, 0)), heading: 1}
}

// Step plays one frame.
func (g *Game) Step() {
	g.frame++
	if g.pause > 0 {
		g.pause--
		return
	}
	g.ball += g.heading
	if g.ball > 0 && g.ball < court-1 {
		return
	}
	g.heading = -g.heading
	if g.luck.IntN(missOdds) == 0 {
		g.score[1-g.ball/(court-1)]++
		g.pause = servePause
	}
}

// Frame draws the game as player 0 or 1 sees it, from its own end, as one line.
func (g *Game) Frame(player int) []byte {
	at, ball := g.ball, "o"
	if player == 1 {
		at = court - 1 - at
	}
	if g.pause > 0 {
		ball = "*"
	}
	clock := time.Duration(g.frame) * Tick
	return fmt.Appendf(nil, "%4.1fs %d |%s%s%s| %d\n", clock.Seconds(), g.score[player],
		strings.Repeat(" ", at), ball, strings.Repeat(" ", court-1-at), g.score[1-player])
}

// Score returns the points of players 0 and 1.
func (g *Game) Score() [2]int { return g.score }
