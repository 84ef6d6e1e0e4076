package spectator

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// following is the match and the seat that a node's overlay and game show. It moves when it is
// asked for.
type following struct {
	mu  sync.Mutex
	now status.Following
	// replay says that the chosen match was over when it was chosen, so its end changes nothing.
	replay bool
}

// An option is a match that could be followed.
type option struct {
	status.Match // with only the rounds that are under way
	sameGame     bool
}

func (n *spectatorNode) options() (all []option) {
	viewers := n.viewers()
	if n.tournament == nil {
		match, _ := n.own.Status(math.MaxInt64)
		all = []option{{match, n.own.Ticket.Terms.SameGame}}
	} else {
		now, skew := n.own.Clock()
		for _, p := range n.own.Match.Programme.Shown().Pairings() {
			all = append(all, option{p.Status(now, skew), p.Terms.SameGame})
		}
	}
	for i := range all {
		all[i].Viewers = slices.DeleteFunc(viewers[all[i].Name], func(p status.Progress) bool {
			return p.Phase == status.Waiting || p.Phase == status.Finished
		})
	}
	return all
}

// Follow chooses a match, a seat, both or neither.
func (s *Spectator) Follow(match, seat string) error {
	n := s.node
	choice, replay, err := n.resolve(strings.TrimSpace(match), strings.TrimSpace(seat))
	if err != nil {
		return err
	}
	f := &n.following
	f.mu.Lock()
	f.now.ChosenMatch, f.now.ChosenSeat, f.replay = choice.ChosenMatch, choice.ChosenSeat, replay
	f.mu.Unlock()
	for _, each := range n.all() {
		each.Session.Announce()
	}
	return nil
}

// resolve spells a choice as the host does.
func (n *spectatorNode) resolve(match, seat string) (choice status.Following, over bool, err error) {
	all, seats := n.options(), n.own.Match.Programme.Shown().Seats()
	if match != "" {
		var listed []string
		for _, o := range all {
			listed = append(listed, o.Name)
		}
		name, ok := names.Find(match, listed)
		if !ok {
			return choice, false, fault.Invalid("no match %.80q is listed: choose one of %s", match, cmp.Or(names.Some(listed, ", "), "those to come"))
		}
		o := all[slices.Index(listed, name)]
		if choice.ChosenMatch, over, seats = name, o.Closed, o.Seats; o.sameGame {
			seat = ""
		}
	}
	if seat == "" || n.tournament == nil && all[0].sameGame {
		return choice, over, nil
	}
	var ok bool
	if choice.ChosenSeat, ok = names.Find(seat, seats); !ok {
		return choice, false, ticket.UnknownSeat(seat, seats)
	}
	return choice, over, nil
}

// Following returns what is followed now.
func (s *Spectator) Following() status.Following {
	f := &s.node.following
	f.mu.Lock()
	defer f.mu.Unlock()
	f.now = move(f.now, f.replay, s.node.options())
	return f.now
}

// move returns what is to be followed, after what was.
func move(was status.Following, replay bool, all []option) status.Following {
	now := status.Following{ChosenMatch: was.ChosenMatch, ChosenSeat: was.ChosenSeat}
	chosen := slices.IndexFunc(all, func(o option) bool { return o.Name == was.ChosenMatch })
	if was.ChosenMatch != "" && (chosen < 0 || all[chosen].Closed && !replay && len(all[chosen].Viewers) == 0) {
		now = status.Following{}
	}
	all = slices.DeleteFunc(all, func(o option) bool {
		return now.ChosenMatch != "" && o.Name != now.ChosenMatch || now.ChosenSeat != "" && !slices.Contains(o.Seats, now.ChosenSeat)
	})
	if len(all) == 0 {
		return now
	}
	o := first(all, func(o option) bool { return o.Name == was.Match }, all[len(all)-1],
		func(o option) bool { return len(o.Viewers) > 0 },
		func(o option) bool { return len(o.Rounds) > 0 },
		func(o option) bool { return !o.Closed },
	)
	if now.Match = o.Name; !o.sameGame && len(o.Seats) > 0 {
		now.Seat = cmp.Or(now.ChosenSeat, o.seatAfter(was))
	}
	return now
}

// seatAfter leaves a seat only for a round that is yet to air: one that is on the air is most
// often the other side of the game that has just been shown.
func (o option) seatAfter(was status.Following) string {
	isCurrent := func(seat string) bool { return was.Match == o.Name && seat == was.Seat }
	staying := slices.ContainsFunc(o.Seats, isCurrent)
	return first(o.Seats, isCurrent, o.Seats[0],
		func(seat string) bool {
			return slices.ContainsFunc(o.Viewers, func(p status.Progress) bool { return p.Seat == seat })
		},
		func(seat string) bool {
			return slices.ContainsFunc(o.Rounds, func(r status.Round) bool {
				return r.Seat == seat && (!staying || isCurrent(seat) || r.State == status.Countdown)
			})
		},
	)
}

// first returns one that passes the earliest test that any does: the current one if it can.
// If none passes any, it is the current one, or else the fallback.
func first[T any](all []T, isCurrent func(T) bool, fallback T, tests ...func(T) bool) T {
	current := slices.IndexFunc(all, isCurrent)
	for _, passes := range tests {
		if current >= 0 && passes(all[current]) {
			break
		} else if i := slices.IndexFunc(all, passes); i >= 0 {
			return all[i]
		}
	}
	if current >= 0 {
		return all[current]
	}
	return fallback
}
