package node

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/disk"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file takes the host's rounds off the air: it writes each one's archive, and only
// then tells spectators how it ended.

// finish writes a round's archive and tells spectators how the round ended. Only
// tend puts a play away, so the copy can be used without the lock.
func (m *Match) finish(r *hostPlay) bool {
	m.mu.Lock()
	c, fact := r.copy, proto.CloneOf(r.fact)
	name := fmt.Sprintf("%s-%d", names.File(r.seat), r.number)
	earlier := slices.DeleteFunc(slices.Clone(m.plays[:slices.Index(m.plays, r)]), func(o *hostPlay) bool { return o.seat != r.seat || o.number != r.number })
	if len(earlier) > 0 { // a seat can record one game more than once
		name += fmt.Sprint(".", len(earlier)+1)
	}
	m.mu.Unlock()
	if !c.recording().Confirmed {
		c.record("cut", blocks.Set{}, 0)
	}
	path := filepath.Join(m.dir, "archive", name+".dcast")
	problem, have, err := m.archive(path, &pb.Manifest{Round: fact.Number}, c)

	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		fact.End = &pb.RoundEnd{Held: have[0].Pack(), Problem: problem, Withdrawn: c.withdrawn.Load()}
		err = m.list(r, fact)
	}
	if !m.report(err) {
		return false
	}
	if !m.terms.sameGame {
		m.logEnd(problem, "seat", r.seat, "round", r.number, "archive", path)
	}
	m.stirred.raise()
	return true
}

// finishGame writes a game's archive and tells spectators how the round ended.
func (m *Match) finishGame(g *game) bool {
	m.mu.Lock()
	fact, plays := proto.CloneOf(g.fact), slices.DeleteFunc(m.playsOf(g), func(r *hostPlay) bool { return r.fact == nil })
	state, digest := g.state(plays), g.referee.Digest()
	fact.Final.Digest, fact.Final.Problem = digest[:], g.problem
	var copies []*hostCopy
	for _, r := range plays {
		if r.copy != nil {
			copies = append(copies, r.copy)
		}
	}
	m.mu.Unlock()
	path := filepath.Join(m.dir, "archive", fmt.Sprintf("%s-%d.dcast", gameFile, g.number))
	problem, _, err := m.archive(path, &pb.Manifest{Round: g.number, Game: fact}, copies...)

	m.mu.Lock()
	defer m.mu.Unlock()
	if fact.End = (&pb.RoundEnd{Problem: problem}); err == nil && !proto.Equal(fact, g.fact) {
		if err = m.publish(roundFact(fact, time.Time{})); err == nil {
			m.logEnd(problem, "round", g.number, "archive", path)
		}
	}
	if err == nil {
		g.fact, g.archived = fact, state
		m.stirred.raise()
	}
	return m.report(err)
}

func (m *Match) logEnd(problem string, attrs ...any) {
	if problem == "" {
		m.logger.Info("A round is off the air, and its archive is whole.", attrs...)
	} else {
		m.logger.Warn("A round is off the air, and incomplete.", append(attrs, "problem", problem)...)
	}
}

// archive writes the blocks of some plays whose keys are out, and returns those of
// each. What is missing is taken from reading that file back, not from a player's word.
func (m *Match) archive(path string, manifest *pb.Manifest, copies ...*hostCopy) (problem string, have []blocks.Set, err error) {
	var plays []*blocks.ArchivedPlay
	manifest.Terms = m.terms.encode()
	for _, c := range copies {
		_, _, released := c.progress()
		if err := c.save(); err != nil {
			return "", nil, err
		}
		link, _ := c.chain.Link(released)
		out := c.store.Have().Intersect(blocks.Span(1, released))
		play := &blocks.ArchivedPlay{Play: c.play, Secret: m.secret.ForPlay(c.play.ID), Link: link}
		play.Blocks = func(yield func(*blocks.Block, error) bool) {
			for _, r := range out.Ranges() {
				for n := r.First; n <= r.Last; n++ {
					if !yield(c.store.Get(n)) {
						return
					}
				}
			}
		}
		history := c.history()
		// A play that is still going has a present, which the archive must not show.
		if manifest.Game != nil && !c.over() {
			history = &pb.PlayHistory{Known: released}
		}
		history.Events = history.Events[:min(len(history.Events), maxManifest/2/len(copies)/64)]
		plays, have, manifest.Plays = append(plays, play), append(have, out), append(manifest.Plays, history)
	}
	err = disk.Write(path, 0o644, func(w io.Writer) error { return blocks.WriteArchive(w, m.host.key, marshal(manifest), plays...) })
	if err != nil {
		return "", nil, err
	}
	a, err := OpenArchive(path)
	if err != nil {
		return "", nil, err
	}
	_, _, err = a.write(io.Discard, nil)
	if gap, ok := errors.AsType[*shortfall](err); ok {
		problem, err = gap.problem, nil
	}
	return problem, have, errors.Join(err, a.Close())
}
