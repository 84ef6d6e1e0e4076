package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/node/web"
)

func (a *app) statusCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what the running nodes are doing",
		Long: `Status asks every host, relay, record and watch command that runs on a state folder what it
is doing. It exits with status 4 if none answers.`,
		Example: `  delaycast status
  delaycast status --dir /srv/cup --json`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.status(cmd.Context(), dir) },
	}
	addDirFlag(cmd, &dir)
	return cmd
}

func (a *app) status(ctx context.Context, dir string) error {
	dir, err := stateDir(dir)
	if err != nil {
		return err
	}
	processes, err := web.Running(ctx, dir)
	if err != nil {
		return fmt.Errorf("cannot look in %s: %w; name the folder of a node that you run (--dir)", dir, cause(err))
	}
	if len(processes) == 0 {
		return failure(exitUnreachable, "no node is running on %s: start one, or name its folder (--dir)", dir)
	}
	var lines []string
	answered := false
	for _, p := range processes {
		lines = append(append(lines, ""), describeProcess(p, time.Now())...)
		answered = answered || p.Status != nil
	}
	if err := a.console.Result(map[string]any{"dir": dir, "nodes": processes}, lines[1:]...); err != nil || answered {
		return err
	}
	return failure(exitUnreachable, "no node on %s answered: try again", dir)
}

func describeProcess(p web.Process, now time.Time) []string {
	if p.Status == nil {
		return []string{fmt.Sprintf("process %d: %s", p.PID, p.Problem)}
	}
	t := p.Status.Traffic
	lines := []string{
		fmt.Sprintf("%s, process %d, up for %s", p.Status.Role, p.PID, units.Duration(max(0, now.Sub(p.Started)).Round(time.Second))),
		"  at " + strings.Join(p.Status.Addrs, ", "),
		"  " + units.Count(t.Neighbours, "neighbour"),
	}
	if p.URL != "" {
		lines = append(lines, "  page: "+p.URL)
	}
	if p.PublicURL != "" {
		lines = append(lines, "  public page: "+p.PublicURL)
	}
	// A spectator withholds these figures, which would be a preview.
	if t.BlocksReceived+t.BlocksSent > 0 {
		lines = append(lines, fmt.Sprintf("  received %s in %s, sent %s in %s",
			units.Size(t.BytesReceived), units.Count(t.BlocksReceived, "block"), units.Size(t.BytesSent), units.Count(t.BlocksSent, "block")))
	}
	if forged := t.ForgedBlocks + t.ForgedKeys; forged+t.ReplayedBlocks+t.Oversized+t.Malformed+t.Floods+t.Refused > 0 {
		lines = append(lines, fmt.Sprintf("  dropped: %d forged, %d replayed, %d oversized, %d malformed, %d floods, %d refused",
			forged, t.ReplayedBlocks, t.Oversized, t.Malformed, t.Floods, t.Refused))
	}
	const shownOffences = 3
	for _, o := range t.Offences[max(0, len(t.Offences)-shownOffences):] {
		lines = append(lines, fmt.Sprintf("    %s, from %s: %s", o.Time.Local().Format(time.TimeOnly), o.Peer, o.Reason))
	}
	for _, match := range p.Status.Matches {
		for _, line := range describeMatch(match, now) {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

func describeMatch(m node.MatchStatus, now time.Time) []string {
	head := fmt.Sprintf("match %s: delay %s, %d watching", m.Name, units.Seconds(m.DelaySeconds), m.Audience)
	if m.CasterDelaySeconds > 0 {
		head += ", casters' delay " + units.Seconds(m.CasterDelaySeconds)
	}
	if m.Closed {
		head += ", closed"
	}
	lines := append([]string{head}, describeRoster(m)...)
	if m.Problem != "" {
		lines = append(lines, "  problem: "+m.Problem)
	}
	if m.Assets != nil {
		lines = append(lines, "  "+describeAssets(m.Assets))
	}
	if len(m.Rounds) == 0 {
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
	return lines
}

func describeViewer(p node.Progress) string {
	text := fmt.Sprintf("viewer of round %s: %s", roundName(p), p.Phase)
	if p.Bytes > 0 {
		text += fmt.Sprintf(", at %s of %s released", units.Seconds(math.Floor(p.PositionSeconds)), units.Seconds(math.Floor(p.ReleasedSeconds)))
	}
	if p.Reason != "" {
		text += "; " + p.Reason
	}
	return text
}

func describeRound(r node.Round, now time.Time) string {
	name := fmt.Sprintf("round %d", r.Number)
	if r.Number == 0 {
		name = "not numbered yet"
	}
	state := string(r.State)
	if left := r.Airs.Sub(now).Seconds(); r.State == node.Countdown && left > 0 {
		state = "airs in " + units.Seconds(math.Ceil(left))
	}
	if r.Problem != "" {
		state += ": " + r.Problem
	}
	if r.Seat != "" {
		name = r.Seat + ", " + name
	}
	return name + ": " + state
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
