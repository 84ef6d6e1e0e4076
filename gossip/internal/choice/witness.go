package choice

import "time"

// witnessTime is how long a neighbour's word for the newest block may bring no higher one.
const witnessTime = 1500 * time.Millisecond

// A Witness is the one neighbour whose word is taken for a play's newest block, once the highest
// claim has led nowhere. Anybody can claim a block that does not exist. The zero value has none.
type Witness[P comparable] struct {
	who P
	// since is when the wait for a block above ours began.
	since time.Time
	ours  uint64
}

// Claim returns the witness's highest block, if there is a witness.
func (w *Witness[P]) Claim(c *Puller[P]) (top uint64, ok bool) {
	if s := c.suppliers[w.who]; s != nil {
		return s.Have.Max(), true
	}
	return 0, false
}

// Judge takes in whether the node is stuck at block ours, on the word that there is block believed.
// If that lasts, it turns to one who says otherwise: an introducer every other time, and else anybody.
func (w *Witness[P]) Judge(c *Puller[P], stuck bool, ours, believed uint64, now time.Time) {
	if !stuck || ours != w.ours || w.since.IsZero() {
		if w.since, w.ours = (time.Time{}), ours; stuck {
			w.since = now
		}
		return
	}
	if now.Sub(w.since) < witnessTime {
		return
	}
	old := c.suppliers[w.who]
	introducer := old == nil || !old.Introducer
	for p, s := range c.suppliers { // in random order
		if top := s.Have.Max(); top > ours && top != believed {
			if w.who, w.since = p, now; s.Introducer == introducer {
				return
			}
		}
	}
}
