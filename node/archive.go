package node

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/rewrite"
	"github.com/delaycast/delaycast/node/units"
)

// An Archive is a .dcast file: one round, with its keys, signed by the host. It can
// be read without a ticket, and opens no other round.
type Archive struct {
	file     *os.File
	archive  *blocks.Archive
	terms    terms
	manifest pb.Manifest
	// These are for Next.
	next func() (Record, error, bool)
	stop func()
	err  error
}

// OpenArchive opens an archive and checks the host's signature, which covers every
// byte. Anybody can sign an archive: [Archive.CheckHost] says whose it is.
func OpenArchive(path string) (*Archive, error) {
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
	if a.archive, err = blocks.OpenArchive(a.file, info.Size()); err != nil {
		return err
	}
	if len(a.archive.Manifest) > maxManifest || proto.Unmarshal(a.archive.Manifest, &a.manifest) != nil || len(a.archive.Plays) == 0 || len(a.manifest.Plays) != len(a.archive.Plays) {
		return errors.New("its manifest is malformed")
	}
	if a.terms, err = decodeTerms(a.manifest.Terms); err != nil {
		return err
	}
	for _, p := range a.archive.Plays {
		if p.Play.Match != a.terms.id || names.Check(p.Play.Seat) != nil {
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
func (a *Archive) CheckHost(t Ticket) error {
	if !a.archive.Host.Equal(t.host.Key) {
		return errors.New("the archive was signed by another host than the ticket's: do not trust it, or use a ticket of its own match")
	}
	if a.terms.id != t.terms.id {
		return fmt.Errorf("the archive is of the match %q, which is not the ticket's: use a ticket of that match", a.terms.name)
	}
	return nil
}

// Game returns the match's [Settings.Game].
func (a *Archive) Game() string { return a.terms.game }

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
	rewrites []Record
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
		if found.outline.Add(record); record.Section == Rewrite {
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
		Match: a.terms.name, Host: hex.EncodeToString(a.archive.Host), DelaySeconds: a.terms.delay.Seconds(), Round: int(a.manifest.Round),
	}
	digest := sha256.New()
	size, found, err := a.write(digest, nil)
	if report.Bytes = size; found != nil {
		digest.Reset()
		_, _, err = a.write(digest, found)
	}
	if gap, ok := errors.AsType[*shortfall](err); ok {
		report.Problem = gap.problem
	} else if err != nil {
		return Report{}, err
	}
	report.SHA256 = hex.EncodeToString(digest.Sum(nil))
	for i, p := range a.archive.Plays {
		play := PlayReport{
			Seat: p.Play.Seat, SeatKey: hex.EncodeToString(p.Play.SeatKey), Play: hex.EncodeToString(p.Play.ID[:]),
			Started: p.Play.Started, Blocks: p.Have.String(), Events: []Event{}, Diverged: divergenceOf(a.manifest.Game, p.Play.ID),
		}
		// A seat that was not followed is evidence too, so every block is checked.
		for b, err := range p.Blocks {
			if err != nil {
				return Report{}, fmt.Errorf("the archive does not verify: %w; get a fresh copy from the host", err)
			}
			play.Seconds = b.Time.Seconds()
		}
		for _, e := range a.manifest.Plays[i].Events {
			play.Events = append(play.Events, describeEvent(e))
		}
		report.Plays = append(report.Plays, play)
	}
	return report, err
}

func conflictIn(history *pb.PlayHistory) uint64 {
	for _, e := range history.Events {
		if set, err := blocks.UnpackSet(e.Blocks); err == nil && e.Kind == "conflict" {
			return set.Min()
		}
	}
	return 0
}

func describeEvent(e *pb.Event) Event {
	set, _ := blocks.UnpackSet(e.Blocks) // at worst it is empty
	d := time.Duration(min(e.DurationMs, 1<<40)) * time.Millisecond
	event := Event{Time: time.UnixMilli(e.UnixMs), Kind: names.Line(e.Kind), Blocks: set.String(), Seconds: d.Seconds()}
	switch event.Text = event.Kind; e.Kind {
	case "opened":
		event.Text = "the player opened the play"
	case "outage":
		event.Text = fmt.Sprintf("the player was back after %s out of touch", units.Exact(d))
	case "resend":
		event.Text = "the host asked for " + nameBlocks(set)
	case "release":
		event.Text = fmt.Sprintf("the host released the key of %s, at least %s after it was sealed", nameBlocks(set), units.Exact(d))
	case "restart":
		event.Text = "the host restarted"
	case "confirmed":
		event.Text = fmt.Sprintf("the host had %s on its disk", nameBlocks(set))
	case "cut":
		event.Text = "the host stopped waiting for the player"
	case "conflict":
		event.Text = conflictProblem(set.Min())
	}
	return event
}
