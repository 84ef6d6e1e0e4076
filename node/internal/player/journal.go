package player

import (
	"errors"
	"fmt"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Journal is one play on the player's disk, open and locked.
type Journal struct {
	*holder.Holder
	name JournalName
	// ticket is the one that it was recorded with.
	ticket ticket.Ticket
}

func (p *Player) openJournal(name JournalName) (*Journal, error) {
	stored, err := holder.Open(p.journals.path(name))
	if err != nil {
		return nil, err
	}
	j := &Journal{name: name}
	if j.ticket, err = ticket.Parse(stored.Head.Ticket); err == nil && !j.ticket.Host.Key.Equal(p.ticket.Host.Key) {
		err = fmt.Errorf("it is for the match %q on another host; record with that match's ticket to send it", j.ticket.Terms.Name)
	}
	if err == nil {
		j.Holder, err = holder.New(j.ticket.Terms, p.cfg.Machine.Uptime, stored)
	}
	if err != nil {
		return nil, errors.Join(err, stored.Store.Close())
	}
	return j, nil
}

// block returns block n and its key.
func (j *Journal) block(n uint64) (*blocks.Block, keys.Key, error) {
	b, err := j.Store.Get(n)
	link, _ := j.Chain.Link(n)
	return b, link.Key(j.ticket.Secret.ForPlay(j.Play.ID)), err
}

// ReadBack gives take the records of each block that has been sealed, and returns a reader
// that stands after those.
func (j *Journal) ReadBack(take func([]blocks.Record) error) (*blocks.Reader, error) {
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
			err = take(records)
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
