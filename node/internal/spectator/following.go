package spectator

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

const (
	// playoutBuffer is how long after its key a block starts to play, so that the
	// next key may be that much later without a stutter.
	playoutBuffer = 250 * time.Millisecond
	// paceSamples keys set the pace. The earliest of them wins, so one late key
	// changes nothing and a lasting change is followed.
	paceSamples = 5
	// maxCopies spectators on one folder can watch the same play.
	maxCopies = 1024
)

// A following is a play that a spectator is receiving, whether or not its viewers
// are reading.
type following struct {
	spectator       *Spectator
	play            *blocks.Play
	store           *blocks.Store
	feed            supply
	tasks           *task.Group
	viewers         int // guarded by the spectator's lock
	changed, needed task.Signal

	mu   sync.Mutex
	view playView
	// until is the last block that viewers need.
	until uint64
}

// A supply brings a play's blocks and keys: from its swarm or, to a caster, from the host.
type supply interface {
	State() gossip.FeedState
	CatchUpFrom(first uint64)
	Expect(last uint64, stop bool)
	Close()
	// key returns the key of a block that is in the store, and not above the state's link.
	key(n uint64) keys.Key
}

type swarmSupply struct {
	*gossip.Feed
	secret keys.Secret // the play's
}

func (s swarmSupply) key(n uint64) keys.Key {
	link, _ := s.Link(n)
	return link.Key(s.secret)
}

// supplyOf starts to receive a play. The caller holds s.mu.
func (s *Spectator) supplyOf(f *following, l programme.Listing, liveOnly, ownWay bool) supply {
	if s.caster != nil {
		return s.caster.add(f.play, f.store)
	}
	t, rewind := s.ticket.Terms, uint64(0)
	if ownWay { // only its player may have the last few blocks
		rewind = uint64((t.Lead + rewindTime) / t.Interval)
	}
	return swarmSupply{s.swarms[t.Channel(l.Seat)].Add(gossip.FeedConfig{
		Play: f.play, Store: f.store, Lead: t.Lead, LiveOnly: liveOnly, Rewind: rewind,
		FirstKey: time.UnixMilli(l.AirsUnixMs).Sub(s.net.HostTime()),
	}), s.ticket.Secret.ForPlay(f.play.ID)}
}

// A playView is what viewers may use of a play at one moment.
type playView struct {
	listing programme.Listing
	have    blocks.Set
	link    uint64
	err     error
	// released is the play time of block link, and movedAt the uptime when that or
	// the listing last changed.
	released, movedAt time.Duration
	// gainedAt is the uptime when a block last came.
	gainedAt time.Duration
	// A record is due at the uptime origin plus its time, unless the play is old.
	origin time.Duration
	old    bool
}

// follow starts to receive a listed play, or shares it with another viewer. With
// ownWay, the viewer has turned to it without the host.
func (s *Spectator) follow(l programme.Listing, liveOnly, ownWay bool) (*following, error) {
	play, err := blocks.ParsePlay(l.Opening)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.following[play.ID]
	if f == nil {
		f = &following{spectator: s, play: play, tasks: task.NewGroup(s.tasks.Context()), until: math.MaxUint64}
		if f.store, err = s.openCache(play); err != nil {
			return nil, s.cfg.DiskError(err)
		}
		f.view = playView{listing: l, movedAt: s.cfg.Machine.Uptime()}
		f.view.old = l.End != nil && s.net.HostTime().Sub(l.Listed) > play.Interval+playoutBuffer
		f.feed = s.supplyOf(f, l, liveOnly, ownWay)
		f.tasks.Go(f.track)
		s.following[play.ID] = f
	}
	if f.viewers++; !liveOnly {
		f.feed.CatchUpFrom(1)
	}
	return f, nil
}

// leave ends one viewer's interest.
func (f *following) leave() {
	s := f.spectator
	s.mu.Lock()
	f.viewers--
	last := f.viewers == 0
	if last {
		delete(s.following, f.play.ID)
		f.feed.Close()
	}
	s.mu.Unlock()
	if last {
		f.tasks.Stop()
		_ = f.store.Close() // a cache can be fetched again
	}
}

// need says up to which block the play is of use.
func (f *following) need(until uint64) {
	f.mu.Lock()
	f.until = until
	f.mu.Unlock()
	f.needed.Raise()
}

// key returns the key of block n, whose link must have come.
func (f *following) key(n uint64) keys.Key { return f.feed.key(n) }

func (f *following) look() (playView, <-chan struct{}) {
	changed := f.changed.Next()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.view, changed
}

// track keeps the view up to date with the feed and the match log.
func (f *following) track(ctx context.Context) {
	s := f.spectator
	view, _ := f.look()
	var origins []time.Duration
	for {
		needed := f.needed.Next()
		listed, state, now := s.programme.Changed(), f.feed.State(), s.cfg.Machine.Uptime()
		if l, ok := s.programme.Refresh(view.listing); ok {
			if (l.End == nil) != (view.listing.End == nil) {
				view.movedAt = now
			}
			view.listing = l
		}
		last := f.play.MaxNumber()
		if view.listing.End != nil {
			last = programme.Stored(view.listing.End).Max()
		}
		f.mu.Lock()
		f.feed.Expect(min(last, f.until), f.until < last)
		f.mu.Unlock()
		if state.Link.Number > view.link {
			s.cfg.Logger.Debug("A key has come.", "play", f.play, "block", state.Link.Number)
			if s.ticket.Terms.HoldPauses && now-view.movedAt > f.play.Interval+time.Second {
				origins = nil // a held pause moves the pace for good
			}
			view.link, view.movedAt = state.Link.Number, now
			if b, err := f.store.Get(view.link); err == nil {
				origins = append(origins[max(len(origins)+1-paceSamples, 0):], now-time.Since(state.LinkAt)-b.Time)
				view.released, view.origin = b.Time, slices.Min(origins)+f.play.Interval+playoutBuffer
			}
		}
		if state.Have.Len() > view.have.Len() {
			view.gainedAt = now
		}
		view.have, view.err = state.Have, state.Err
		f.mu.Lock()
		f.view = view
		f.mu.Unlock()
		f.changed.Raise()
		select {
		case <-ctx.Done():
			return
		case <-listed:
		case <-needed:
		case <-state.Changed:
		}
	}
}

func (s *Spectator) cacheDir() string { return filepath.Join(s.cfg.Dir, "cache") }

// openCache opens the first copy of a play that no other spectator is using.
func (s *Spectator) openCache(play *blocks.Play) (store *blocks.Store, err error) {
	for i := range maxCopies {
		dir := filepath.Join(s.cacheDir(), fmt.Sprint(hex.EncodeToString(play.ID[:]), "-", i))
		// No spectator on the folder may find a caster's blocks, and pass them on early.
		// A caster keeps no keys, so its old blocks are of no use to it either.
		if s.caster != nil {
			dir += "-cast"
			config.RemoveStore(dir)
		}
		store, err = blocks.OpenStore(dir, nil)
		if errors.Is(err, blocks.ErrDamaged) && os.RemoveAll(dir) == nil || errors.Is(err, fs.ErrNotExist) {
			store, err = blocks.CreateStore(dir, pb.Marshal(&pb.StoreHead{Opening: play.Bytes()}))
		}
		_, newer := errors.AsType[*blocks.VersionError](err)
		if !newer && !errors.Is(err, blocks.ErrLocked) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return store, err
}

// expireCache removes the plays that are over the limits of age and size, oldest first.
func (s *Spectator) expireCache() {
	folders := disk.Folders(s.cacheDir(), "blocks")
	slices.SortFunc(folders, func(a, b disk.Folder) int { return b.Changed.Compare(a.Changed) })
	var total int64
	for i, f := range folders {
		// The newest stays whatever its size: it may be the one about to be resumed.
		if total += f.Size; (total <= config.KeepBytes || i == 0) && s.cfg.Machine.Now().Sub(f.Changed) <= config.KeepTime {
			continue
		}
		config.RemoveStore(filepath.Join(s.cacheDir(), f.Name)) // or else the next spectator tries
	}
}
