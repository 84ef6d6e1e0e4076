package rounds

import (
	"cmp"
	"context"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/host/archives"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/host/samegame"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file takes rounds off the air: it writes each one's archive, and only then tells
// spectators how it ended. No request puts a play away, so the copies stay open meanwhile.

const (
	// maxFinishing plays are archived in one step, so that new rounds need not wait for many old ones.
	maxFinishing = 16
	// For the same reason, a step waits at most turnWait for other matches' archives.
	turnWait = 250 * time.Millisecond
)

// finishInTurn leaves everything to the next step if the host is busy with other archives.
func (r *Rounds) finishInTurn(due []*plays.Play, ending []samegame.Ending) error {
	ctx, cancel := context.WithTimeout(context.Background(), turnWait)
	defer cancel()
	var done func()
	if r.serveWhile(func() { done, _ = r.match.Archiving.TakeUnless(ctx) }); done == nil {
		r.match.Wake.Raise()
		return nil
	}
	defer done()
	return cmp.Or(r.finish(due), r.finishGames(ending))
}

func (r *Rounds) finish(due []*plays.Play) (failed error) {
	for _, p := range due[:min(len(due), maxFinishing)] {
		c, path := p.Copy(), r.table.Archives(p)[0]
		if c.Terms.SameGame {
			samegame.BodyStart(p) // while that is cheap
		}
		if !c.Recording().Confirmed {
			c.Record("cut", blocks.Set{}, 0)
		}
		problem, have, err := r.archive(path, &pb.Manifest{Round: p.Number()}, c)
		if err != nil {
			failed = err
			continue
		}
		if r.tellEnd(p, &pb.RoundEnd{Held: have[0].Pack(), Problem: problem, Withdrawn: c.Withdrawn()}); !c.Terms.SameGame {
			r.logEnd(problem, "seat", p.Seat, "round", p.Number(), "archive", path)
		}
	}
	return failed
}

func (r *Rounds) finishGames(due []samegame.Ending) (failed error) {
	for _, e := range due {
		var copies []*replica.Copy
		for _, p := range r.table.At("", e.Fact.Number) {
			if p.Fact() != nil && p.Copy() != nil {
				copies = append(copies, p.Copy())
			}
		}
		path := archives.Path(r.match, ticket.GameFile, e.Fact.Number, 1)
		if problem, _, err := r.archive(path, &pb.Manifest{Round: e.Fact.Number, Game: e.Fact}, copies...); err != nil {
			failed = err
		} else if r.judge.End(e, problem) {
			r.logEnd(problem, "round", e.Fact.Number, "archive", path)
		}
	}
	return failed
}

func (r *Rounds) archive(path string, manifest *pb.Manifest, copies ...*replica.Copy) (problem string, have []blocks.Set, err error) {
	r.serveWhile(func() { problem, have, err = archives.Write(r.match, path, manifest, copies...) })
	return problem, have, err
}

// lacksArchive reports whether a play that went off the air before a restore has been sent
// again, and has no archive.
func (r *Rounds) lacksArchive(p *plays.Play) bool {
	return p.TakenUp && p.Fact().End.BeforeLoss == nil && p.Copy().WasHeard() && archives.Absent(r.table.Archives(p)[0])
}

func (r *Rounds) logEnd(problem string, attrs ...any) {
	if problem == "" {
		r.match.Logger.Info("A round is off the air, and its archive is whole.", attrs...)
	} else {
		r.match.Logger.Warn("A round is off the air, and incomplete.", append(attrs, "problem", problem)...)
	}
}
