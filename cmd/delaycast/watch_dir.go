package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/node/units"
)

// watchAll writes every round of a match into a folder.
func (a *app) watchAll(ctx context.Context, folder *mirror.Folder, spectator *node.Spectator, bridge games.Bridge, f *watchFlags) error {
	cfg := mirror.Config{Bridge: bridge, Logger: f.Logger, OnEvent: a.tellMirrored}
	if f.pick.Seat != "" {
		viewer, err := spectator.Watch(ctx, f.pick)
		if err != nil {
			return withFlag(err, "--player")
		}
		cfg.Seat = viewer.Progress().Seat // as the host spells it
		_ = viewer.Close()                // it cannot fail
	}
	assets := a.fetchAssets(ctx, spectator, f)
	defer assets.stop()
	cfg.OnProgress = func(tally mirror.Tally) { a.showMirror(tally, assets.progress()) }
	tally, err := folder.Follow(ctx, spectator, cfg)
	if a.console.Progress("", nil); err != nil {
		return explainFolder(err)
	}
	whole, incomplete := tally.Whole, tally.Incomplete
	switch {
	case tally.Interrupted > 0:
		return fmt.Errorf("interrupted with %s under way: the same command goes on from there", units.Count(tally.Interrupted, "round"))
	case ctx.Err() == nil && tally.Deleted:
		a.console.Event("deleted", map[string]int{"whole": whole, "incomplete": incomplete},
			"The match was deleted: %s whole in %s.", units.Count(whole, "round"), f.outDir)
		if incomplete > 0 {
			return failure(exitIncomplete, "the match was deleted before %s could be written whole: ask its organiser for a copy", units.Count(incomplete, "round"))
		}
		return nil // its assets have gone with it
	case ctx.Err() == nil:
		a.console.Event("closed", map[string]int{"whole": whole, "incomplete": incomplete},
			"The match is closed: %s whole in %s.", units.Count(whole, "round"), f.outDir)
	}
	if incomplete > 0 {
		err = failure(exitIncomplete, "%s could not be written whole, as told above: the same command tries again", units.Count(incomplete, "round"))
	}
	return cmp.Or(err, a.awaitAssets(ctx, assets))
}

func explainFolder(err error) error {
	if fault, ok := errors.AsType[*mirror.WriteError](err); ok {
		return output.Explain(fault.Err, fault.Path, "--out-dir")
	}
	return err
}

func (a *app) tellMirrored(e mirror.Event) {
	switch p := e.Round; e.Kind {
	case mirror.Placed:
		a.console.Event("round", map[string]any{"seat": p.Seat, "round": p.Round, "path": e.Path}, "Round %s is being written to %s.", roundName(p), e.Path)
	case mirror.SetAside:
		a.tellSetAside(e.Path)
	case mirror.Whole:
		a.console.Event("done", p, "Round %s is whole: %s written to %s.", roundName(p), units.Size(e.Written), e.Path)
	case mirror.Incomplete:
		a.console.Event("incomplete", p, "The file holds what there is: %s.", e.Err)
	}
}

func (a *app) showMirror(tally mirror.Tally, assets *node.AssetStatus) {
	whole, incomplete, phases := tally.Whole, tally.Incomplete, tally.Phases
	line := fmt.Sprintf("Rounds: %d whole", whole)
	for _, phase := range []node.Phase{node.Playing, node.CatchingUp, node.Counting, node.Paused, node.Stalled} {
		if phases[phase] > 0 {
			line += fmt.Sprintf(", %d %s", phases[phase], strings.Replace(string(phase), "countdown", "about to air", 1))
		}
	}
	if incomplete > 0 {
		line += fmt.Sprintf(", %d incomplete", incomplete)
	}
	if tally.Problem != "" {
		line += "; " + tally.Problem
	}
	lines := []string{line}
	if assets != nil {
		lines = append(lines, "Fetching "+describeAssets(assets))
	}
	a.console.Progress(line, map[string]any{"whole": whole, "incomplete": incomplete, "phases": phases, "assets": assets}, lines...)
}
