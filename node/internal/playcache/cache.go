package playcache

import (
	"sync"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/view"
)

// A Supplier starts to bring a listed play into a store.
type Supplier func(l programme.Listing, play *blocks.Play, store blocks.Cache, start view.Start) view.Supply

// A Cache is one match's open plays. It is safe for concurrent use.
type Cache struct {
	match  *view.Match
	folder *Folder
	supply Supplier

	mu      sync.Mutex
	entries map[[32]byte]*entry
}

// An entry is a play from its first user until it has been closed. Its first user opens it and
// its last closes it, both without the cache's lock.
type entry struct {
	users          int // guarded by the cache's lock
	opened, closed chan struct{}
	// These are set before opened is closed.
	play  *view.Play
	close func() // the play's store
	err   error
}

// New returns a cache with no play open.
func New(match *view.Match, folder *Folder, supply Supplier) *Cache {
	return &Cache{match: match, folder: folder, supply: supply, entries: map[[32]byte]*entry{}}
}

// Open is a [view.Opener].
func (c *Cache) Open(l programme.Listing, start view.Start) (_ *view.Play, release func(), _ error) {
	play, err := blocks.ParsePlay(l.Opening)
	if err != nil {
		return nil, nil, err
	}
	e, before := c.acquire(play.ID)
	if e != before {
		if before != nil {
			<-before.closed // a play has one supply at a time
		}
		var store blocks.Cache
		if store, e.close, e.err = c.folder.lend(play); e.err == nil {
			e.play = view.NewPlay(c.match, l, play, store, c.supply(l, play, store, start))
		}
		close(e.opened)
	}
	release = func() { c.release(play.ID, e) }
	if <-e.opened; e.err != nil {
		release()
		return nil, nil, e.err
	}
	if start == view.FromFirst {
		e.play.Supply().CatchUpFrom(1)
	}
	return e.play, release, nil
}

// acquire counts a user in. If e is not the entry that there was before, that user is its first.
func (c *Cache) acquire(id [32]byte) (e, before *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before = c.entries[id]
	if e = before; e == nil || e.users == 0 {
		e = &entry{opened: make(chan struct{}), closed: make(chan struct{})}
		c.entries[id] = e
	}
	e.users++
	return e, before
}

func (c *Cache) release(id [32]byte, e *entry) {
	c.mu.Lock()
	e.users--
	last := e.users == 0
	c.mu.Unlock()
	if !last {
		return
	}
	if e.err == nil {
		e.play.Close()
		e.close()
	}
	close(e.closed)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[id] == e {
		delete(c.entries, id)
	}
}
