package nowait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/delaycast/delaycast/node"
)

// A Player is a [node.Player].
type Player struct {
	node      *opening[*node.Player]
	log       recentLog
	queued    atomic.Int64 // the cost of the records that wait for their plays to open
	recorders sync.WaitGroup

	mu      sync.Mutex
	unsaved map[*Recorder]bool
	// previous is closed once the newest play is open. Plays open in turn, so that
	// their rounds are numbered in the game's order.
	previous <-chan struct{}
	lost     error // the first failure that a recorder may have been unable to report
	closed   bool
}

// NewPlayer starts a player, from a ticket's text and a config in JSON.
func NewPlayer(ticket, config string) (*Player, error) {
	p := &Player{unsaved: map[*Recorder]bool{}}
	t, cfg, err := parse(ticket, config, &p.log)
	if err != nil {
		return nil, err
	}
	p.node = openNode(func() (*node.Player, error) { return node.NewPlayer(t, cfg) })
	p.previous = p.node.done
	return p, nil
}

// Record begins a play, from a config in JSON.
func (p *Player) Record(config string) (*Recorder, error) {
	cfg, err := parsePlay(config)
	if err != nil {
		return nil, err
	}
	if err := p.Poll(); err != nil && err != ErrAgain {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
		return nil, errors.New("the player is closed: open another")
	case len(p.unsaved) >= maxUnsaved:
		return nil, fmt.Errorf("%d plays are open or waiting for the disk: close their recorders, and try again", maxUnsaved)
	}
	r := &Recorder{player: p, play: newOpening[*node.Recorder](), ending: make(chan struct{}), details: cfg.Details}
	previous := p.previous
	p.previous, p.unsaved[r] = r.play.done, true
	p.recorders.Go(func() {
		<-previous
		err := r.run(cfg)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.lost = cmp.Or(p.lost, unlessIncomplete(err))
		delete(p.unsaved, r)
	})
	return r, nil
}

// unlessIncomplete passes over a play that ended early. The game has been told, or
// asked for it, and what was recorded is delivered all the same.
func unlessIncomplete(err error) error {
	if errors.Is(err, node.ErrIncomplete) {
		return nil
	}
	return err
}

// Poll reports whether the player is open.
func (p *Player) Poll() error {
	_, err := p.node.poll()
	return err
}

// Saved reports whether every play has ended and is on the local disk.
func (p *Player) Saved() error {
	if err := p.Poll(); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unsaved) > 0 {
		return ErrAgain
	}
	return p.lost
}

// Confirmed reports whether the host has every play.
func (p *Player) Confirmed() error { return p.reached((*node.Player).WaitConfirmed) }

// Released reports whether every play's last key is out.
func (p *Player) Released() error { return p.reached((*node.Player).WaitReleased) }

// reached asks a wait for its answer without letting it wait. One lost play is not
// reported until the others are safe, since a game quits at an error.
func (p *Player) reached(wait func(*node.Player, context.Context) error) error {
	saved := p.Saved()
	player, err := p.node.poll()
	if saved == ErrAgain || err != nil {
		return saved
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err = wait(player, ctx); errors.Is(err, context.Canceled) {
		return ErrAgain
	}
	return cmp.Or(saved, unlessIncomplete(err))
}

// Status describes the player.
func (p *Player) Status() Status { return describe(p.Poll(), p.node, &p.log) }

// Close ends the open plays as incomplete, and stops the player once all are on the disk.
func (p *Player) Close() {
	p.mu.Lock()
	p.closed = true
	open := slices.Collect(maps.Keys(p.unsaved))
	p.mu.Unlock()
	for _, r := range open {
		_ = r.Abort("the player was closed") // fails only for a play that has ended
	}
	stopInBackground(func() {
		p.recorders.Wait()
		if player, err := p.node.wait(); err == nil {
			_ = player.Close() // nobody is left to tell, and the journals are synced
		}
	})
}
