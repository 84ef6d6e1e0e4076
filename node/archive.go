package node

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/disk"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// An Archive is a .dcast file: one round, with its keys, signed by the host. It can
// be read without a ticket, and opens no other round.
type Archive struct {
	file     *os.File
	archive  *blocks.Archive
	terms    terms
	manifest pb.Manifest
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
func (a *Archive) Close() error { return a.file.Close() }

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
func (a *Archive) Game() string { return "raw" }

// Next returns the round's records one by one, and ends as [Viewer.Next] does.
func (a *Archive) Next() (Record, error) { return Record{}, io.EOF }

// Export writes the game's own bytes, checking every signature and key on the way.
// For an incomplete round it writes all that comes before the first hole, and
// returns [ErrIncomplete].
func (a *Archive) Export(w io.Writer) error {
	_, err := a.export(w)
	return err
}

// Verify checks what [Archive.Export] checks. With [ErrIncomplete] it still returns
// the report.
func (a *Archive) Verify() (Report, error) {
	digest := sha256.New()
	reader, err := a.export(digest)
	if err != nil && !errors.Is(err, ErrIncomplete) {
		return Report{}, err
	}
	report := Report{
		Match: a.terms.name, Host: hex.EncodeToString(a.archive.Host), DelaySeconds: a.terms.delay.Seconds(),
		Round: int(a.manifest.Round), SHA256: hex.EncodeToString(digest.Sum(nil)),
	}
	report.Bytes, _ = reader.Sum()
	if gap, ok := errors.AsType[*shortfall](err); ok {
		report.Problem = gap.problem
	}
	for i, p := range a.archive.Plays {
		play := PlayReport{
			Seat: p.Play.Seat, SeatKey: hex.EncodeToString(p.Play.SeatKey), Play: hex.EncodeToString(p.Play.ID[:]),
			Started: p.Play.Started, Seconds: reader.Time().Seconds(), Blocks: p.Have.String(), Events: []Event{},
		}
		for _, e := range a.manifest.Plays[i].Events {
			play.Events = append(play.Events, describeEvent(e))
		}
		report.Plays = append(report.Plays, play)
	}
	return report, err
}

func (a *Archive) export(w io.Writer) (*blocks.Reader, error) {
	p, history := a.archive.Plays[0], a.manifest.Plays[0]
	reader, err := blocks.NewReader(p.Play)
	if err != nil {
		return nil, err
	}
	stop := func(problem string) (*blocks.Reader, error) {
		return reader, &shortfall{p.Play.Seat, int(a.manifest.Round), problem}
	}
	chain := p.Play.Chain()
	if err := chain.Extend(p.Link, p.Link.Number); err != nil {
		return nil, err
	}
	conflict := conflictIn(history)
	for b, err := range p.Blocks {
		if err != nil {
			return nil, fmt.Errorf("the archive does not verify: %w; get a fresh copy from the host", err)
		}
		if b.Number != reader.Next() || b.Number == conflict {
			break
		}
		link, _ := chain.Link(b.Number)
		records, err := reader.Open(b, link.Key(p.Secret))
		if err != nil {
			return stop(unreadable(reader, err))
		}
		for _, record := range records {
			if _, err := w.Write(record.Data); err != nil {
				return nil, err
			}
		}
	}
	if conflict != 0 {
		return stop(conflictProblem(conflict))
	}
	if problem := whatIsMissing(reader, p.Have, history.Known); problem != "" {
		return stop(problem)
	}
	return reader, nil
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
		event.Text = fmt.Sprintf("the player was back after %s out of touch", spell(d))
	case "resend":
		event.Text = "the host asked for " + nameBlocks(set)
	case "release":
		event.Text = fmt.Sprintf("the host released the key of %s, at least %s after it was sealed", nameBlocks(set), spell(d))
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

// archive writes the blocks of a play whose keys are out. How the round ended is
// taken from reading that file back, not from the player's word.
func (m *Match) archive(c *hostCopy, round uint32) (string, *pb.RoundEnd, error) {
	_, _, released := c.progress()
	if !c.recording().Confirmed {
		c.record("cut", blocks.Set{}, 0)
	}
	if err := c.save(); err != nil {
		return "", nil, err
	}
	have := c.store.Have().Intersect(blocks.Span(1, released))
	link, _ := c.chain.Link(released)
	play := &blocks.ArchivedPlay{Play: c.play, Secret: m.secret.ForPlay(c.play.ID), Link: link}
	play.Blocks = func(yield func(*blocks.Block, error) bool) {
		for _, r := range have.Ranges() {
			for n := r.First; n <= r.Last; n++ {
				if !yield(c.store.Get(n)) {
					return
				}
			}
		}
	}
	manifest := marshal(&pb.Manifest{Terms: m.terms.encode(), Round: round, Plays: []*pb.PlayHistory{c.history()}})
	path := filepath.Join(m.dir, "archive", fmt.Sprintf("%s-%d.dcast", names.File(c.play.Seat), round))
	err := disk.Write(path, 0o644, func(w io.Writer) error { return blocks.WriteArchive(w, m.host.key, manifest, play) })
	if err != nil {
		return "", nil, err
	}
	a, err := OpenArchive(path)
	if err != nil {
		return "", nil, err
	}
	report, err := a.Verify()
	if errors.Is(err, ErrIncomplete) {
		err = nil
	}
	return path, &pb.RoundEnd{Held: have.Pack(), Problem: report.Problem}, errors.Join(err, a.Close())
}
