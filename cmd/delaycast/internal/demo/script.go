package demo

import (
	"io"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/pong"
	"github.com/delaycast/delaycast/node"
)

// A script is a tournament and what happens in it. With one player it has one match, and with four it is a knockout.
type script struct {
	settings node.Settings
	// game returns a new one, which takes about so long on an idle machine.
	game       func(length time.Duration) game
	spectators int
	// length is that of the first games, and finalLength that of the final.
	length, finalLength time.Duration
	// drawn says that each record is a line to be shown.
	drawn bool
	// The first player's link is down from cutAt, for cutFor.
	cutAt, cutFor time.Duration
}

// A game is each seat's output, and how it will end.
type game struct {
	outputs []io.Reader
	points  [2]int
}

// pongScript is four players at the built-in game. The cut is long enough for the link to
// be given up, and two seconds short of the repair window.
func pongScript() script { return pongFor(14*time.Second, 4*time.Second) }

func pongFor(length, cutAt time.Duration) script {
	return script{
		settings: node.Settings{
			Title: "Demo cup", Players: []string{"alice", "bob", "carol", "dave"}, Delay: 8 * time.Second, Lead: time.Second, Interval: 250 * time.Millisecond,
		},
		game: pongGame, spectators: 4, length: length, finalLength: length * 3 / 4, drawn: true,
		cutAt: cutAt, cutFor: 5 * time.Second,
	}
}

// pongGame goes on past its length for as long as the players are level.
func pongGame(length time.Duration) (g game) {
	seed, frames := uint64(time.Now().UnixNano()), 0
	for trial := pong.New(seed); frames < int(length/pong.Tick) || g.points[0] == g.points[1]; frames++ {
		trial.Step()
		g.points = trial.Score()
	}
	for player := range g.points {
		court, left := pong.New(seed), frames
		g.outputs = append(g.outputs, &paced{tick: pong.Tick, next: func() ([]byte, error) {
			if left--; left < 0 {
				return nil, io.EOF
			}
			court.Step()
			return court.Frame(player), nil
		}})
	}
	return g
}

// fileScript is one player who writes a file over a few seconds, or as many as it takes.
func fileScript(file io.Reader, size int64) script {
	const (
		tick  = 20 * time.Millisecond
		ticks = 200
		// maxChunk fills about half of a block at the shortest interval.
		maxChunk = 100 << 10
	)
	chunk := make([]byte, min(size/ticks+1, maxChunk))
	return script{
		settings: node.Settings{Players: []string{"alice"}, Delay: 4 * time.Second, Interval: 100 * time.Millisecond},
		game: func(time.Duration) game {
			return game{outputs: []io.Reader{&paced{tick: tick, next: func() ([]byte, error) {
				n, err := io.ReadAtLeast(file, chunk, 1)
				return chunk[:n], err
			}}}}
		},
		spectators: 3, length: time.Duration(size/int64(len(chunk))) * tick,
	}
}

// A paced reader gives one chunk a tick, as a game's pipe would.
type paced struct {
	tick time.Duration
	next func() ([]byte, error)
	due  time.Time
	rest []byte
}

func (p *paced) Read(into []byte) (int, error) {
	if len(p.rest) == 0 {
		if p.due.IsZero() {
			p.due = time.Now()
		}
		time.Sleep(time.Until(p.due))
		p.due = p.due.Add(p.tick)
		var err error
		if p.rest, err = p.next(); err != nil {
			return 0, err
		}
	}
	n := copy(into, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}
