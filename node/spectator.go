package node

import (
	"context"
	"math"
	"time"

	"github.com/delaycast/delaycast/node/internal/spectator"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/view"
)

// A Spectator is a node that watches a match, and passes it on to others. With a
// caster's ticket it watches on the casters' delay, from the host alone, and passes
// nothing on. Its methods are safe for concurrent use.
type Spectator struct{ spectator *spectator.Spectator }

// NewSpectator joins a ticket's match. If nobody answers within 30 seconds it
// fails with [ErrUnreachable]; after that a spectator never gives up.
// ctx bounds this call only.
func NewSpectator(ctx context.Context, t Ticket, cfg Config) (*Spectator, error) {
	s, err := spectator.New(ctx, t.ticket, cfg.internal())
	if err != nil {
		return nil, err
	}
	return &Spectator{s}, nil
}

// A Pick is what to watch. The zero value is the only seat's current round.
type Pick struct {
	// Match names one of a tournament's, as for [Spectator.Match].
	Match string
	// Seat may be left out if the match has one, and is ignored in a same-game match.
	Seat string
	// Round counts from 1. With 0 it is the round that is on the air, else the next
	// to come; in a match that is closed and off the air, it is round 1. If that
	// round is declared void before any of it is read, the viewer moves on to the next.
	Round int
	// FromKeyframe starts at the newest released keyframe, if the game marks any.
	// A same-game round is always watched from its start.
	FromKeyframe bool
	// From is a position to start at, or [Live], and Speed the pace of past play from
	// there. They are as in [Viewer.Seek].
	From  time.Duration
	Speed float64
}

// Match waits until a tournament lists the match of that name, and returns a spectator of it
// on the same node. With no name it is the one that the ticket points at, else the one on the
// air, else the oldest that is open, else the next to come. ctx bounds this call only.
//
// That spectator has the tournament's chat. Close it to leave the match; closing the first
// spectator closes all. For a match that stands alone, Match returns a second spectator of it.
func (s *Spectator) Match(ctx context.Context, name string) (*Spectator, error) {
	match, err := s.spectator.Match(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Spectator{match}, nil
}

// Ticket returns the spectator's. That of a tournament's match has the match's name and settings.
func (s *Spectator) Ticket() Ticket { return Ticket{s.spectator.Session.Ticket} }

// Changed returns a channel that is closed when what is on next changes: a match, a round, a
// seat or a score. Take it before calling [Spectator.Status], and no change is missed.
func (s *Spectator) Changed() <-chan struct{} { return s.spectator.Session.Changed() }

// Withdrawn returns nil until the host refuses a caster's ticket, and then why: nothing more can
// be watched with it. [Spectator.Changed] tells when to ask again.
func (s *Spectator) Withdrawn() error { return s.spectator.Withdrawn() }

// Watch returns a viewer at once, even for a round that has not begun. With a tournament's
// ticket it first waits as [Spectator.Match] does. The viewer stops when ctx ends.
func (s *Spectator) Watch(ctx context.Context, pick Pick) (*Viewer, error) {
	v, err := s.spectator.Watch(ctx, view.Pick(pick))
	if err != nil {
		return nil, err
	}
	return &Viewer{v}, nil
}

// Status returns what the spectator is doing, and the rounds that it may know of. Of a
// tournament's match that the node is not in, those are only the ones under way.
func (s *Spectator) Status() Status { return statusOf(s.spectator.Status()) }

// NoHistory is a cursor for [Spectator.Changes] that lies after every change.
const NoHistory uint64 = math.MaxInt64

// Changes is the match in [Spectator.Status], for a caller that asks again and again: it has
// only the rounds that have changed since a cursor, are under way or are [Void]. The first cursor is 0.
func (s *Spectator) Changes(cursor uint64) (match MatchStatus, next uint64) {
	news, next := s.spectator.Changes(cursor)
	return matchStatusOf(news), next
}

// An Asset is a file that spectators need, such as a map or a mod.
type Asset struct {
	// Name is its file name, without a folder.
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Hash names its contents, in hexadecimal.
	Hash string `json:"hash"`
	// Held is how many of its bytes have been fetched or found in the cache.
	Held int64 `json:"held"`
	// Path is its file in the cache, once that is whole. It must not be changed.
	Path string `json:"path,omitempty"`
	// Problem says why it cannot be had.
	Problem string `json:"problem,omitempty"`
}

// Assets returns the match's assets, and how far [Spectator.FetchAssets] has come
// with each.
func (s *Spectator) Assets() []Asset {
	return each(s.spectator.Session.Assets(), func(a status.Asset) Asset { return Asset(a) })
}

// FetchAssets brings the match's assets into the cache and, unless dir is empty,
// copies them there under their own names, overwriting nothing. It returns once each
// is whole or cannot be had; the error names the latter. Whatever was fetched before
// ctx ended is kept, and is served to others until the spectator is closed.
//
// It does not delay viewers. Call it after [Spectator.Watch], so that it shares that
// seat's neighbours.
func (s *Spectator) FetchAssets(ctx context.Context, dir string) error {
	return s.spectator.Session.FetchAssets(ctx, dir)
}

// Close stops the spectator and its viewers. What it has received stays in its
// folder for the next one.
func (s *Spectator) Close() error { return s.spectator.Close() }

// Linger waits, for at most ten seconds, while other spectators are catching up from this one.
// A program that ends with its round calls it before it closes the viewer, to spare the host.
func (s *Spectator) Linger(ctx context.Context) { s.spectator.Linger(ctx) }

// Following is what a spectator's overlay and its game's feed show.
type Following struct {
	// Match is empty while none is listed, and Seat in a same-game match.
	Match string `json:"match"`
	Seat  string `json:"seat"`
	// ChosenMatch and ChosenSeat are those of [Spectator.Follow], while they hold.
	ChosenMatch string `json:"chosen_match,omitempty"`
	ChosenSeat  string `json:"chosen_seat,omitempty"`
}

// Follow chooses what the node's overlay and a games.Sequence show, from the matches that are
// listed. The choice holds until that match is over. A seat alone is followed from match to match.
//
// Whatever is left empty, the node chooses: it stays with a round that is under way, and
// otherwise turns to the oldest match that has one. Viewers that are open go on as they are.
func (s *Spectator) Follow(match, seat string) error { return s.spectator.Follow(match, seat) }

// Following returns what is followed now. [Spectator.Changed] tells when to ask again.
func (s *Spectator) Following() Following { return Following(s.spectator.Following()) }
