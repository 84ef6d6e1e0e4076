package view

import (
	"sort"
	"time"
)

// This file lets a spectator with a delay of its own see a play as it was that long ago: with
// each key, stall and held pause in its place.

// lagTick is how often such a spectator looks whether the next moment has come.
const lagTick = 50 * time.Millisecond

// A moment is a [playState] from the uptime at on.
type moment struct {
	at               time.Duration
	link             uint64
	released, origin time.Duration
}

// A history has a moment for each key, oldest first. One that has been handed out never changes.
type history []moment

// with adds a moment if it is news, and forgets those that were over by the uptime then.
func (h history) with(m moment, then, interval time.Duration) history {
	switch {
	case len(h) == 0:
	case h[len(h)-1].link == m.link && h[len(h)-1].origin == m.origin:
		return h
	case h[0].at > then && m.origin < h[0].origin-interval:
		h = nil // a newcomer's first keys were old ones
	}
	h = append(h, m)
	return h[h.index(then):]
}

// index returns the moment of the uptime then, or the first.
func (h history) index(then time.Duration) int {
	return max(sort.Search(len(h), func(i int) bool { return h[i].at > then })-1, 0)
}

// shown returns the state with the keys and the pace that the spectator has come to.
func (s playState) shown(m *Match) playState {
	if m.Behind == 0 || s.old {
		return s
	}
	now := m.Uptime()
	if len(s.past) == 0 {
		s.link, s.released, s.movedAt = 0, 0, now
		return s
	}
	was := s.past[s.past.index(now-m.Behind)]
	s.link, s.released, s.movedAt, s.origin = was.link, was.released, min(was.at+m.Behind, now), was.origin+m.Behind
	// Of the time before we came, only the pace is known.
	if reached := now - s.origin + m.Terms.Interval + playoutBuffer; was.at+m.Behind > now && reached < s.released {
		if s.released = max(reached, 0); reached < min(m.Terms.Interval, was.released) {
			s.link = 0
		}
	}
	return s
}
