package host

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/archive"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file is what a host does when it finds that it was restored from an older backup.
// It learns of the rounds that it has forgotten from a peer's log, a player's grants or
// its own archives, so that their numbers go on meaning those games. The callers hold m.mu.

const (
	// returnTime is how long spectators need to find a host that has restarted.
	returnTime = 12 * time.Second
	// rivalRest is the least time between two take-ups of a running copy's log, which
	// would otherwise answer each with one of its own.
	rivalRest = time.Minute
)

func (m *Match) settled() bool { return m.host.cfg.Machine.Uptime() >= m.settledAt }

func (m *Match) sayRestored() {
	if m.restored {
		return
	}
	m.restored = true
	m.events.skipAhead(m.host.cfg.Machine.Now())
	const text = "The host's folder is older than what it had told others, as after a restore. It has taken up what they hold. " +
		"Reissue any seat that was added or reissued since the backup."
	m.logger.Warn(text)
	m.happened("restored", "", 0, text)
}

// takeUpBranch goes on from what a peer holds of the log, if that is more than the host has.
func (m *Match) takeUpBranch() error {
	branch, now := m.net.Log().Branch(), m.host.cfg.Machine.Uptime()
	switch {
	case branch == nil:
		return nil
	case branch.Rival:
		if m.host.metTwin(""); now < m.rivalAt {
			return nil
		}
		m.rivalAt = now + rivalRest
	default:
		m.sayRestored()
	}
	return m.takeUp(branch, branch.Facts)
}

// takeUpArchives lists the rounds whose archives are newer than the state, as when a
// backup has been copied over the folder.
func (m *Match) takeUpArchives() error {
	known := map[string]bool{}
	for _, r := range m.plays {
		known[roundFile(r.seat, r.number)], known[roundFile(ticket.GameFile, r.number)] = true, m.terms.SameGame
	}
	var facts []gossip.Fact
	entries, _ := os.ReadDir(filepath.Join(m.dir, archiveFolder)) // there may be none yet
	for _, e := range entries {
		stem, ok := strings.CutSuffix(e.Name(), archiveExtension)
		if ok && !known[stem] && !known[strings.TrimSuffix(stem, filepath.Ext(stem))] && !strings.HasPrefix(stem, ".") && !strings.Contains(stem, asideMark) {
			facts = append(facts, m.factsOfArchive(filepath.Join(m.dir, archiveFolder, e.Name()))...)
		}
	}
	facts = slices.DeleteFunc(facts, func(f gossip.Fact) bool { // a copy under another name says nothing new
		var round pb.RoundFact
		return proto.Unmarshal(f.Value, &round) != nil || len(m.playsAt(m.terms.Channel(round.Seat), round.Number)) > 0
	})
	if len(facts) == 0 {
		return nil
	}
	m.sayRestored()
	return m.takeUp(nil, facts)
}

// factsOfArchive returns what the log said of an archive's round, if it is one of this match.
func (m *Match) factsOfArchive(path string) (facts []gossip.Fact) {
	a, err := archive.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = a.Close() }() // it was only read
	if !a.File.Host.Equal(m.host.Public()) || a.Terms.ID != m.terms.ID || m.terms.SameGame && a.Manifest.Game == nil {
		return nil
	}
	end := &pb.RoundEnd{}
	_, _, err = a.Write(io.Discard, nil)
	if gap, ok := errors.AsType[*programme.Shortfall](err); ok {
		end.Problem = gap.Problem
	}
	add := func(fact *pb.RoundFact) {
		f := programme.RoundFact(fact)
		f.Received = m.host.cfg.Machine.Now()
		facts = append(facts, f)
	}
	for _, p := range a.File.Plays {
		fact := &pb.RoundFact{
			Seat: p.Play.Seat, Number: a.Manifest.Round, Opening: p.Play.Bytes(), AirsUnixMs: p.Play.Started.Add(m.terms.Delay).UnixMilli(),
			End: &pb.RoundEnd{Held: p.Have.Pack(), Problem: end.Problem},
		}
		if m.terms.SameGame {
			fact.Play = p.Play.ID[:]
		}
		add(fact)
	}
	if game := proto.CloneOf(a.Manifest.Game); game != nil {
		game.End = end
		add(game)
	}
	return facts
}

// takeUp adds to the log what facts say and it does not. A round that has been given the
// number of one of theirs moves to a new number: whoever has theirs would skip it.
func (m *Match) takeUp(branch *gossip.Branch, facts []gossip.Fact) error {
	theirs := programme.Read(facts)
	rounds, _ := theirs.Listings(0)
	rounds = slices.DeleteFunc(rounds, func(l programme.Listing) bool { return len(l.Play) > 0 })
	news := m.newerFacts(facts)
	moves := map[*hostPlay]uint32{}
	next := map[string]uint32{}
	for _, l := range rounds {
		next[l.Seat] = max(next[l.Seat], l.Number, m.highest(l.Seat))
	}
	for _, l := range rounds {
		plays := []programme.Listing{l}
		if m.terms.SameGame {
			plays = theirs.PlaysOf(int(l.Number))
		}
		taken, displaced := m.takeUpRound(l, plays)
		for _, r := range displaced {
			if moves[r] = next[l.Seat] + 1; r.fact != nil {
				news = append(news, gossip.Fact{Key: programme.RoundFact(r.fact).Key})
			}
		}
		if len(displaced) > 0 {
			next[l.Seat]++
			news = append(news, gossip.Fact{Key: programme.RoundFact(l.RoundFact).Key})
		}
		for _, l := range taken {
			f := programme.RoundFact(l.RoundFact)
			f.Received = l.Listed
			news = append(news, f)
		}
	}
	m.takeUpSeats(theirs)
	archives := map[*hostPlay][]string{}
	for r := range moves {
		archives[r] = m.archivesOf(r)
	}
	swapNumbers(moves)
	if err := m.publishAbove(branch, news); err != nil {
		swapNumbers(moves)
		return err
	}
	for r, was := range moves {
		m.moved(r, was)
		m.clearArchives(r, archives[r])
	}
	m.adoptListed()
	for _, r := range m.plays {
		if r.copy == nil || r.fact == nil {
			continue
		}
		if l, ok := theirs.Refresh(programme.Listing{RoundFact: r.fact}); ok {
			r.copy.aired(l.End)
		}
	}
	if branch == nil { // the host is starting, and has no addresses yet
		return nil
	}
	return m.writeTickets()
}

func swapNumbers(moves map[*hostPlay]uint32) {
	for r, number := range moves {
		moves[r], r.number = r.number, number
	}
}

// takeUpRound returns what is to be listed of a round and its plays, and the host's own
// plays that stand in its way.
func (m *Match) takeUpRound(round programme.Listing, plays []programme.Listing) (taken []programme.Listing, displaced []*hostPlay) {
	if len(round.Opening)+len(round.Legs) == 0 || round.Number == 0 || round.Number > ticket.MaxPlays {
		return nil, nil
	}
	ours, same, elsewhere, overtaken := m.playsAt(round.Seat, round.Number), false, false, false
	for _, l := range plays {
		play, err := blocks.ParsePlay(l.Opening)
		if err != nil {
			continue
		}
		r := m.playOf(play.ID)
		switch {
		case r != nil && r.number != 0 && r.number != round.Number:
			elsewhere = true
		case r == nil || len(r.fact.GetOpening()) == 0:
			taken = append(taken, l)
		case r.endedBeyond(l.End): // the backup is from the middle of the round
			taken, overtaken, r.takenUp = append(taken, l), true, true
		}
		same = same || slices.Contains(ours, r)
	}
	if !same {
		displaced = ours
	}
	if elsewhere && !same { // it has been sent again, and is not to air a third time
		return nil, displaced
	}
	if m.terms.SameGame {
		own, _ := m.programme.Find("", int(round.Number))
		if !same || len(own.GetLegs()) == 0 {
			taken = append(taken, round)
		} else if overtaken && round.End != nil && round.Final.GetWhole() && !own.Final.GetWhole() {
			taken = append(taken, round)
			_ = m.game(round.Number).rest() // it is not needed again
			m.cast.games[round.Number-1].forget()
		} else if own.End == nil && len(own.Legs) < len(round.Legs) { // viewers have taken those
			own.RoundFact = proto.CloneOf(own.RoundFact)
			own.Legs, own.Diverged, own.Final = round.Legs, round.Diverged, nil
			taken = append(taken, own)
			_ = m.game(round.Number).rest() // its spool is overwritten when it is next needed
		}
	}
	return taken, displaced
}

// endedBeyond reports whether a play has ended whole, with blocks that the host never had.
func (r *hostPlay) endedBeyond(end *pb.RoundEnd) bool {
	had := programme.Aired(r.fact.End)
	if r.copy != nil {
		had = had.Union(r.copy.Store.Have())
	}
	return end != nil && cmp.Or(end.BeforeLoss, end).Problem == "" && !programme.Aired(end).Minus(had).Empty()
}

// forget drops what has been judged of a game, so that the log alone speaks for it.
func (g *game) forget() {
	_ = g.rest() // its spool is overwritten when it is next needed
	g.fact, g.archived = nil, ""
}

// clearArchives moves aside those of some paths that hold a play, whose number they name no more.
func (m *Match) clearArchives(r *hostPlay, paths []string) {
	for _, path := range paths {
		a, err := archive.Open(path)
		if err != nil {
			continue
		}
		holds := slices.ContainsFunc(a.File.Plays, func(p *blocks.ArchivedPlay) bool { return p.Play.ID == r.id })
		if err = a.Close(); err == nil && holds {
			_, err = moveAside(path, strings.TrimSuffix(path, archiveExtension), archiveExtension)
		}
		if err != nil {
			m.logger.Warn("An archive keeps the name of a round that is another game's.", "archive", path, "error", err)
		}
	}
}

// moved starts a play's listing again, after it has lost the number was.
func (m *Match) moved(r *hostPlay, was uint32) {
	r.fact, r.cast = nil, nil
	if m.terms.SameGame {
		m.game(r.number)
		m.games[was-1].forget()
		m.cast.games[was-1].forget()
	}
	m.logger.Warn("A round's number had been given to another game before the restore, so it has a new one.", "seat", r.seat, "round", r.number, "was", was)
	m.happened("renumbered", r.seat, r.number, "The play of %s that was round %d is now round %d.", r.seat, was, r.number)
}

// newerFacts returns those that are of no round, and later than the log's word on their keys.
func (m *Match) newerFacts(facts []gossip.Fact) []gossip.Fact {
	ours, _ := m.net.Log().Facts()
	return slices.DeleteFunc(slices.Clone(facts), func(f gossip.Fact) bool {
		i, found := slices.BinarySearchFunc(ours, f.Key, func(own gossip.Fact, key string) int { return cmp.Compare(own.Key, key) })
		return f.Key == programme.MatchKey || f.Key == assets.Key || programme.IsListing(f.Key) ||
			found && (bytes.Equal(ours[i].Value, f.Value) || !f.Received.After(ours[i].Received))
	})
}

// takeUpSeats follows what a branch says of the seats and of the closing. The keys of seats
// that it has and the host lacks are lost, so those get new ones.
func (m *Match) takeUpSeats(theirs *programme.Programme) {
	seats := slices.Clone(m.allSeats())
	for _, who := range theirs.Members() {
		kind := status.MemberKind(who.Kind)
		if own, listed := m.programme.Member(kind, who.Name); kind != status.SeatMember && kind != status.CasterMember || listed && !who.Listed.After(own.Listed) {
			continue
		}
		i := slices.IndexFunc(seats, func(s *pb.Seat) bool { return s.Name == who.Name && seatKind(s) == kind })
		if i < 0 {
			seats = append(seats, &pb.Seat{Name: who.Name, Key: ticket.NewSecret(), Caster: kind == status.CasterMember, Added: true, Removed: who.Left})
		} else if seats[i].Removed != who.Left {
			seats[i] = proto.CloneOf(seats[i])
			seats[i].Key, seats[i].Removed = ticket.NewSecret(), who.Left
		}
	}
	m.seats.Store(&seats)
	for _, channel := range m.channels() {
		m.net.Swarm(channel)
	}
	for _, r := range m.plays {
		m.checkTicket(r)
	}
	if theirs.Match().Closed && !theirs.Match().Deleted && m.closedAt.IsZero() {
		m.closedAt = m.host.cfg.Machine.Now()
		m.beginClosing()
	}
}

// listLost lists the rounds of which the host knows no more than that their numbers are
// used, so that nobody waits for them. Their players may still send them.
func (m *Match) listLost() error {
	if !m.settled() {
		return nil
	}
	highest, copied := map[string]uint32{}, map[roundKey]bool{}
	for _, r := range m.plays {
		channel := m.terms.Channel(r.seat)
		if highest[channel] = max(highest[channel], r.number); r.copy != nil {
			copied[roundKey{channel, int(r.number)}] = true
		}
	}
	var facts []gossip.Fact
	for channel, top := range highest {
		for number := 1; number <= int(top); number++ {
			if l, ok := m.programme.Find(channel, number); ok && l.End == nil || !ok && copied[roundKey{channel, number}] {
				break // that there is a next round is still news
			} else if !ok {
				facts = append(facts, programme.RoundFact(&pb.RoundFact{Seat: channel, Number: uint32(number), End: programme.LostEnd()}))
			}
		}
	}
	if len(facts) == 0 {
		return nil
	}
	if err := m.publish(facts...); err != nil {
		return err
	}
	m.adoptListed()
	return nil
}
