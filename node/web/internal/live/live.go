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

// Rounds returns those that are under way or incomplete, and each seat's last.
func Rounds(all []node.Round) []node.Round {
	rounds, seen := []node.Round{}, map[string]bool{}
	for _, r := range slices.Backward(all) {
		last := !seen[r.Seat]
		seen[r.Seat] = true
		for _, play := range r.Plays {
			last = last || !seen[play.Seat]
			seen[play.Seat] = true
		}
		if last || UnderWay(r) || r.State == node.Incomplete {
			rounds = append(rounds, r)
		}
	}
	slices.Reverse(rounds)
	return rounds
}

// Caption returns what an overlay needs of the match and the seat that are followed. It lists the
// fields one by one, since its secret is pasted into other programs.
func Caption(s node.Status) node.Status {
	trim := func(m node.MatchStatus) node.MatchStatus {
		return node.MatchStatus{
			Name: m.Name, DelaySeconds: m.DelaySeconds, Closed: m.Closed, Audience: m.Audience, Viewers: slices.Clone(m.Viewers), Rounds: Rounds(m.Rounds),
			Tournament: m.Tournament, Title: m.Title, Score: m.Score, Headline: m.Headline,
		}
	}
	caption, now := node.Status{Role: s.Role, Matches: []node.MatchStatus{}, Following: s.Following}, s.Following
	for _, t := range s.Tournaments {
		caption.Tournaments = append(caption.Tournaments, trim(t))
	}
	for _, m := range s.Matches {
		if now == nil {
			caption.Matches = append(caption.Matches, trim(m))
		} else if m.Name == now.Match {
			m = trim(m)
			m.Viewers = slices.DeleteFunc(m.Viewers, func(p node.Progress) bool { return p.Seat != now.Seat })
			m.Rounds = slices.DeleteFunc(m.Rounds, func(r node.Round) bool { return r.Seat != now.Seat })
			caption.Matches = append(caption.Matches, m)
		}
	}
	return caption
}

// An Airing is a round as the public page has it.
type Airing struct {
	node.Round
	// AiredSeconds is how much spectators can have seen of one that is on the air, and
	// Stalled says that they are waiting for more.
	AiredSeconds *float64 `json:"aired_seconds,omitempty"`
	Stalled      bool     `json:"stalled,omitempty"`
}

// Airings puts the public's rounds in order of time. Of the host's, it takes only what spectators have felt.
func Airings(public, hosts []node.Round) []Airing {
	airings := []Airing{}
	for _, r := range public {
		airing := Airing{Round: r}
		if r.State == node.OnAir {
			if i := slices.IndexFunc(hosts, func(own node.Round) bool { return own.Seat == r.Seat && own.Number == r.Number }); i >= 0 {
				airing.measure(hosts[i])
			}
		}
		airings = append(airings, airing)
	}
	slices.SortStableFunc(airings, func(a, b Airing) int { return a.Airs.Compare(b.Airs) })
	return airings
}

func (a *Airing) measure(own node.Round) {
	r := own.Recording
	if r == nil {
		return
	}
	aired, gapAirs := r.AiredSeconds, r.RepairSeconds != nil && *r.RepairSeconds < 0
	for _, play := range own.Plays { // which of them is followed is known before it airs
		if play.Recording != nil && !gapAirs {
			aired = max(aired, play.Recording.AiredSeconds)
		}
	}
	a.AiredSeconds, a.Stalled = &aired, gapAirs || r.Paused
}
