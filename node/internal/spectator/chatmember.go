package spectator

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
	"time"

	"github.com/gofrs/flock"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/units"
)

// This file keeps a spectator in the roster.

const (
	// farewell is how long closing waits for the host to hear of it.
	farewell = 2 * time.Second
	// memberRetry is about how long a member waits after a call that failed.
	memberRetry = 20 * time.Second
)

// JoinChat makes the spectator a member of the chat until it is closed. The name is its
// folder's, so it can be taken again after a restart. A caster has its ticket's name,
// whatever is given. If the host does not take it within 30 seconds the error is
// [ErrUnreachable]; for a name that is refused it is [ErrInvalid]. ctx bounds this call only.
func (s *Spectator) JoinChat(ctx context.Context, name string) error {
	c := &s.chat
	if c.booth != nil {
		return c.booth.join(ctx)
	}
	name = strings.TrimSpace(name)
	if err := chat.CheckName(name); err != nil {
		return fault.Invalid("the chat name %q %w", name, err)
	}
	select {
	case c.joining <- struct{}{}:
		defer func() { <-c.joining }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if joined := s.chatStatus().Name; joined == name {
		return nil
	} else if joined != "" {
		return fault.Invalid("this spectator chats as %q: start it again to take another name", joined)
	}
	key, err := s.chatKey()
	if err != nil {
		return err
	}
	s.wantChat()
	// After a crash the roster still has it, and the host is not needed.
	renewal := time.Duration(0)
	if !programme.Present(c.room.Member(name), chatroom.PublicOf(key)) {
		if err := s.enrol(ctx, name, key); err != nil {
			return err
		}
		renewal = about(lane.MemberRenewal)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !s.whileOpen(func(ctx context.Context) { s.stayMember(ctx, name, key, renewal) }) {
		return fault.ErrClosed
	}
	c.name, c.key = name, key
	return nil
}

// about spreads the calls of members who came at once.
func about(d time.Duration) time.Duration { return d*3/4 + rand.N(d/2) }

// chatKey derives the match's key from the folder's, so no two matches know it by the same.
func (s *Spectator) chatKey() (ed25519.PrivateKey, error) {
	path, lock := filepath.Join(s.cfg.Dir, "chat.key"), flock.New(filepath.Join(s.cfg.Dir, "chat.lock"))
	if err := lock.Lock(); err != nil {
		return nil, s.cfg.DiskError(err)
	}
	defer func() { _ = lock.Unlock() }() // it goes with the process at worst
	var stored pb.Identity
	switch err := statefile.Load(path, &stored); {
	case errors.Is(err, fs.ErrNotExist):
		stored.Key = ticket.NewSecret()
		if err := statefile.Save(path, &stored); err != nil {
			return nil, s.cfg.DiskError(err)
		}
	case err != nil:
		return nil, fmt.Errorf("%w, or delete it and chat under a new name", err)
	}
	mac := hmac.New(sha256.New, stored.Key)
	mac.Write(slices.Concat([]byte(chat.Joining), s.ticket.Terms.ID[:]))
	return ed25519.NewKeyFromSeed(mac.Sum(nil)), nil
}

func (s *Spectator) enrol(ctx context.Context, name string, key ed25519.PrivateKey) error {
	trying, cancel := context.WithTimeout(ctx, lane.FirstContact)
	defer cancel()
	defer context.AfterFunc(s.tasks.Context(), cancel)()
	for cause := gossip.ErrUnreachable; ; {
		err := s.callAsMember(trying, &chatpb.MemberRequest{Name: name}, key)
		if err == nil || errors.Is(err, fault.ErrInvalid) {
			return err
		} else if trying.Err() == nil {
			cause = err
		}
		switch {
		case task.Pause(trying, about(2*time.Second), nil):
		case ctx.Err() != nil:
			return ctx.Err()
		case s.tasks.Context().Err() != nil:
			return fault.ErrClosed
		default:
			return fault.Unreachable("the host did not let %q into the chat in %s (%w): try again later", name, units.Exact(lane.FirstContact), cause)
		}
	}
}

// callAsMember returns nil once the host has done as asked and, unless that was to leave,
// our own roster shows it.
func (s *Spectator) callAsMember(ctx context.Context, request *chatpb.MemberRequest, key ed25519.PrivateKey) error {
	signed, err := chat.Joining.Sign(key, s.ticket.Terms.ID, request)
	if err != nil {
		return err
	}
	l, err := s.net.CallHost(ctx, lane.Member)
	if err != nil {
		return err
	}
	defer l.Close()
	var reply chatpb.HostMember
	if err = l.Send(&chatpb.MemberCall{Signed: signed}); err == nil {
		err = l.Receive(&reply, chat.MaxSigned)
	}
	if refusal, ok := errors.AsType[*gossip.Refusal](err); ok && refusal.Final {
		return fault.Invalid("the host does not let %q into the chat: %w", request.Name, err)
	} else if err != nil || request.Leave {
		return err
	}
	if s.net.HostTime().Sub(time.UnixMilli(reply.UnixMs)).Abs() > 2*time.Second {
		s.chat.room.Doubt.Raise()
	}
	listed := func() bool { return programme.Present(s.chat.room.Member(request.Name), chatroom.PublicOf(key)) }
	if changed := s.programme.Changed(); !listed() && task.Pause(ctx, 300*time.Millisecond, changed) && !listed() {
		_ = s.net.Log().Sync(ctx) // the roster tells how it went
	}
	if !listed() {
		return errors.New("its roster has not come")
	}
	return nil
}

// stayMember renews the membership, takes it up again if it has lapsed, and ends it with ctx.
func (s *Spectator) stayMember(ctx context.Context, name string, key ed25519.PrivateKey, first time.Duration) {
	c, uptime := &s.chat, s.cfg.Machine.Uptime
	due, rested := uptime()+first, time.Duration(0)
	for ctx.Err() == nil {
		changed := s.programme.Changed()
		if !programme.Present(c.room.Member(name), chatroom.PublicOf(key)) {
			due = min(due, rested)
		}
		if wait := due - uptime(); wait > 0 {
			task.Pause(ctx, wait, changed)
			continue
		}
		err := s.callAsMember(ctx, &chatpb.MemberRequest{Name: name}, key)
		if errors.Is(err, fault.ErrInvalid) {
			s.cfg.Logger.Warn("This spectator is no longer in the chat.", "reason", err)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.name = ""
			return
		}
		if due, rested = uptime()+about(lane.MemberRenewal), uptime()+time.Second; err != nil {
			due = uptime() + about(memberRetry)
			rested = due
		}
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	_ = s.callAsMember(parting, &chatpb.MemberRequest{Name: name, Leave: true}, key) // or else it lapses
}
