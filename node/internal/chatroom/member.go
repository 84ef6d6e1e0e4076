package chatroom

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/units"
)

const (
	// leaveTime is how long closing waits for the host to hear of it.
	leaveTime = 2 * time.Second
	// memberRetry is about how long a member waits after a call that failed.
	memberRetry = 20 * time.Second
)

// A member is a spectator's [channel]. Once it has joined, it keeps itself in the roster.
type member struct {
	Config
	room    *Room
	joining chan struct{}            // has a token while join runs
	joined  atomic.Pointer[identity] // nil while it is not in the chat
}

type identity struct {
	name string
	key  ed25519.PrivateKey
}

func (m *member) muted(name string) bool       { return m.room.Member(name).GetMuted() }
func (m *member) rules() (time.Duration, bool) { return m.Programme.ChatRules() }
func (m *member) typing() []string             { return m.room.typing() }

func (m *member) name() string {
	if who := m.joined.Load(); who != nil {
		return who.name
	}
	return ""
}

func (m *member) send(said *chatpb.Said) error {
	who := m.joined.Load()
	if who == nil || !m.room.lists(who) {
		return fault.Unreachable("the host has lost touch with this member: say it again once that is mended")
	}
	return m.room.say(said, who.key)
}

func (m *member) join(ctx context.Context, name string, connect func()) error {
	name = strings.TrimSpace(name)
	if err := chat.CheckName(name); err != nil {
		return fault.Invalid("the chat name %q %w", name, err)
	}
	select {
	case m.joining <- struct{}{}:
		defer func() { <-m.joining }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if joined := m.name(); joined == name {
		return nil
	} else if joined != "" {
		return fault.Invalid("this spectator chats as %q: start it again to take another name", joined)
	}
	key, err := loadKey(m.Node, m.Ticket.Terms.ID)
	if err != nil {
		return err
	}
	connect()
	m.room.recall(publicKey(key), m.Programme.Members())
	// After a crash the roster still has it, and the host is not needed.
	who, renewal := &identity{name, key}, time.Duration(0)
	if !m.room.lists(who) {
		if err := m.enrol(ctx, who); err != nil {
			return err
		}
		renewal = jitter(lane.MemberRenewal)
	}
	m.joined.Store(who)
	if !m.Tasks.TryGo(func(ctx context.Context) { m.renew(ctx, who, renewal) }) {
		m.joined.Store(nil)
		return fault.ErrClosed
	}
	return nil
}

// jitter spreads the calls of members who came at once.
func jitter(d time.Duration) time.Duration { return d*3/4 + rand.N(d/2) }

// loadKey derives the match's key from the folder's, so no two matches know it by the same.
func loadKey(cfg config.Config, match [16]byte) (ed25519.PrivateKey, error) {
	path, lock := filepath.Join(cfg.Dir, "chat.key"), flock.New(filepath.Join(cfg.Dir, "chat.lock"))
	if err := lock.Lock(); err != nil {
		return nil, cfg.DiskError(err)
	}
	defer func() { _ = lock.Unlock() }() // it goes with the process at worst
	var stored pb.Identity
	switch err := statefile.Load(path, &stored); {
	case errors.Is(err, fs.ErrNotExist):
		stored.Key = ticket.NewSecret()
		if err := statefile.Save(path, &stored); err != nil {
			return nil, cfg.DiskError(err)
		}
	case err != nil:
		return nil, fmt.Errorf("%w, or delete it and chat under a new name", err)
	}
	mac := hmac.New(sha256.New, stored.Key)
	mac.Write(slices.Concat([]byte(chat.Joining), match[:]))
	return ed25519.NewKeyFromSeed(mac.Sum(nil)), nil
}

func (m *member) enrol(ctx context.Context, who *identity) error {
	trying, cancel := m.trying(ctx)
	defer cancel()
	for cause := gossip.ErrUnreachable; ; {
		err := m.call(trying, who, false)
		if err == nil || errors.Is(err, fault.ErrInvalid) {
			return err
		} else if trying.Err() == nil {
			cause = err
		}
		switch {
		case task.Pause(trying, jitter(2*time.Second), nil):
		case ctx.Err() != nil:
			return ctx.Err()
		case m.Tasks.Context().Err() != nil:
			return fault.ErrClosed
		default:
			return fault.Unreachable("the host did not let %q into the chat in %s (%w): try again later", who.name, units.Exact(lane.FirstContact), cause)
		}
	}
}

// call returns nil once the host has done as asked and, unless that was to leave,
// our own roster shows it.
func (m *member) call(ctx context.Context, who *identity, leave bool) error {
	signed, err := chat.Joining.Sign(who.key, m.Ticket.Terms.ID, &chatpb.MemberRequest{Name: who.name, Leave: leave})
	if err != nil {
		return err
	}
	l, err := m.Net.CallHost(ctx, lane.Member)
	if err != nil {
		return err
	}
	defer l.Close()
	var reply chatpb.HostMember
	if err = l.Send(&chatpb.MemberCall{Signed: signed}); err == nil {
		err = l.Receive(&reply, chat.MaxSigned)
	}
	if refusal, ok := errors.AsType[*gossip.Refusal](err); ok && refusal.Final {
		return fault.Invalid("the host does not let %q into the chat: %w", who.name, err)
	} else if err != nil || leave {
		return err
	}
	if m.Net.HostTime().Sub(time.UnixMilli(reply.UnixMs)).Abs() > 2*time.Second {
		m.room.clockDoubted.Raise()
	}
	if changed := m.Programme.Changed(); !m.room.lists(who) && task.Pause(ctx, 300*time.Millisecond, changed) && !m.room.lists(who) {
		_ = m.Net.Log().Sync(ctx) // the roster tells how it went
	}
	if !m.room.lists(who) {
		return errors.New("its roster has not come")
	}
	return nil
}

// renew keeps up the membership, takes it again if it has lapsed, and ends it with ctx.
func (m *member) renew(ctx context.Context, who *identity, first time.Duration) {
	uptime := m.Node.Machine.Uptime
	due, soonest := uptime()+first, time.Duration(0)
	for ctx.Err() == nil {
		changed := m.Programme.Changed()
		if !m.room.lists(who) {
			due = min(due, soonest)
		}
		if wait := due - uptime(); wait > 0 {
			task.Pause(ctx, wait, changed)
			continue
		}
		err := m.call(ctx, who, false)
		if errors.Is(err, fault.ErrInvalid) {
			m.Node.Logger.Warn("This spectator is no longer in the chat.", "reason", err)
			m.joined.Store(nil)
			return
		}
		if due, soonest = uptime()+jitter(lane.MemberRenewal), uptime()+time.Second; err != nil {
			due = uptime() + jitter(memberRetry)
			soonest = due
		}
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTime)
	defer cancel()
	_ = m.call(leaving, who, true) // or else it lapses
}
