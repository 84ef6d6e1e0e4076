package archives

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/archive"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// AtOnce is how many a host writes at a time. Each keeps a core busy, so a tournament's games
// that end together would crowd out those that go on.
const AtOnce = 2

// Path returns where the archive of a seat's round belongs. A seat can record one game more
// than once, so it is that of its nth play there.
func Path(m *base.Match, seat string, round uint32, nth int) string {
	return PathIn(m.Dir, seat, round, nth)
}

// PathIn is [Path] for the match in a folder.
func PathIn(dir, seat string, round uint32, nth int) string {
	return filepath.Join(dir, names.ArchiveFolder, names.Archive(seat, round, nth))
}

// List returns the paths of the archives that have not been moved aside.
func List(m *base.Match) []string { return names.ArchivesIn(filepath.Join(m.Dir, names.ArchiveFolder)) }

// moveAside puts its mark after the extension, since a seat's name can spell any that comes before.
func moveAside(path string) (string, error) { return disk.MoveAsideInto(path, filepath.Dir(path)) }

// Absent reports whether nothing is at path.
func Absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Write archives the blocks of some plays whose keys are out, and returns those of
// each. What is missing is taken from reading that file back, not from a player's word.
func Write(m *base.Match, path string, manifest *pb.Manifest, copies ...*replica.Copy) (problem string, have []blocks.Set, err error) {
	var plays []*blocks.ArchivedPlay
	manifest.Terms = m.Terms.Encode()
	for _, c := range copies {
		_, _, released := c.Progress()
		if err := c.Save(); err != nil {
			return "", nil, err
		}
		link, _ := c.Chain.Link(released)
		out := c.Store.Have().Intersect(blocks.Span(1, released))
		play := &blocks.ArchivedPlay{Play: c.Play, Secret: m.Secret.ForPlay(c.Play.ID), Link: link}
		play.Blocks = func(yield func(*blocks.Block, error) bool) {
			for _, r := range out.Ranges() {
				for n := r.First; n <= r.Last; n++ {
					if !yield(c.Store.Get(n)) {
						return
					}
				}
			}
		}
		history := c.History()
		// A play that is still going has a present, which the archive must not show.
		if manifest.Game != nil && !c.Over() {
			history = &pb.PlayHistory{Known: released}
		}
		history.Events = history.Events[:min(len(history.Events), archive.MaxManifest/2/len(copies)/64)]
		plays, have, manifest.Plays = append(plays, play), append(have, out), append(manifest.Plays, history)
	}
	if err := spare(m, path, plays, have); err != nil {
		return "", nil, err
	}
	err = disk.Write(path, 0o644, func(w io.Writer) error { return blocks.WriteArchive(w, m.Key, pb.Marshal(manifest), plays...) })
	if err != nil {
		return "", nil, err
	}
	a, err := archive.Open(path)
	if err != nil {
		return "", nil, err
	}
	problem, err = a.Missing()
	return problem, have, errors.Join(err, a.Close())
}

// spare moves the file at path aside, unless it holds nothing but some of the blocks that are
// about to be written there.
func spare(m *base.Match, path string, plays []*blocks.ArchivedPlay, have []blocks.Set) error {
	if Absent(path) {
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
	to, err := moveAside(path)
	if err == nil {
		m.Logger.Warn("A different archive was in the way, and has been renamed.", "to", to)
	}
	return err
}

// Clear moves the archive at path aside if it holds a play, whose number it names no more.
func Clear(m *base.Match, path string, play [32]byte) {
	a, err := archive.Open(path)
	if err != nil {
		return
	}
	holds := a.Play(play) != nil
	if err = a.Close(); err == nil && holds {
		_, err = moveAside(path)
	}
	if err != nil {
		m.Logger.Warn("An archive keeps the name of a round that is another game's.", "archive", path, "error", err)
	}
}

// Facts returns what the log said of an archive's round, if it is one of this match.
func Facts(m *base.Match, path string) (facts []*pb.RoundFact) {
	a, err := archive.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = a.Close() }() // it was only read
	if !a.File.Host.Equal(m.HostKey()) || a.Terms.ID != m.Terms.ID || m.Terms.SameGame && a.Manifest.Game == nil {
		return nil
	}
	problem, _ := a.Missing() // its number is used all the same
	for _, p := range a.File.Plays {
		fact := &pb.RoundFact{
			Seat: p.Play.Seat, Number: a.Manifest.Round, Opening: p.Play.Bytes(), AirsUnixMs: p.Play.Started.Add(m.Terms.Delay).UnixMilli(),
			End: &pb.RoundEnd{Held: p.Have.Pack(), Problem: problem},
		}
		if m.Terms.SameGame {
			fact.Play = p.Play.ID[:]
		}
		facts = append(facts, fact)
	}
	if game := proto.CloneOf(a.Manifest.Game); game != nil {
		game.End = &pb.RoundEnd{Problem: problem}
		facts = append(facts, game)
	}
	return facts
}

// MarkVoid says beside the archive at path that a play's round is void. The archive may have been
// written before that, and never changes.
func MarkVoid(path string, play [32]byte) error {
	return disk.Write(path+".void", 0o644, disk.Bytes(fmt.Appendf(nil, "%x\n", play)))
}
