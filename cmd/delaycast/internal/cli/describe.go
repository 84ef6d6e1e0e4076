package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

// DescribeMatch returns a heading, and indented lines on the roster, the rounds and the viewers.
func DescribeMatch(m node.MatchStatus, now time.Time) []string {
	head := fmt.Sprintf("match %s: delay %s, %d watching", m.Name, units.Seconds(m.DelaySeconds), m.Audience)
	if m.CasterDelaySeconds > 0 {
		head += ", casters' delay " + units.Seconds(m.CasterDelaySeconds)
	}
	if m.Closed {
		head += ", closed"
	}
	lines := []string{head}
	if m.Title != "" || m.Score != "" {
		lines = append(lines, "  "+describeBilling(m))
	}
	lines = append(lines, describeRoster(m)...)
	if m.Problem != "" {
		lines = append(lines, "  problem: "+m.Problem)
	}
	if m.MissingUplink > 0 {
		lines = append(lines, "  the audience lacks "+units.Bandwidth(m.MissingUplink)+" of uplink, which "+describeStopgap(m))
	}
	if m.Assets != nil {
		lines = append(lines, "  "+DescribeAssets(m.Assets))
	}
	if len(m.Rounds) == 0 && m.ID == "" { // a spectator's list of a tournament lacks the finished ones
		lines = append(lines, "  no round has begun")
	}
	for _, round := range m.Rounds {
		lines = append(lines, "  "+describeRound(round, now))
		for _, play := range round.Plays {
			lines = append(lines, "    "+describeRoundPlay(play))
			if play.Recording != nil {
				lines = append(lines, "      "+describeRecording(play.Recording))
			}
		}
		if round.Recording != nil && len(round.Plays) == 0 {
			lines = append(lines, "    "+describeRecording(round.Recording))
		}
	}
	for _, p := range m.Viewers {
		lines = append(lines, "  "+describeViewer(p))
	}
	return lines
}

// describeStopgap says who makes up for the uplink that the audience lacks, and what would help.
func describeStopgap(m node.MatchStatus) string {
	if slices.ContainsFunc(m.Roster, func(who node.Member) bool { return who.Kind == node.RelayMember && !who.Left }) {
		return "the host and its relays are making up: another relay would share that"
	}
	return "the host is making up: a relay would take that over"
}

// DescribeTournament returns a heading, and indented lines on its people.
func DescribeTournament(t node.MatchStatus) []string {
	head := fmt.Sprintf("tournament %s: delay %s, %d watching", t.Name, units.Seconds(t.DelaySeconds), t.Audience)
	if t.Closed {
		head += ", closed"
	}
	lines := []string{head}
	if t.Title != "" {
		lines = append(lines, "  "+t.Title)
	}
	if lines = append(lines, describeRoster(t)...); t.Assets != nil {
		lines = append(lines, "  "+DescribeAssets(t.Assets))
	}
	return lines
}

// DescribePairing returns a tournament's match as a spectator's list has it. A round without
// a number is one whose number is kept from the reader.
func DescribePairing(m node.MatchStatus, now time.Time) []string {
	head := "match " + m.Name
	if m.Closed {
		head += ": closed"
	}
	lines := []string{head, "  " + describeBilling(m)}
	if len(m.Seats) > 0 {
		lines = append(lines, "  seats: "+strings.Join(m.Seats, ", "))
	}
	for _, r := range m.Rounds {
		if r.Number == 0 {
			lines = append(lines, "  "+cmp.Or(r.Seat, "a round")+": "+describeState(r, now))
		} else {
			lines = append(lines, "  "+describeRound(r, now))
		}
	}
	return lines
}

func describeBilling(m node.MatchStatus) string {
	if m.BestOf > 0 {
		return fmt.Sprintf("%s (best of %d)", m.Headline, m.BestOf)
	}
	return m.Headline
}

func describeRoster(m node.MatchStatus) []string {
	// The roster is in no order, and a player has none.
	seats := slices.Clone(m.Seats)
	names := map[node.MemberKind][]string{node.SeatMember: seats}
	for _, member := range m.Roster {
		switch {
		case member.Kind == node.SeatMember:
			if i := slices.Index(m.Seats, member.Name); i >= 0 && member.Left {
				seats[i] += " (removed)"
			}
		case member.Left:
		case member.Muted:
			names[member.Kind] = append(names[member.Kind], member.Name+" (muted)")
		default:
			names[member.Kind] = append(names[member.Kind], member.Name)
		}
	}
	var lines []string
	titles := []string{"seats", "casters", "relays", "in chat"}
	for i, kind := range []node.MemberKind{node.SeatMember, node.CasterMember, node.RelayMember, node.ChatMember} {
		if len(names[kind]) > 0 {
			lines = append(lines, "  "+titles[i]+": "+strings.Join(names[kind], ", "))
		}
	}
	if rules := DescribeChatRules(m.Chat); rules != "" {
		lines = append(lines, "  the chat is "+rules)
	}
	return lines
}

// DescribeChatRules returns "" for a chat that has none.
func DescribeChatRules(c *node.ChatStatus) string {
	var rules []string
	if c != nil && c.Closed {
		rules = append(rules, "closed to newcomers")
	}
	if c != nil && c.SlowSeconds > 0 {
		rules = append(rules, "slowed to a line every "+units.Exact(time.Duration(c.SlowSeconds*float64(time.Second)))+" from each member")
	}
	return strings.Join(rules, ", and ")
}

func describeViewer(p node.Progress) string {
	text := fmt.Sprintf("viewer of round %s: %s", RoundName(p), p.Phase)
	if p.Bytes > 0 {
		text += fmt.Sprintf(", at %s of %s released", units.Seconds(math.Floor(p.PositionSeconds)), units.Seconds(math.Floor(p.ReleasedSeconds)))
	}
	if p.Reason != "" {
		text += "; " + p.Reason
	}
	if len(p.Details) > 0 {
		text += "; " + DescribeDetails(p.Details)
	}
	return text
}

// DescribeDetails puts a play's details on one line.
func DescribeDetails(details map[string]string) string {
	var each []string
	for _, key := range slices.Sorted(maps.Keys(details)) {
		each = append(each, key+"="+details[key])
	}
	return strings.Join(each, ", ")
}

func describeRound(r node.Round, now time.Time) string {
	name := fmt.Sprintf("round %d", r.Number)
	if r.Number == 0 {
		name = "not numbered yet"
	}
	if r.Seat != "" {
		name = r.Seat + ", " + name
	}
	return name + ": " + describeState(r, now)
}

func describeState(r node.Round, now time.Time) string {
	state := string(r.State)
	if left := r.Airs.Sub(now).Seconds(); r.State == node.Countdown && left > 0 {
		state = "airs in " + units.Seconds(math.Ceil(left))
	}
	if r.Problem != "" {
		state += ": " + r.Problem
	}
	return state
}

func describeRoundPlay(p node.RoundPlay) string {
	switch {
	case p.Diverged != "":
		return p.Seat + ": diverged " + p.Diverged
	case p.Followed:
		return p.Seat + ": followed"
	}
	return p.Seat + ": in reserve"
}

func describeRecording(r *node.Recording) string {
	stage := "recording"
	switch {
	case r.Confirmed:
		stage = "confirmed"
	case r.Ended:
		stage = "ended, not confirmed"
	}
	if !r.Confirmed && !r.Connected {
		stage += ", player and host out of touch"
	}
	if r.Paused {
		stage += ", paused"
	}
	text := fmt.Sprintf("%s; %s sealed, %d spread, %d released, %d resent", stage, units.Count(r.Sealed, "block"), r.Spread, r.Released, r.Resent)
	if r.Missing != "" {
		text += "; the host lacks " + r.Missing
	}
	switch left := r.RepairSeconds; {
	case left == nil:
	case *left > 0:
		text += "; " + units.Seconds(math.Ceil(*left)) + " before the gap reaches spectators"
	default:
		text += "; the gap has reached spectators"
	}
	return text
}

// DescribeAssets says how far a fetch has come.
func DescribeAssets(s *node.AssetStatus) string {
	text := fmt.Sprintf("assets: %d of %d whole, %s of %s", s.Whole, s.Count, units.Size(uint64(s.Held)), units.Size(uint64(s.Size)))
	if s.Failed > 0 {
		text += fmt.Sprintf(", %d failed", s.Failed)
	}
	return text
}

// RoundName follows the word "round". A same-game round is nobody's.
func RoundName(p node.Progress) string {
	if p.Seat == "" {
		return fmt.Sprint(p.Round)
	}
	return fmt.Sprintf("%d of %s", p.Round, p.Seat)
}

// CountRounds returns how many are under way, and how many of those need repair.
func CountRounds(m node.MatchStatus) (live, troubled int) {
	for _, round := range m.Rounds {
		if round.State == node.Countdown || round.State == node.OnAir {
			live++
			if r := round.Recording; r != nil && (r.Missing != "" || r.RepairSeconds != nil) {
				troubled++
			}
		}
	}
	return live, troubled
}
