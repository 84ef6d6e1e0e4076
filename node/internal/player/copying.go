package player

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file seals a play anew for another match, since its opening and its keys are of one alone.

// replace makes a journal of j's play for a match, and then removes j. It closes j in any case.
func (p *Player) replace(j *Journal, match ticket.Terms) (JournalName, error) {
	if j.Terms.Game != match.Game {
		return j.name, errors.Join(fault.Invalid("the play is of the game %s, and the match %q of %s: choose another match", j.Terms.Game, match.Name, match.Game), j.Store.Close())
	}
	// Until it is whole, the copy is offered to nobody.
	to, err := p.newJournal(blocks.Opening{Started: j.Play.Started, GameID: j.Play.GameID, Stream: j.Play.Stream}, match, "", &pb.Unsent{
		Tournament: match.Tournament, Seat: p.ticket.Seat, StartedUnixMs: j.Play.Started.UnixMilli(), Final: true,
		Reason: "it is an unfinished copy of the play " + j.name.id(),
	})
	if err != nil {
		return j.name, errors.Join(err, j.Store.Close())
	}
	if err = p.copyPlay(to, j); err == nil && match.InTournament() {
		err = to.Store.Note(pb.Marshal(&pb.Note{Placed: match.Encode()}))
	}
	if err = cmp.Or(err, to.Store.Sync()); err == nil {
		err = os.Remove(filepath.Join(p.journals.path(to.name), unsentFile))
	}
	if err != nil {
		return j.name, errors.Join(err, to.Store.Remove(), j.Store.Close())
	}
	return to.name, errors.Join(to.Store.Close(), j.Store.Remove())
}

// copyPlay keeps each record's time, and the way in which the play has ended.
func (p *Player) copyPlay(to, from *Journal) error {
	start, err := blocks.NewReader(to.Play)
	if err != nil {
		return err
	}
	w, err := blocks.NewWriter(start, p.ticket.SeatKey, to.Chain, p.ticket.Secret.ForPlay(to.Play.ID))
	if err != nil {
		return err
	}
	var at, next time.Duration
	var details map[string]string
	cut := func() (last bool, _ error) {
		b, last := w.Cut(func() time.Duration { return at })
		if _, err := to.Store.Put(b); err != nil {
			return true, p.cfg.DiskError(err)
		}
		p.logger.Debug("A block is sealed.", "play", to.Play, "block", b.Number)
		next = at + to.Play.Interval
		return last, nil
	}
	read, err := from.readBack(func(r *blocks.Reader, records []blocks.Record) error {
		changes := map[string]string{}
		for key := range details {
			changes[key] = ""
		}
		details = r.Details()
		maps.Copy(changes, details)
		w.SetName(r.Name())
		if err := w.SetDetails(changes); err != nil {
			return err
		}
		for _, record := range records {
			if record.Section == blocks.Revision && to.Play.SameGame {
				return fault.Invalid("the game saved its file anew, which a same-game match cannot carry: send its finished file with --replay")
			}
			if err := w.Write(record); err != nil {
				return err
			}
		}
		at = r.Time()
		for _, full := w.Waiting(); full || at >= next; _, full = w.Waiting() {
			if last, err := cut(); last {
				return cmp.Or(err, blocks.ErrTooLong)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	ended, reason := read.Ended()
	if !ended {
		reason = "the recorder stopped"
	}
	for w.End(reason); ; {
		if last, err := cut(); last {
			return err
		}
	}
}
