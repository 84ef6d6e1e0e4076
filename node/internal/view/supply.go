package view

import (
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// A Supply brings one play's blocks into a store, and has their keys. It must be safe for
// concurrent use.
type Supply interface {
	State() SupplyState
	// Key returns the key of a block that is in the store, and not above the state's link.
	Key(n uint64) keys.Key
	// CatchUpFrom asks for the blocks from first on, besides the live ones.
	CatchUpFrom(first uint64)
	// Expect says that no key is due after last. With stop, no later block is wanted either.
	Expect(last uint64, stop bool)
	Close()
}

// A SupplyState is what a supply has brought.
type SupplyState struct {
	Have blocks.Set
	// Link is the highest block whose key has been released. That came at LinkAt.
	Link   uint64
	LinkAt time.Time
	// Err is why blocks are not being stored.
	Err error
	// Changed is closed when any of the above changes.
	Changed <-chan struct{}
	// Paused says that the host is holding a pause.
	Paused bool
	// Asked is when a peer last asked for the play.
	Asked time.Time
}

// A Start is where a supply begins.
type Start int

const (
	// FromFirst asks for all of the play.
	FromFirst Start = iota
	// FromLive leaves older blocks until [Supply.CatchUpFrom].
	FromLive
	// FromRecent is FromLive for a viewer that turns to the play without the host. Only its
	// player may have the last few blocks, so those are asked for at once.
	FromRecent
)

// An Opener returns a listed play, which is received until release is called.
type Opener func(l programme.Listing, start Start) (p *Play, release func(), err error)
