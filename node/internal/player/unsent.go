package player

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file is the plays that stay on the player's machine: those that the host has refused,
// and a tournament's games between matches. Each has a mark in its journal's folder.

const (
	unsentFile = "unsent"
	// idLength is how many hexadecimal digits of a play's id name it for the user.
	idLength = 8
)

// UnsentPlay is node.UnsentPlay.
type UnsentPlay struct {
	ID, Match, Tournament, Seat string
	Started                     time.Time
	Size                        int64
	Reason                      string
}

func (n JournalName) id() string { return hex.EncodeToString(n.play[:])[:idLength] }

// mark returns nil for a journal that has none.
func (f *journalFolder) mark(name JournalName) *pb.Unsent {
	mark := &pb.Unsent{}
	if statefile.Load(filepath.Join(f.path(name), unsentFile), mark) != nil {
		return nil
	}
	return mark
}

// keepUnsent marks a play, and says why it stays unless that has been said before.
func (p *Player) keepUnsent(j *Journal, match string, cause error) {
	if j.unsent != nil {
		return
	}
	stays, final := errors.AsType[unplaced](cause)
	mark := &pb.Unsent{
		Match: match, Tournament: j.ticket.Terms.Tournament, Seat: j.Play.Seat, StartedUnixMs: j.Play.Started.UnixMilli(),
		Reason: strings.ToValidUTF8(cause.Error(), "?"), Final: final && stays.match == nil,
	}
	_ = statefile.Save(filepath.Join(p.journals.path(j.name), unsentFile), mark) // or else it is said again
	switch {
	case stays.match != nil:
		p.logger.Warn("A play was recorded before its match's settings were known, so it is sent once it has ended.", "match", stays.match.Name)
	case errors.Is(cause, errBetweenMatches):
		p.logger.Info("This game is in no match, so it stays on this machine.", "play", j.name.id())
	default:
		p.logger.Error("A play cannot be delivered. It is kept, to be sent to another match or discarded (delaycast unsent).",
			"match", cmp.Or(match, j.ticket.Terms.Name), "play", j.name.id(), "reason", cause)
	}
}

// UnsentPlays is node.UnsentPlays.
func UnsentPlays(cfg config.Config) (found []UnsentPlay) {
	f := &journalFolder{cfg: cfg}
	for _, j := range f.list() {
		if m := f.mark(j.JournalName); m != nil {
			found = append(found, UnsentPlay{j.id(), m.Match, m.Tournament, m.Seat, time.UnixMilli(m.StartedUnixMs), j.size, m.Reason})
		}
	}
	return found
}

func (f *journalFolder) findUnsent(id string) (JournalName, error) {
	var known []string
	for _, j := range f.list() {
		if f.mark(j.JournalName) == nil {
			continue
		}
		if known = append(known, j.id()); strings.EqualFold(strings.TrimSpace(id), j.id()) {
			return j.JournalName, nil
		}
	}
	if len(known) == 0 {
		return JournalName{}, fault.Invalid("there is no unsent play %.40q in %s, nor any other: check that this is the recorder's folder", id, f.cfg.Dir)
	}
	return JournalName{}, fault.Invalid("there is no unsent play %.40q in %s: choose one of %s", id, f.cfg.Dir, names.Some(known, ", "))
}

func errInUse(id string) error {
	return fmt.Errorf("the play %s is still being recorded or offered to the host: try again when its game has ended", id)
}

// DiscardUnsent is node.DiscardUnsent.
func DiscardUnsent(cfg config.Config, id string) error {
	f := &journalFolder{cfg: cfg}
	name, err := f.findUnsent(id)
	if err == nil && !config.RemoveStore(f.path(name)) {
		return errInUse(id)
	}
	return err
}

// SendUnsent is node.Player.SendUnsent.
func (p *Player) SendUnsent(ctx context.Context, id, match string) error {
	name, err := p.journals.findUnsent(id)
	if err != nil {
		return err
	}
	terms, err := p.chosenMatch(ctx, match, time.UnixMilli(p.journals.mark(name).GetStartedUnixMs()))
	if err != nil {
		return err
	}
	p.pending.cancel(name)
	j, err := p.journals.open(name)
	if errors.Is(err, blocks.ErrLocked) {
		return errInUse(id)
	} else if err != nil {
		return err
	}
	if name, err = p.replace(j, terms); err != nil {
		return err
	}
	return p.deliverJournal(ctx, name)
}

// chosenMatch returns a tournament's match by its name, or else the ticket's own, for a play that began then.
func (p *Player) chosenMatch(ctx context.Context, name string, began time.Time) (ticket.Terms, error) {
	t := p.ticket
	switch {
	case !t.Terms.IsTournament() && (name == "" || names.Same(name, t.Terms.Name)):
		return t.Terms, nil
	case !t.Terms.IsTournament():
		return t.Terms, fault.Invalid("that ticket is for the match %q alone: use a ticket of %q", t.Terms.Name, name)
	case name == "":
		return t.Terms, fault.Invalid("that ticket is for all of the tournament %q: name the match", t.Terms.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, lane.FirstContact)
	defer cancel()
	for {
		terms, err := p.ask(ctx, t, func(call *pb.PlaceCall) {
			call.Match, call.AgeMs = name, uint64(max(p.cfg.Machine.Now().Sub(began), 0).Milliseconds())
		})
		if _, none := errors.AsType[unplaced](err); none || isFinal(err) {
			return terms, fault.Invalid("%w", err)
		} else if err == nil {
			return terms, nil
		} else if !task.Pause(ctx, lane.RedialEvery, nil) {
			return terms, fault.Unreachable("the host of %q did not answer (%w): check that it is running, and try again", t.Terms.Name, err)
		}
	}
}

func isFinal(err error) bool {
	refusal, ok := errors.AsType[*gossip.Refusal](err)
	return ok && refusal.Final
}
