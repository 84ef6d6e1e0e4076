package chatroom

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/units"
)

// clockRecheck is the least time between two looks at the host's clock for chat's sake.
const clockRecheck = 30 * time.Second

// A Room is the spectators' channel on one node. The host, relays and spectators
// all have one, since a message travels only from neighbour to neighbour.
type Room struct {
	net       *gossip.Match
	programme *programme.Programme
	match     [16]byte
	uptime    func() time.Duration
	opened    time.Duration
	listeners *Listeners
	topic     *gossip.Topic
	// clockDoubted is raised when this node may be wrong about the host's clock.
	clockDoubted task.Signal

	mu    sync.Mutex
	floor *chat.Floor
	pace  chat.Pace
}

// Open joins the chat of a match whose log p follows.
func Open(net *gossip.Match, p *programme.Programme, t ticket.Terms, machine config.Machine, to *Listeners) (r *Room, err error) {
	r = &Room{net: net, programme: p, match: t.ID, uptime: machine.Uptime, opened: machine.Uptime(), listeners: to, floor: chat.NewFloor()}
	r.topic, err = net.Chat(r.judge)
	return r, err
}

func (r *Room) now() chat.Moment {
	return chat.Moment{Host: r.net.HostTime(), Listening: r.uptime() - r.opened}
}

// Member returns the roster's entry for a name, or nil.
func (r *Room) Member(name string) *pb.MemberFact {
	who, _ := r.programme.Member(status.ChatMember, name)
	return who.MemberFact
}

// lists reports whether the roster has a member as present, with its key.
func (r *Room) lists(who *identity) bool {
	return programme.Present(r.Member(who.name), publicKey(who.key))
}

func publicKey(key ed25519.PrivateKey) ed25519.PublicKey {
	return ed25519.PublicKey(key[ed25519.SeedSize:])
}

// judge blames a peer only for what every node would have refused, whatever its clock
// and its roster.
func (r *Room) judge(signed []byte) (gossip.Verdict, error) {
	var said chatpb.Said
	key, err := chat.Saying.Open(signed, r.match, &said)
	if err == nil {
		err = chat.Check(&said)
	}
	if err != nil {
		return gossip.Drop, err
	}
	who := r.Member(said.From)
	if !programme.Present(who, key) {
		return gossip.Hold, nil // it may have overtaken the news of its sender's joining
	}
	if !who.Muted {
		if err = r.admit(&said, key, len(signed)); err == nil {
			said.From = r.shownName(said.From)
			r.listeners.Tell(&said, spectatorsChannel)
			return gossip.Pass, nil
		}
	}
	if r.listeners.Refuse(); errors.Is(err, chat.ErrUntimely) {
		r.clockDoubted.Raise()
	}
	return gossip.Drop, nil
}

func (r *Room) admit(said *chatpb.Said, key ed25519.PublicKey, size int) error {
	slow, _ := r.programme.ChatRules()
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	if said.Typing {
		return r.floor.Admit(said, size, now)
	}
	if wait := r.pace.Wait(key, said.UnixMs, slow, now); wait > 0 {
		return fmt.Errorf("the organiser has slowed the chat to one line every %s: wait %s, and say it again", units.Exact(slow), units.Exact(wait))
	}
	err := r.floor.Admit(said, size, now)
	if err == nil {
		r.pace.Note(key, said.UnixMs, now)
	}
	return err
}

// recall is for a member that comes back. The others remember its last line, so it takes
// that to have been as late as it can have been, and says nothing that they would drop.
func (r *Room) recall(key ed25519.PublicKey, roster []programme.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, latest := r.now(), int64(0)
	for _, who := range roster {
		switch {
		case !key.Equal(ed25519.PublicKey(who.Key)):
		case who.Left:
			latest = max(latest, who.Listed.UnixMilli())
		default:
			latest = max(latest, now.Host.Add(-now.Listening).UnixMilli())
		}
	}
	r.pace.Note(key, latest, now)
}

// say holds our own message to the same rules as anybody's, so that we hear of a refusal.
func (r *Room) say(said *chatpb.Said, key ed25519.PrivateKey) error {
	if r.topic.Peers() == 0 {
		return fault.Unreachable("no other node is connected, so nobody would hear that: say it again in a moment")
	}
	// Rounded up, it is never before the room was opened.
	said.UnixMs = r.net.HostTime().UnixMilli() + 1
	signed, err := chat.Saying.Sign(key, r.match, said)
	if err != nil {
		return err
	}
	if err := r.admit(said, publicKey(key), len(signed)); err != nil {
		return fault.Invalid("%w", err)
	}
	if err := r.topic.Publish(signed); err != nil {
		return fault.ErrClosed
	}
	said.From = r.shownName(said.From)
	r.listeners.Tell(said, spectatorsChannel)
	return nil
}

func (r *Room) typing() []string {
	r.mu.Lock()
	typing := r.floor.Typing(r.now())
	r.mu.Unlock()
	return slices.DeleteFunc(typing, func(name string) bool {
		who := r.Member(name)
		return who == nil || who.Left || who.Muted || r.shownName(name) != name
	})
}

// checkClock asks for the host's time when messages seem not to be live: its clock or
// ours may have been set. If the host's was, everybody doubts at once, so the calls are spread.
func (r *Room) checkClock(ctx context.Context) {
	for doubted := r.clockDoubted.Next(); ; {
		select {
		case <-ctx.Done():
			return
		case <-doubted:
		}
		if task.Pause(ctx, rand.N(clockRecheck/6), nil) {
			_ = r.net.Log().Sync(ctx) // the next such message brings another try
		}
		doubted = r.clockDoubted.Next()
		task.Pause(ctx, clockRecheck, nil)
	}
}
