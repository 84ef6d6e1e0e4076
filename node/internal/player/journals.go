package player

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file looks after the journals that earlier players left in the folder.

// A journalName is a journal's folder. It says enough to order and to find journals
// that other processes hold locked.
type journalName struct {
	serial uint64
	seat   string // a digest of the match and the seat
	source string // a digest of the followed file's path, or noSource
	play   [32]byte
}

const noSource = "0"

var journalPattern = regexp.MustCompile(`^(\d{8,18})-([0-9a-f]{8})-([0-9a-f]{1,16})-([0-9a-f]{64})$`)

func (n journalName) String() string {
	return fmt.Sprintf("%08d-%s-%s-%x", n.serial, n.seat, n.source, n.play)
}

type journalFolder struct {
	journalName
	size    int64
	changed time.Time
}

func (p *Player) journalDir(n journalName) string {
	return filepath.Join(p.cfg.Dir, "journals", n.String())
}

// journals lists the folder's journals, oldest first.
func (p *Player) journals() []journalFolder {
	var found []journalFolder
	for _, f := range disk.Folders(filepath.Join(p.cfg.Dir, "journals"), "blocks") {
		if parts := journalPattern.FindStringSubmatch(f.Name); parts != nil {
			serial, _ := strconv.ParseUint(parts[1], 10, 64) // the pattern has checked both
			play, _ := hex.DecodeString(parts[4])
			found = append(found, journalFolder{journalName{serial, parts[2], parts[3], [32]byte(play)}, f.Size, f.Changed})
		}
	}
	return found
}

// nextJournalName returns a name for a new journal, still with the id of the
// seat's newest play in the folder, if there is one.
func (p *Player) nextJournalName(source string) journalName {
	seat := sha256.Sum256(append(p.ticket.Terms.ID[:], p.ticket.Seat...))
	name := journalName{serial: 1, seat: hex.EncodeToString(seat[:4]), source: noSource}
	if source != "" {
		name.source = sourceDigest(source)
	}
	for _, j := range p.journals() {
		if name.serial = j.serial + 1; j.seat == name.seat {
			name.play = j.play
		}
	}
	return name
}

func sourceDigest(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:8])
}

// expireJournals removes journals that are over the limits of age and size, oldest
// first. It warns as they come near, and removes only what an earlier run warned of.
func (p *Player) expireJournals() {
	journals := p.journals()
	var total int64
	for _, j := range journals {
		total += j.size
	}
	for _, j := range journals {
		age := p.cfg.Machine.Now().Sub(j.changed)
		if total <= config.KeepBytes-config.KeepBytes/8 && age <= config.KeepTime-config.KeepTime/7 {
			continue
		}
		dir := p.journalDir(j.journalName)
		if p.warnedBefore(dir) && (total > config.KeepBytes || age > config.KeepTime) && config.RemoveStore(dir) {
			p.logger.Warn("An expired journal was removed.", "journal", dir)
		}
		total -= j.size
	}
}

// warnedBefore warns of a journal once, and reports whether an earlier player did.
func (p *Player) warnedBefore(dir string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warned[dir] {
		return false
	}
	mark := filepath.Join(dir, "warned")
	if _, err := os.Stat(mark); err == nil {
		return true
	}
	p.warned[dir] = true
	p.logger.Warn("A journal that the host may lack is near the limit of 7 days or 1 GiB, past which the next recording removes it. Let it reach the host, or copy it.", "journal", dir)
	_ = os.WriteFile(mark, nil, 0o600) // without it, the next player warns again
	return false
}

// A debt is an old journal that is being delivered, or waiting its turn.
type debt struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func (p *Player) adoptJournals() {
	var turn <-chan struct{}
	for _, j := range p.journals() {
		turn = p.adoptJournal(j.journalName, turn)
	}
}

// adoptJournal delivers an old journal in the background. It takes its place after
// turn, if that is not nil, is closed, and returns the next journal's turn.
func (p *Player) adoptJournal(name journalName, turn <-chan struct{}) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	ctx, cancel := context.WithCancel(p.tasks.Context())
	d, next := &debt{cancel, make(chan struct{})}, make(chan struct{})
	p.debts[name.String()] = d
	p.tasks.Go(func(context.Context) {
		if turn != nil {
			select {
			case <-turn:
			case <-ctx.Done():
			}
		}
		select {
		case p.repairs <- struct{}{}:
			close(next)
			p.payDebt(ctx, name)
			<-p.repairs
		case <-ctx.Done():
			close(next)
		}
		cancel()
		p.mu.Lock()
		delete(p.debts, name.String())
		p.mu.Unlock()
		close(d.done)
		p.changed.Raise()
	})
	return next
}

// takeBack stops delivering an old journal, so that it can be resumed.
func (p *Player) takeBack(name journalName) {
	p.mu.Lock()
	d := p.debts[name.String()]
	p.mu.Unlock()
	if d != nil {
		d.cancel()
		<-d.done
	}
}

// payDebt delivers an old journal. The host spreads it and releases its keys.
func (p *Player) payDebt(ctx context.Context, name journalName) {
	dir := p.journalDir(name)
	j, err := p.openJournal(name)
	if err != nil {
		if !errors.Is(err, blocks.ErrLocked) && !errors.Is(err, fs.ErrNotExist) {
			p.logger.Warn("An earlier journal cannot be delivered.", "journal", dir, "error", err)
		}
		return
	}
	net, err := p.matchOf(j.ticket)
	if err != nil {
		_ = j.Store.Close() // it was only read
		return
	}
	d := newDelivery(p, net, j.Holder, j.state(name))
	d.run(ctx)
	if d.confirmed && d.resent > 0 {
		p.logger.Info("The rest of an earlier play has reached the host.", "seat", j.Play.Seat, "round", d.round)
	}
	if d.confirmed && d.released && d.state != pb.PlayState_PLAY_STATE_INTERRUPTED {
		_ = j.Store.Remove() // the next player tries again
	} else {
		_ = j.Store.Close() // it was only read
	}
}

// An oldJournal is one that this process did not create.
type oldJournal struct {
	*holder.Holder
	ticket ticket.Ticket
}

func (p *Player) openJournal(name journalName) (*oldJournal, error) {
	stored, err := holder.Open(p.journalDir(name))
	if err != nil {
		return nil, err
	}
	j := &oldJournal{}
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
func (j *oldJournal) block(n uint64) (*blocks.Block, keys.Key, error) {
	b, err := j.Store.Get(n)
	link, _ := j.Chain.Link(n)
	return b, link.Key(j.ticket.Secret.ForPlay(j.Play.ID)), err
}

func (j *oldJournal) state(name journalName) pb.PlayState {
	reader, err := blocks.NewReader(j.Play)
	if b, key, blockErr := j.block(j.Store.Have().Max()); err == nil && blockErr == nil {
		if mark, _ := reader.Peek(b, key); mark.Last { // a block that does not open is not the last
			return pb.PlayState_PLAY_STATE_ENDED
		}
	}
	if name.source != noSource && !j.Store.Damaged() {
		return pb.PlayState_PLAY_STATE_INTERRUPTED
	}
	return pb.PlayState_PLAY_STATE_ABANDONED
}

// matchOf returns the player's part in a match of its own ticket's host.
func (p *Player) matchOf(t ticket.Ticket) (*gossip.Match, error) {
	if t.Terms.ID == p.ticket.Terms.ID {
		return p.net, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.others[t.Terms.ID] == nil {
		t.Host = p.ticket.Host // the newer addresses
		m, err := t.Join(p.node, gossip.Player)
		if err != nil {
			return nil, err
		}
		p.others[t.Terms.ID] = m
	}
	return p.others[t.Terms.ID], nil
}
