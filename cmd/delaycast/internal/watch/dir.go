package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/node/units"
)

// watchAll writes every round of a match or a tournament into a folder.
func (c *command) watchAll(ctx context.Context, folder *mirror.Folder, spectator *node.Spectator, game games.Game, assets *assetFetch) error {
	cfg := mirror.Config{Match: c.pick.Match, Seat: c.pick.Seat, Game: game, Logger: c.Logger, OnEvent: c.tellMirrored}
	event := "match"
	if spectator.Ticket().IsTournament() && cfg.Match == "" {
		event = "tournament"
	}
	cfg.OnProgress = func(tally mirror.Tally) { c.showMirror(tally, assets.progress()) }
	tally, err := folder.Follow(ctx, spectator, cfg)
	if c.Console.Progress("", nil); err != nil {
		return explainFolder(err)
	}
	whole, incomplete := tally.Whole, tally.Incomplete
	switch {
	case tally.Interrupted > 0:
		return fmt.Errorf("interrupted with %s under way: the same command goes on from there", units.Count(tally.Interrupted, "round"))
	case ctx.Err() == nil && tally.Deleted:
		c.Console.Event("deleted", map[string]int{"whole": whole, "incomplete": incomplete},
			"The %s was deleted: %s whole in %s.", event, units.Count(whole, "round"), c.outDir)
		if incomplete > 0 {
			return cli.Failure(cli.ExitIncomplete, "the %s was deleted before %s could be written whole: ask its organiser for a copy", event, units.Count(incomplete, "round"))
		}
		return nil // its assets have gone with it
	case ctx.Err() == nil:
		c.Console.Event("closed", map[string]int{"whole": whole, "incomplete": incomplete},
			"The %s is closed: %s whole in %s.", event, units.Count(whole, "round"), c.outDir)
	}
	if incomplete > 0 {
		err = cli.Failure(cli.ExitIncomplete, "%s could not be written whole, as told above: the same command tries again", units.Count(incomplete, "round"))
	}
	return cmp.Or(err, c.awaitAssets(ctx, assets), tally.Assets)
}

func explainFolder(err error) error {
	if fault, ok := errors.AsType[*mirror.WriteError](err); ok {
		return output.Explain(fault.Err, fault.Path, "--out-dir")
	}
	return err
}

func (c *command) tellMirrored(e mirror.Event) {
	p, name := matchRound{e.Round, e.Match}, cli.RoundName(e.Round)
	if e.Match != "" {
		name += " in match " + e.Match
	}
	switch e.Kind {
	case mirror.Placed:
		detail := map[string]any{"seat": p.Seat, "round": p.Round, "path": e.Path}
		if e.Match != "" {
			detail["match"] = e.Match
		}
		c.Console.Event("round", detail, "Round %s is being written to %s.", name, e.Path)
	case mirror.SetAside:
		c.TellSetAside(e.Path)
	case mirror.Whole:
		c.Console.Event("done", p, "Round %s is whole: %s written to %s.", name, units.Size(e.Written), e.Path)
	case mirror.Void:
		c.tellVoid(p, name, e.Path)
	case mirror.Incomplete:
		if e.Match != "" {
			e.Err = fmt.Errorf("in match %s, %w", e.Match, e.Err)
		}
		c.Console.Event("incomplete", p, "The file holds what there is: %s.", e.Err)
	}
}

// A matchRound is a round's progress that says which match of a tournament it is in.
type matchRound struct {
	node.Progress
	Match string `json:"match,omitempty"`
}

func (c *command) showMirror(tally mirror.Tally, assets *node.AssetStatus) {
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
		lines = append(lines, "Fetching "+cli.DescribeAssets(assets))
	}
	c.Console.Progress(line, map[string]any{"whole": whole, "incomplete": incomplete, "phases": phases, "assets": assets}, lines...)
}
