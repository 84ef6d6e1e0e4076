package player

import (
	"slices"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// Status returns what the player is doing.
func (p *Player) Status() status.Node {
	t := p.ticket
	own, all := p.matchStatus(t.Terms, p.net), status.Node{Role: "player", Addrs: p.node.Addrs(), Matches: []status.Match{}, Traffic: p.node.Stats()}
	next, problem := p.attendance.outlook()
	if !t.Terms.IsTournament() {
		problem = p.net.Contact()
	}
	putOff := false
	for _, r := range p.recorders() {
		match := &own
		if at := r.delivery.place.Load(); at != nil && at.terms.InTournament() {
			i := slices.IndexFunc(all.Matches, func(m status.Match) bool { return m.Name == at.terms.Name })
			if i < 0 {
				i, all.Matches = len(all.Matches), append(all.Matches, p.matchStatus(at.terms, at.net))
			}
			match = &all.Matches[i]
		}
		if match.Rounds = append(match.Rounds, r.status()); !r.delivery.settled() {
			// A play that has its line must not hide one that waits.
			if err := r.delivery.lineError(); err != nil || !putOff {
				problem, putOff = err, isPutOff(err)
			}
		}
	}
	if own.Owed = p.pending.count(); putOff {
		own.Problem = "the host does not take a play yet: " + problem.Error()
	} else if problem != nil {
		own.Problem = status.HostProblem(problem)
	}
	if t.Terms.IsTournament() {
		own.Next, own.Closed = next.match.Name, next.closed
		all.Tournaments = []status.Match{own}
	} else {
		all.Matches = []status.Match{own}
	}
	return all
}

func (p *Player) matchStatus(t ticket.Terms, net *gossip.Match) status.Match {
	return status.Match{
		Name: t.Name, DelaySeconds: t.Delay.Seconds(), Seats: []string{p.ticket.Seat}, Audience: net.Audience(), Rounds: []status.Round{}, Tournament: t.Settings().Tournament,
	}
}
