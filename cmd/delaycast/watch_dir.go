package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/units"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

const (
	// maxOldRounds that are off the air are fetched at once, in the whole match.
	maxOldRounds = 4
	// maxSeatRounds of one seat are written at once, however many its player opens.
	maxSeatRounds = 16
)

// A mirror writes every round of a match into a folder.
type mirror struct {
	app       *app
	spectator *node.Spectator
	ticket    node.Ticket
	flags     *watchFlags
	bridge    games.Bridge
	folder    *output.Folder

	rounds  map[roundKey]*mirrored
	ended   chan *mirrored
	running int
	old     int            // how many of those running were off the air when they started
	bySeat  map[string]int // of those running
	deleted bool
}

type roundKey struct {
	seat   string
	number int
}

type mirrored struct {
	roundKey
	viewer *node.Viewer // nil unless it is running
	listed node.RoundState
	err    error
}

func (m *mirrored) isOld() bool { return m.listed == node.Whole || m.listed == node.Incomplete }

func (a *app) watchAll(ctx context.Context, m *mirror) error {
	if seat := m.flags.pick.Seat; seat != "" {
		viewer, err := m.spectator.Watch(ctx, m.flags.pick)
		if err != nil {
			return withFlag(err, "--player")
		}
		m.flags.pick.Seat = viewer.Progress().Seat // as the host spells it
		_ = viewer.Close()                         // it cannot fail
	}
	m.app, m.rounds, m.bySeat, m.ended = a, map[roundKey]*mirrored{}, map[string]int{}, make(chan *mirrored)
	assets := a.fetchAssets(ctx, m.spectator, m.flags)
	defer assets.stop()
	if err := m.run(ctx, assets); err != nil {
		return err
	}
	whole, incomplete, unfinished := m.count()
	switch {
	case unfinished > 0:
		return fmt.Errorf("interrupted with %s under way: the same command goes on from there", units.Count(unfinished, "round"))
	case ctx.Err() == nil && m.deleted:
		a.console.Event("deleted", map[string]int{"whole": whole, "incomplete": incomplete},
			"The match was deleted: %s whole in %s.", units.Count(whole, "round"), m.flags.outDir)
		if incomplete > 0 {
			return failure(exitIncomplete, "the match was deleted before %s could be written whole: ask its organiser for a copy", units.Count(incomplete, "round"))
		}
		return nil // its assets have gone with it
	case ctx.Err() == nil:
		a.console.Event("closed", map[string]int{"whole": whole, "incomplete": incomplete},
			"The match is closed: %s whole in %s.", units.Count(whole, "round"), m.flags.outDir)
	}
	var err error
	if incomplete > 0 {
		err = failure(exitIncomplete, "%s could not be written whole, as told above: the same command tries again", units.Count(incomplete, "round"))
	}
	return cmp.Or(err, a.awaitAssets(ctx, assets))
}

// run returns when the match is closed and all of it is written, or when ctx ends.
func (m *mirror) run(ctx context.Context, assets *assetFetch) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		for cancel(); m.running > 0; {
			_ = m.retire(<-m.ended) // it was cancelled
		}
		m.app.console.Progress("", nil)
	}()
	ticker := time.NewTicker(progressTick)
	defer ticker.Stop()
	for err == nil && ctx.Err() == nil {
		match := m.spectator.Status().Matches[0]
		if m.startDue(ctx, match); match.Closed && m.running == 0 {
			m.deleted = match.Deleted
			return nil
		}
		select {
		case round := <-m.ended:
			err = m.retire(round)
		case <-ticker.C:
			m.show(match, assets.progress())
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// startDue starts on the listed rounds, and on each seat's next: that is listed only
// when it airs, which would be too late to have its first blocks in hand.
func (m *mirror) startDue(ctx context.Context, match node.MatchStatus) {
	rounds, last := match.Rounds, map[string]int{}
	for _, r := range rounds {
		last[r.Seat] = max(last[r.Seat], r.Number)
	}
	if m.ticket.SameGame() {
		match.Seats = []string{""}
	}
	for _, seat := range match.Seats {
		rounds = append(rounds, node.Round{Seat: seat, Number: last[seat] + 1})
	}
	for _, r := range rounds {
		key := roundKey{r.Seat, r.Number}
		round, before := &mirrored{roundKey: key, listed: r.State}, m.rounds[key]
		// A player that comes back makes an incomplete round whole.
		again := before != nil && before.viewer == nil && before.err != nil &&
			(r.State == node.Whole && before.listed != node.Whole || r.State != "" && before.err == errNoRound)
		switch {
		case before != nil && !again, m.flags.pick.Seat != "" && r.Seat != m.flags.pick.Seat:
		case round.isOld() && m.old >= maxOldRounds, m.bySeat[r.Seat] >= maxSeatRounds:
		case m.folder.Has(r.Seat, r.Number):
			m.rounds[key] = round
		default:
			m.start(ctx, round)
		}
	}
}

func (m *mirror) start(ctx context.Context, round *mirrored) {
	viewer, err := m.spectator.Watch(ctx, node.Pick{Seat: round.seat, Round: round.number})
	m.rounds[round.roundKey], round.viewer, round.err = round, viewer, err
	if err != nil {
		if round.listed == "" {
			round.err = errNoRound
		} else {
			m.flags.Logger.Warn("A round cannot be watched.", "seat", round.seat, "round", round.number, "reason", err)
		}
		return
	}
	m.tally(round, 1)
	go func() {
		round.err = m.write(round, viewer)
		_ = viewer.Close() // it cannot fail
		m.ended <- round
	}()
}

func (m *mirror) write(round *mirrored, viewer *node.Viewer) error {
	p := viewer.Progress()
	if err := m.folder.Prepare(p.File); err != nil {
		return err
	}
	out := m.folder.Round(p.Seat, p.Round, func() string { return withExtension(viewer.Progress().File, m.ticket.Game()) }, output.Events{
		Placed: func(path string) {
			m.app.console.Event("round", map[string]any{"seat": p.Seat, "round": p.Round, "path": path}, "Round %s is being written to %s.", roundName(p), path)
		},
		SetAside: m.app.tellSetAside,
	})
	_, err := writeRound(out, m.bridge, viewer, false)
	err = out.Finish(err)
	p = viewer.Progress()
	switch p.File = cmp.Or(out.File(), p.File); {
	case err == nil:
		m.app.console.Event("done", p, "Round %s is whole: %s written to %s.", roundName(p), units.Size(out.Written()), out)
	case round.listed == "" && out.File() == "" && (errors.Is(err, node.ErrIncomplete) || errors.Is(err, node.ErrInvalid) || errors.Is(err, context.Canceled)):
		return errNoRound // if it is listed after all, it is tried again
	case errors.Is(err, node.ErrIncomplete):
		m.app.console.Event("incomplete", p, "The file holds what there is: %s.", err)
	}
	return err
}

// withExtension names a file that its player did not, or that a bridge writes.
func withExtension(file, game string) string {
	extension := map[string]string{"spring": ".sdfz", "faf": ".scfareplay"}[game]
	if extension == "" && path.Ext(file) == "" {
		extension = ".replay"
	}
	return strings.TrimSuffix(file, extension) + extension
}

func (m *mirror) tally(round *mirrored, by int) {
	if m.running, m.bySeat[round.seat] = m.running+by, m.bySeat[round.seat]+by; round.isOld() {
		m.old += by
	}
}

// retire returns an error that no other round would escape.
func (m *mirror) retire(round *mirrored) error {
	m.tally(round, -1)
	round.viewer = nil
	_, ours := errors.AsType[*output.Error](round.err)
	switch {
	case ours:
		return round.err
	case round.err == nil, round.err == errNoRound, errors.Is(round.err, node.ErrIncomplete):
	case !errors.Is(round.err, context.Canceled):
		m.flags.Logger.Warn("A round cannot be written.", "seat", round.seat, "round", round.number, "reason", round.err)
	}
	return nil
}

var errNoRound = errors.New("there is no such round")

func (m *mirror) count() (whole, incomplete, unfinished int) {
	for _, round := range m.rounds {
		switch {
		case round.viewer != nil || round.err == errNoRound:
		case round.err == nil:
			whole++
		case errors.Is(round.err, context.Canceled):
			unfinished++
		default:
			incomplete++
		}
	}
	return whole, incomplete, unfinished
}

func (m *mirror) show(match node.MatchStatus, assets *node.AssetStatus) {
	phases := map[node.Phase]int{}
	for _, round := range m.rounds {
		if round.viewer != nil {
			phases[round.viewer.Progress().Phase]++
		}
	}
	whole, incomplete, _ := m.count()
	line := fmt.Sprintf("Rounds: %d whole", whole)
	for _, phase := range []node.Phase{node.Playing, node.CatchingUp, node.Counting, node.Paused, node.Stalled} {
		if phases[phase] > 0 {
			line += fmt.Sprintf(", %d %s", phases[phase], strings.Replace(string(phase), "countdown", "about to air", 1))
		}
	}
	if incomplete > 0 {
		line += fmt.Sprintf(", %d incomplete", incomplete)
	}
	if match.Problem != "" {
		line += "; " + match.Problem
	}
	lines := []string{line}
	if assets != nil {
		lines = append(lines, "Fetching "+describeAssets(assets))
	}
	m.app.console.Progress(line, map[string]any{"whole": whole, "incomplete": incomplete, "phases": phases, "assets": assets}, lines...)
}
