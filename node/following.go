package node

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
