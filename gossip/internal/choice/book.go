package choice

import (
	"iter"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

const (
	// maxLooked bounds the work of one sample.
	maxLooked = 2048
	// trials is how often a peer is named before it is taken to be undialable.
	trials = 3
	// maxFailures dials in a row take about a quarter of an hour.
	maxFailures = 9
)

// A Contact is a peer and how to reach it.
type Contact struct {
	ID    peer.ID
	Addrs []ma.Multiaddr
	// Seen is where its packets came from, if we have met it.
	Seen netip.Addr
	// Dialable says that somebody has dialled it.
	Dialable bool
	// Parked says that it is parked with us, and Via with whom else.
	Parked bool
	Via    peer.ID
	// Page says that it is a web page, which is counted and never named.
	Page bool
	// Roomy says that it has uplink to spare for a heavy play.
	Roomy bool
}

type page struct {
	Contact
	// vouched is until when we tell others of it. Hearsay is never passed on, so
	// a peer that has gone is soon forgotten by everybody.
	vouched   time.Time
	bar       Bar
	tried     bool // we have dialled it
	wasParked bool
	named     int // how often we have told others of it
}

// A Book is a bounded set of peers to dial and to introduce. It is safe for concurrent use,
// and calls the functions that it is given under its lock.
type Book struct {
	limit int

	mu    sync.Mutex
	pages []*page
	index map[peer.ID]*page
}

// NewBook returns a book of at most limit peers.
func NewBook(limit int) *Book { return &Book{limit: limit, index: map[peer.ID]*page{}} }

// Hear adds a peer that another told us of. It never overrules what we have seen.
func (b *Book) Hear(c Contact, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.index[c.ID]; p == nil {
		b.add(&page{Contact: c}, now)
	} else if !p.Seen.IsValid() || c.Via != "" && p.Via == "" && !p.Dialable {
		if c.Via != "" && !p.wasParked {
			p.bar, p.wasParked = Bar{}, true // there is a new way to it
		}
		c.Seen, c.Dialable = p.Seen, c.Dialable && p.bar.failures == 0
		p.Contact = c
	} else {
		p.Roomy = c.Roomy
	}
}

// Meet records a peer that we have spoken to, and vouches for it for a time.
func (b *Book) Meet(c Contact, now time.Time, lease time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.meet(c, now, lease)
}

func (b *Book) meet(c Contact, now time.Time, lease time.Duration) {
	p := b.index[c.ID]
	if p == nil {
		p = &page{vouched: now.Add(lease), Contact: c}
		b.add(p, now)
	}
	c.Dialable, c.Parked = c.Dialable || p.Dialable, p.Parked
	p.Contact, p.vouched = c, later(p.vouched, now.Add(lease))
}

// Renew vouches for a peer that we have met until some time, and reports whether we have.
func (b *Book) Renew(id peer.ID, until time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.index[id]
	if p == nil || p.vouched.IsZero() {
		return false
	}
	p.vouched = later(p.vouched, until)
	return true
}

// Park records whether a peer is parked with us.
func (b *Book) Park(c Contact, parked bool, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.index[c.ID] == nil {
		b.meet(c, now, time.Second)
	}
	b.index[c.ID].Parked = parked
}

// add makes room by dropping the worse of two random pages.
func (b *Book) add(p *page, now time.Time) {
	if len(b.pages) < b.limit {
		b.pages = append(b.pages, p)
	} else {
		i, j := rand.IntN(len(b.pages)), rand.IntN(len(b.pages))
		if b.pages[j].vouched.Before(b.pages[i].vouched) {
			i = j
		}
		if b.pages[i].vouched.After(now) && p.vouched.IsZero() {
			return
		}
		delete(b.index, b.pages[i].ID)
		b.pages[i] = p
	}
	b.index[p.ID] = p
}

// Unreachable records a failed dial.
func (b *Book) Unreachable(id peer.ID, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.index[id]; p != nil {
		p.Dialable, p.Via = false, ""
		p.bar.Fail(now, 4*time.Second, 10*time.Minute)
	}
}

// Prune forgets a peer that we no longer vouch for, once many dials have failed.
func (b *Book) Prune(id peer.ID, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.index[id]; p != nil && p.bar.failures >= maxFailures && !p.Parked && !p.vouched.After(now) {
		b.pages = slices.DeleteFunc(b.pages, func(other *page) bool { return other == p })
		delete(b.index, id)
	}
}

// Wait returns how soon a peer that is barred may be dialled again, or longest if that is sooner.
func (b *Book) Wait(now time.Time, longest time.Duration) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.pages {
		if p.bar.Holds(now) {
			longest = min(longest, p.bar.until.Sub(now))
		}
	}
	return longest
}

// Gone stops vouching for a peer that has left or misbehaved.
func (b *Book) Gone(id peer.ID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.index[id]; p != nil {
		p.vouched = time.Time{}
	}
}

// Rest keeps a peer from being dialled for a time.
func (b *Book) Rest(id peer.ID, now time.Time, d time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.index[id]; p != nil {
		p.bar.Rest(now, d)
	}
}

// Next returns a random peer to dial, for which skip is false. One that is known to
// be dialable comes first, then one that is parked, and one that has failed us last.
// With explore, one that nobody has tried comes before them all.
func (b *Book) Next(now time.Time, explore bool, skip func(Contact) bool) (Contact, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	rank := func(p *page) int {
		switch {
		case explore && !p.Dialable && p.Via == "" && p.bar.failures == 0:
			return -3
		case p.Dialable:
			return -2
		case p.Via != "":
			return -1
		}
		return p.bar.failures
	}
	var best *page
	b.walk(func(p *page) bool {
		if (len(p.Addrs) > 0 || p.Via != "") && !p.bar.Holds(now) && !skip(p.Contact) && (best == nil || rank(p) < rank(best)) {
			best = p
		}
		return best == nil || explore || !best.Dialable
	})
	if best == nil {
		return Contact{}, false
	}
	best.tried = true
	return best.Contact, true
}

// Find returns what is known of a peer.
func (b *Book) Find(id peer.ID) (Contact, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.index[id]; p != nil {
		return p.Contact, true
	}
	return Contact{}, false
}

// Tried reports whether [Book.Next] has returned a peer. Our own dial opens our
// firewall to it, so a call from it then proves nothing.
func (b *Book) Tried(id peer.ID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.index[id] != nil && b.index[id].tried
}

// Sample returns up to n random peers that we vouch for and that are usable: the roomy, those
// known to be dialable, then the parked, and a few that nobody has dialled yet.
//
// Most of those never can be, and each dial that fails is some kilobytes for them to
// drop. So each is named only a few times, unless there is hardly anybody else.
func (b *Book) Sample(n int, now time.Time, usable func(Contact) bool) []Contact {
	b.mu.Lock()
	defer b.mu.Unlock()
	var roomy, proven, parked, untried, doubtful []*page
	looked := 0
	b.walk(func(p *page) bool {
		kind := &doubtful
		switch {
		case p.Roomy && (p.Dialable || p.named < 3*trials):
			kind = &roomy
		case p.Dialable:
			kind = &proven
		case p.Parked:
			kind = &parked
		case p.named < trials:
			kind = &untried
		}
		if (p.Parked || p.vouched.After(now)) && len(*kind) < n && usable(p.Contact) {
			*kind = append(*kind, p)
		}
		looked++
		return (len(proven) < n || len(untried) < n/4) && looked < maxLooked
	})
	untried = untried[:min(len(untried), max(n/6, n/2-len(proven)))]
	all := slices.Concat(roomy, untried, proven, parked)
	all = append(all, doubtful[:min(len(doubtful), max(n/2-len(all), 0))]...)
	contacts := make([]Contact, min(len(all), n))
	for i := range contacts {
		contacts[i] = all[i].Contact
		all[i].named++
	}
	return contacts
}

// Known returns the peers that we vouch for.
func (b *Book) Known(now time.Time) iter.Seq[peer.ID] {
	return func(yield func(peer.ID) bool) {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, p := range b.pages {
			if p.vouched.After(now) && !yield(p.ID) {
				return
			}
		}
	}
}

// Vouched returns how many peers we vouch for.
func (b *Book) Vouched(now time.Time) (count int) {
	for range b.Known(now) {
		count++
	}
	return count
}

// walk visits the pages in a fresh random order until visit returns false.
func (b *Book) walk(visit func(*page) bool) {
	for i := range b.pages {
		j := i + rand.IntN(len(b.pages)-i)
		b.pages[i], b.pages[j] = b.pages[j], b.pages[i]
		if !visit(b.pages[i]) {
			return
		}
	}
}
