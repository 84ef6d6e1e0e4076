package player

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Journal is one play on the player's disk, open and locked.
type Journal struct {
	*holder.Holder
	name JournalName
	// ticket is the one that it was recorded with.
	ticket ticket.Ticket
	// placed is its match in a tournament, once that is known, and unsent its mark as it was found.
	placed *pb.Terms
	unsent *pb.Unsent
}

// newJournal starts a play under some terms, with a mark unless that is nil. The opening gets the rest from those.
func (p *Player) newJournal(o blocks.Opening, terms ticket.Terms, source string, mark *pb.Unsent) (*Journal, error) {
	t, seed := p.ticket, [32]byte(ticket.NewSecret())
	o.Match, o.Seat, o.Interval, o.SameGame = terms.Scope(), t.Seat, terms.Interval, terms.SameGame
	play, err := blocks.NewPlay(o, t.SeatKey, seed)
	if err != nil {
		return nil, err
	}
	j := &Journal{name: p.journals.add(play.ID, source), ticket: t}
	dir, stored := p.journals.path(j.name), &holder.Stored{Play: play, Head: &pb.StoreHead{Opening: play.Bytes(), Seed: seed[:], Ticket: t.String()}}
	if terms.InTournament() {
		stored.Head.Terms = terms.Encode()
	}
	if stored.Store, err = blocks.CreateStore(dir, pb.Marshal(stored.Head)); disk.Full(err) && mark == nil {
		_ = os.RemoveAll(dir) // it holds nothing
		stored.Store, err = blocks.MemoryStore(pb.Marshal(stored.Head), err), nil
	} else if err != nil {
		return nil, p.cfg.DiskError(err)
	}
	if mark != nil {
		err = statefile.Save(filepath.Join(dir, unsentFile), mark)
	}
	if err == nil {
		j.Holder, err = holder.New(terms, p.cfg.Machine.Uptime, stored)
	}
	if err != nil {
		return nil, errors.Join(err, stored.Store.Remove())
	}
	return j, nil
}

func (f *journalFolder) open(name JournalName) (*Journal, error) {
	stored, err := holder.Open(f.path(name))
	if err != nil {
		return nil, err
	}
	j := &Journal{name: name, placed: stored.Placed, unsent: f.mark(name)}
	if j.ticket, err = ticket.Parse(stored.Head.Ticket); err == nil {
		terms, ok := j.ticket.Terms.MatchOf(stored.Head.Terms)
		if !ok {
			terms = j.ticket.Terms
		}
		j.Holder, err = holder.New(terms, f.cfg.Machine.Uptime, stored)
	}
	if err != nil {
		return nil, errors.Join(err, stored.Store.Close())
	}
	return j, nil
}

// openJournal opens only what is for the player's own host.
func (p *Player) openJournal(name JournalName) (*Journal, error) {
	j, err := p.journals.open(name)
	if err == nil && !j.ticket.Host.Key.Equal(p.ticket.Host.Key) {
		t := j.ticket.Terms
		return nil, errors.Join(fmt.Errorf("it is for the %s %q on another host; record with that %[1]s's ticket to send it", t.Noun(), t.Name), j.Store.Close())
	}
	return j, err
}

// age returns how long ago a play began that nobody is recording.
func (j *Journal) age(now time.Time) time.Duration { return now.Sub(j.Play.Started) }

// block returns block n and its key.
func (j *Journal) block(n uint64) (*blocks.Block, keys.Key, error) {
	b, err := j.Store.Get(n)
	link, _ := j.Chain.Link(n)
	return b, link.Key(j.ticket.Secret.ForPlay(j.Play.ID)), err
}

// ReadBack gives take the records of each block that has been sealed, and returns a reader
// that stands after those.
func (j *Journal) ReadBack(take func([]blocks.Record) error) (*blocks.Reader, error) {
	return j.readBack(func(_ *blocks.Reader, records []blocks.Record) error { return take(records) })
}

func (j *Journal) readBack(take func(*blocks.Reader, []blocks.Record) error) (*blocks.Reader, error) {
	reader, err := blocks.NewReader(j.Play)
	if err != nil {
		return nil, err
	}
	for last := j.Store.Have().Max(); reader.Next() <= last; {
		b, key, err := j.block(reader.Next())
		if err != nil {
			return nil, err
		}
		records, err := reader.Open(b, key)
		if err == nil {
			err = take(reader, records)
		}
		if err != nil {
			return nil, err
		}
	}
	return reader, nil
}

// Ended reports whether the journal has its play's last block.
func (j *Journal) Ended() bool {
	reader, err := blocks.NewReader(j.Play)
	b, key, blockErr := j.block(j.Store.Have().Max())
	if err != nil || blockErr != nil {
		return false
	}
	mark, _ := reader.Peek(b, key) // a block that does not open is not the last
	return mark.Last
}

// state is what the host is told of a journal that nobody is recording.
func (j *Journal) state() pb.PlayState {
	switch {
	case j.Ended():
		return pb.PlayState_PLAY_STATE_ENDED
	case j.name.source != noSource && !j.Store.Damaged():
		return pb.PlayState_PLAY_STATE_INTERRUPTED
	}
	return pb.PlayState_PLAY_STATE_ABANDONED
}
