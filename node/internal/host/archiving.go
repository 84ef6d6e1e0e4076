package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/archive"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file takes the host's rounds off the air: it writes each one's archive, and only
// then tells spectators how it ended.

const (
	archiveFolder    = "archive"
	archiveExtension = ".dcast"
)

func roundFile(seat string, number uint32) string { return fmt.Sprint(names.File(seat), "-", number) }

// playArchive returns the path of a play's archive. The caller holds m.mu.
func (m *Match) playArchive(r *hostPlay) string {
	name, earlier := roundFile(r.seat, r.number), 0
	for _, other := range m.plays[:slices.Index(m.plays, r)] {
		if other.seat == r.seat && other.number == r.number {
			earlier++
		}
	}
	if earlier > 0 { // a seat can record one game more than once
		name += fmt.Sprint(".", earlier+1)
	}
	return filepath.Join(m.dir, archiveFolder, name+archiveExtension)
}

func (m *Match) gameArchive(number uint32) string {
	return filepath.Join(m.dir, archiveFolder, roundFile(ticket.GameFile, number)+archiveExtension)
}

// finish writes a round's archive and tells spectators how the round ended. Only
// tend puts a play away, so the copy can be used without the lock.
func (m *Match) finish(r *hostPlay) bool {
	m.mu.Lock()
	c, fact := r.copy, proto.CloneOf(r.fact)
	path := m.playArchive(r)
	if m.terms.SameGame {
		r.bodyStart() // while that is cheap
	}
	m.mu.Unlock()
	if !c.recording().Confirmed {
		c.record("cut", blocks.Set{}, 0)
	}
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
	if !m.terms.SameGame {
		m.logEnd(problem, "seat", r.seat, "round", r.number, "archive", path)
	}
	m.stirred.Raise()
	return true
}

// finishGame writes a game's archive and tells spectators how the round ended.
func (m *Match) finishGame(g *game) bool {
	m.mu.Lock()
	fact, plays := proto.CloneOf(g.fact), slices.DeleteFunc(m.playsOf(g), func(r *hostPlay) bool { return r.fact == nil })
	state := g.state(plays)
	if g.referee != nil { // or else the game ended before a restore
		digest := g.referee.Digest()
		fact.Final.Digest, fact.Final.Problem = digest[:], g.problem
	}
	var copies []*hostCopy
	for _, r := range plays {
		if r.copy != nil {
			copies = append(copies, r.copy)
		}
	}
	m.mu.Unlock()
	path := m.gameArchive(g.number)
	problem, _, err := m.archive(path, &pb.Manifest{Round: g.number, Game: fact}, copies...)

	m.mu.Lock()
	defer m.mu.Unlock()
	if fact.End = (&pb.RoundEnd{Problem: problem}); err == nil && !proto.Equal(fact, g.fact) {
		if err = m.publish(programme.RoundFact(fact)); err == nil {
			m.logEnd(problem, "round", g.number, "archive", path)
		}
	}
	if err == nil {
		g.fact, g.archived = fact, state
		m.stirred.Raise()
	}
	return m.report(err)
}

// lacksArchive reports whether a play that went off the air before a restore has been sent
// again, and has no archive. The caller holds m.mu.
func (m *Match) lacksArchive(r *hostPlay) bool {
	return r.takenUp && r.fact.End.BeforeLoss == nil && r.copy.wasHeard() && absent(m.playArchive(r))
}

// gameLacksArchive is that for a whole game, once the plays that it follows are open and
// have their keys out. The caller holds m.mu.
func (m *Match) gameLacksArchive(g *game) bool {
	sent := slices.ContainsFunc(m.playsOf(g), func(r *hostPlay) bool { return r.takenUp && r.copy != nil && r.copy.wasHeard() })
	if !sent || g.early || !g.whole() || g.fact.End == nil || !absent(m.gameArchive(g.number)) {
		return false
	}
	return !slices.ContainsFunc(programme.DecodeLegs(g.fact.Legs), func(l agree.Leg) bool {
		r := m.playOf(l.Play)
		if r == nil || m.load(r) != nil || r.fact.GetEnd() == nil {
			return true
		}
		_, _, released := r.copy.Progress()
		return !programme.Aired(r.fact.End).Minus(r.copy.Store.Have().Intersect(blocks.Span(1, released))).Empty()
	})
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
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
	manifest.Terms = m.terms.Encode()
	for _, c := range copies {
		_, _, released := c.Progress()
		if err := c.Save(); err != nil {
			return "", nil, err
		}
		link, _ := c.Chain.Link(released)
		out := c.Store.Have().Intersect(blocks.Span(1, released))
		play := &blocks.ArchivedPlay{Play: c.Play, Secret: m.secret.ForPlay(c.Play.ID), Link: link}
		play.Blocks = func(yield func(*blocks.Block, error) bool) {
			for _, r := range out.Ranges() {
				for n := r.First; n <= r.Last; n++ {
					if !yield(c.Store.Get(n)) {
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
		history.Events = history.Events[:min(len(history.Events), archive.MaxManifest/2/len(copies)/64)]
		plays, have, manifest.Plays = append(plays, play), append(have, out), append(manifest.Plays, history)
	}
	if err := m.spareArchive(path, plays, have); err != nil {
		return "", nil, err
	}
	err = disk.Write(path, 0o644, func(w io.Writer) error { return blocks.WriteArchive(w, m.host.Key, pb.Marshal(manifest), plays...) })
	if err != nil {
		return "", nil, err
	}
	a, err := archive.Open(path)
	if err != nil {
		return "", nil, err
	}
	_, _, err = a.Write(io.Discard, nil)
	if gap, ok := errors.AsType[*programme.Shortfall](err); ok {
		problem, err = gap.Problem, nil
	}
	return problem, have, errors.Join(err, a.Close())
}

// spareArchive moves the file at path aside, unless it holds nothing but some of the
// blocks that are about to be written there.
func (m *Match) spareArchive(path string, plays []*blocks.ArchivedPlay, have []blocks.Set) error {
	if absent(path) {
		return nil
	}
	if old, err := archive.Open(path); err == nil {
		more := slices.ContainsFunc(old.File.Plays, func(was *blocks.ArchivedPlay) bool {
			i := slices.IndexFunc(plays, func(p *blocks.ArchivedPlay) bool { return p.Play.ID == was.Play.ID })
			return i < 0 || !was.Have.Minus(have[i]).Empty()
		})
		if err := old.Close(); err != nil || !more {
			return err
		}
	}
	to, err := moveAside(path, strings.TrimSuffix(path, archiveExtension), archiveExtension)
	if err == nil {
		m.logger.Warn("A different archive was in the way, and has been renamed.", "to", to)
	}
	return err
}

const asideMark = ".old-"

// moveAside renames path to the first STEM.old-N that is free, and returns that.
func moveAside(path, stem, extension string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(stem), 0o700); err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		to := fmt.Sprint(stem, asideMark, n, extension)
		if _, err := os.Lstat(to); errors.Is(err, fs.ErrNotExist) {
			return to, disk.Rename(path, to)
		} else if err != nil {
			return "", err
		}
	}
}
