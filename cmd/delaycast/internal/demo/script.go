package demo

import (
	"io"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/pong"
	"github.com/delaycast/delaycast/node"
)

// A script is a match and what happens in it.
type script struct {
	settings node.Settings
	// games returns each seat's output in a new round, in the order of settings.Players.
	games      func() []io.Reader
	spectators int
	// length is how long the games take on an idle machine.
	length time.Duration
	// drawn says that each record is a line to be shown.
	drawn bool
	// The first player's link is down from cutAt, for cutFor.
	cutAt, cutFor time.Duration
}

// pongScript is two players at the built-in game. The cut is long enough for the link to
// be given up, and two seconds short of the repair window.
func pongScript() script { return pongFor(16*time.Second, 4*time.Second) }

func pongFor(length, cutAt time.Duration) script {
	players := []string{"alice", "bob"}
	return script{
		settings:   node.Settings{Players: players, Delay: 8 * time.Second, Lead: time.Second, Interval: 250 * time.Millisecond},
		spectators: 4, length: length, drawn: true,
		cutAt: cutAt, cutFor: 5 * time.Second,
		games: func() (games []io.Reader) {
			seed := uint64(time.Now().UnixNano())
			for player := range players {
				game, frames := pong.New(seed), int(length/pong.Tick)
				games = append(games, &paced{tick: pong.Tick, next: func() ([]byte, error) {
					if frames--; frames < 0 {
						return nil, io.EOF
					}
					game.Step()
					return game.Frame(player), nil
				}})
			}
			return games
		},
	}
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
		games: func() []io.Reader {
			return []io.Reader{&paced{tick: tick, next: func() ([]byte, error) {
				n, err := io.ReadAtLeast(file, chunk, 1)
				return chunk[:n], err
			}}}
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
