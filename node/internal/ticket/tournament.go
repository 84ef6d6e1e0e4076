package ticket

import (
	"cmp"

	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// A tournament is a match without rounds, whose log lists other matches. Those share its secret
// and its seats' keys, so a play can be sealed before its match is known.

// tournamentMark starts the kind in a tournament's ticket, which an older delaycast then refuses.
const tournamentMark = "tournament"

// IsTournament reports whether the terms are a tournament's own.
func (t Terms) IsTournament() bool { return t.Tournament != "" && t.TournamentID == t.ID }

// InTournament reports whether they are those of a tournament's match.
func (t Terms) InTournament() bool { return t.Tournament != "" && t.TournamentID != t.ID }

// Scope returns the id that a play's opening names: the tournament's, if there is one.
func (t Terms) Scope() [16]byte { return cmp.Or(t.TournamentID, t.ID) }

// Noun returns "tournament" or "match".
func (t Terms) Noun() string {
	if t.IsTournament() {
		return "tournament"
	}
	return "match"
}

// Admission returns the key that lets a node talk to the match's peers.
func (t Terms) Admission(secret keys.Secret) [32]byte {
	if t.InTournament() {
		return keys.MatchAdmission(secret.Admission(), t.ID)
	}
	return secret.Admission()
}

// Takes reports whether a play that was recorded under other terms can air under these.
func (t Terms) Takes(recorded Terms) bool {
	return t.Interval == recorded.Interval && t.SameGame == recorded.SameGame && (recorded.HoldPauses || !t.HoldPauses)
}

// NewTournament fills in the defaults for a new tournament, which may have no players yet.
func NewTournament(name string, s Settings) (Terms, error) {
	t, err := newTerms(name, s)
	t.TournamentID, t.Tournament = t.ID, name
	return t, err
}

// NewMatch returns the terms of a tournament's new match. What s leaves out is as the tournament has it.
func (t Terms) NewMatch(name string, s Settings) (Terms, error) {
	if s.Game != "" && s.Game != t.Game {
		return Terms{}, fault.Invalid("the tournament %q is of the game %s, for which its players have started their recorders: make a match of %s by itself", t.Name, t.Game, s.Game)
	}
	s.Game, s.Delay, s.Interval, s.Grace = t.Game, cmp.Or(s.Delay, t.Delay), cmp.Or(s.Interval, t.Interval), cmp.Or(s.Grace, t.Grace)
	if t.Lead != defaultLead(t.Delay) {
		s.Lead = cmp.Or(s.Lead, min(t.Lead, s.Delay/2))
	}
	s.CasterDelay = cmp.Or(s.CasterDelay, min(t.setCasterDelay, s.Delay))
	s.SameGame, s.Shield, s.Direct = s.SameGame || t.SameGame, s.Shield || t.Shield, s.Direct || t.Direct
	s.CountPauses = s.CountPauses || !s.HoldPauses && !t.HoldPauses
	match, err := NewTerms(name, s)
	match.TournamentID, match.Tournament = t.ID, t.Name
	return match, err
}

// For returns what a tournament's ticket gives its holder in one of its matches.
func (t Ticket) For(match Terms) Ticket {
	whole := t
	whole.Match = match.Name
	t.Terms, t.Admission, t.Match, t.whole = match, keys.MatchAdmission(t.Admission, match.ID), "", &whole
	return t
}

// Whole undoes [Ticket.For]: it returns the tournament's ticket, pointing at that match.
func (t Ticket) Whole() Ticket {
	if t.whole != nil {
		return *t.whole
	}
	return t
}

// MatchOf decodes terms that the host has sent, if they are those of one of the tournament's matches.
func (t Terms) MatchOf(encoded *pb.Terms) (Terms, bool) {
	match, err := DecodeTerms(encoded)
	return match, err == nil && match.InTournament() && match.TournamentID == t.ID
}
