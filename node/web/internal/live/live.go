package live

import (
	"iter"
	"slices"

	"github.com/delaycast/delaycast/node"
)

// UnderWay reports whether a round is on the air, or about to be.
func UnderWay(r node.Round) bool { return r.State == node.Countdown || r.State == node.OnAir }

// Idle reports whether a match is closed, off the air and unwatched, so that it has no
// traffic or diagnostics to show.
func Idle(m node.MatchStatus) bool {
	return m.Closed && m.Audience == 0 && !slices.ContainsFunc(m.Rounds, UnderWay)
}

// Matches pairs a host's matches with their parts of its status. It leaves out any that was
// made or deleted since that was taken.
func Matches(host *node.Host, status node.Status) iter.Seq2[*node.Match, node.MatchStatus] {
	return func(yield func(*node.Match, node.MatchStatus) bool) {
		byName := make(map[string]*node.Match, len(status.Matches))
		for _, m := range host.Matches() {
			byName[m.Name()] = m
		}
		for _, s := range status.Matches {
			if m := byName[s.Name]; m != nil && !yield(m, s) {
				return
			}
		}
	}
}

// Rounds returns those that are under way, and each seat's last.
func Rounds(all []node.Round) []node.Round {
	rounds, seen := []node.Round{}, map[string]bool{}
	for _, r := range slices.Backward(all) {
		last := !seen[r.Seat]
		seen[r.Seat] = true
		for _, play := range r.Plays {
			last = last || !seen[play.Seat]
			seen[play.Seat] = true
		}
		if last || UnderWay(r) {
			rounds = append(rounds, r)
		}
	}
	slices.Reverse(rounds)
	return rounds
}
