package archive

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/rewrite"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// An Archive is a .dcast file: one round, with its keys, signed by the host. It can
// be read without a ticket, and opens no other round.
type Archive struct {
	file     *os.File
	File     *blocks.Archive
	Terms    ticket.Terms
	Manifest pb.Manifest
	// name is the newest that has been read of the game's file.
	name string
	// These are for Next.
	next func() (blocks.Record, error, bool)
	stop func()
	err  error
	// details are those of the last block that was read.
	details map[string]string
}

// Open opens an archive and checks the host's signature, which covers every
// byte. Anybody can sign an archive: [Archive.CheckHost] says whose it is.
func Open(path string) (*Archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the archive %s: %w; check its name", path, disk.Cause(err))
	}
	a := &Archive{file: file}
	if err := a.load(); err != nil {
		_ = file.Close() // it was only read
		if _, newer := errors.AsType[*blocks.VersionError](err); newer {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return nil, fmt.Errorf("%s does not verify: %w; get a fresh copy of the .dcast file from the host", path, disk.Cause(err))
	}
	return a, nil
}

func (a *Archive) load() error {
	info, err := a.file.Stat()
	if err != nil {
		return err
	}
	if a.File, err = blocks.OpenArchive(a.file, info.Size()); err != nil {
		return err
	}
	if len(a.File.Manifest) > MaxManifest || proto.Unmarshal(a.File.Manifest, &a.Manifest) != nil || len(a.File.Plays) == 0 || len(a.Manifest.Plays) != len(a.File.Plays) {
		return errors.New("its manifest is malformed")
	}
	if a.Terms, err = ticket.DecodeTerms(a.Manifest.Terms); err != nil {
		return err
	}
	for _, p := range a.File.Plays {
		if p.Play.Match != a.Terms.Scope() || names.Check(p.Play.Seat) != nil {
			return errors.New("it holds a play of another match")
		}
	}
	return nil
}

// Close closes the file.
func (a *Archive) Close() error {
	if a.stop != nil {
		a.stop()
	}
	return a.file.Close()
}

// CheckHost checks that the archive is of a ticket's match, and signed by its host.
func (a *Archive) CheckHost(t ticket.Ticket) error {
	if !a.File.Host.Equal(t.Host.Key) {
		return errors.New("the archive was signed by another host than the ticket's: do not trust it, or use a ticket of its own match")
	}
	if a.Terms.ID != t.Terms.ID && a.Terms.Scope() != t.Terms.ID {
		return fmt.Errorf("the archive is of the match %q, which is not the ticket's: use a ticket of that match", a.Terms.Name)
	}
	return nil
}

// Export writes the game's finished file, with its rewrites in place, checking every
// signature and key on the way.
// For an incomplete round it writes all that comes before the first hole, and
// returns [ErrIncomplete].
func (a *Archive) Export(w io.Writer) error {
	_, found, _ := a.write(io.Discard, nil) // an error comes again, after the bytes before it
	_, _, err := a.write(w, found)
	return err
}

// changes are what a round does to bytes that it has written.
type changes struct {
	rewrites []blocks.Record
	outline  rewrite.Outline
}

// write writes the round with the changes that an earlier pass has found. It returns the
// size of the finished file, and the changes if there are any.
func (a *Archive) write(w io.Writer, known *changes) (size uint64, found *changes, err error) {
	known, found = cmp.Or(known, &changes{}), &changes{}
	remains := known.outline.Remains()
	for record, failure := range a.records {
		if err = failure; err != nil {
			break
		}
		if found.outline.Add(record); record.Section == blocks.Rewrite {
			found.rewrites = append(found.rewrites, record)
			continue
		}
		at, data := remains(record)
		rewrite.Apply(known.rewrites, at, data)
		if _, err = w.Write(data); err != nil {
			break
		}
	}
	if size = found.outline.Size(); len(found.rewrites) == 0 && !found.outline.Revised() {
		found = nil
	}
	return size, found, err
}

// Verify checks what [Archive.Export] checks, and the signatures of the blocks that
// it has no need of. With [ErrIncomplete] it still returns the report.
func (a *Archive) Verify() (Report, error) {
	report := Report{
		Match: a.Terms.Name, Host: hex.EncodeToString(a.File.Host), DelaySeconds: a.Terms.Delay.Seconds(), Round: int(a.Manifest.Round),
	}
	digest := sha256.New()
	size, found, err := a.write(digest, nil)
	if report.Bytes = size; found != nil {
		digest.Reset()
		_, _, err = a.write(digest, found)
	}
	if gap, ok := errors.AsType[*programme.Shortfall](err); ok {
		report.Problem = gap.Problem
	} else if err != nil {
		return Report{}, err
	}
	report.File = names.Round(a.seat(), report.Round, a.name)
	report.SHA256, report.Details = hex.EncodeToString(digest.Sum(nil)), a.Details()
	for i, p := range a.File.Plays {
		play := PlayReport{
			Seat: p.Play.Seat, SeatKey: hex.EncodeToString(p.Play.SeatKey), Play: hex.EncodeToString(p.Play.ID[:]),
			Started: p.Play.Started, Blocks: p.Have.String(), Events: []Event{}, Diverged: programme.DivergenceOf(a.Manifest.Game, p.Play.ID),
		}
		// A seat that was not followed is evidence too, so every block is checked.
		for b, err := range p.Blocks {
			if err != nil {
				return Report{}, fmt.Errorf("the archive does not verify: %w; get a fresh copy from the host", err)
			}
			play.Seconds = b.Time.Seconds()
		}
		for _, e := range a.Manifest.Plays[i].Events {
			play.Events = append(play.Events, describeEvent(e))
		}
		report.Plays = append(report.Plays, play)
	}
	return report, err
}

// seat is empty for a same-game round.
func (a *Archive) seat() string {
	if a.Manifest.Game != nil {
		return ""
	}
	return a.File.Plays[0].Play.Seat
}

func conflictIn(history *pb.PlayHistory) uint64 {
	for _, e := range history.Events {
		if set, err := blocks.UnpackSet(e.Blocks); err == nil && e.Kind == "conflict" {
			return set.Min()
		}
	}
	return 0
}

// MaxManifest is several times what the events that a host keeps of a play can fill.
const MaxManifest = 1 << 20

// Missing reads the round, and returns what it lacks, or "" if it is whole.
func (a *Archive) Missing() (string, error) {
	_, _, err := a.write(io.Discard, nil)
	if gap, ok := errors.AsType[*programme.Shortfall](err); ok {
		return gap.Problem, nil
	}
	return "", err
}

// Play returns nil if the archive does not hold a play.
func (a *Archive) Play(id [32]byte) *blocks.ArchivedPlay {
	if i := slices.IndexFunc(a.File.Plays, func(p *blocks.ArchivedPlay) bool { return p.Play.ID == id }); i >= 0 {
		return a.File.Plays[i]
	}
	return nil
}
