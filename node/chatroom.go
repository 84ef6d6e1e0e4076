package node

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// A chatRoom is the spectators' channel on one node. The host, relays and spectators
// all have one, since a message travels only from neighbour to neighbour.
type chatRoom struct {
	net       *gossip.Match
	match     [16]byte
	uptime    func() time.Duration
	opened    time.Duration
	listeners *listeners
	topic     *gossip.Topic
	// doubt is raised when this node may be wrong about the host's clock.
	doubt task.Signal

	mu    sync.Mutex
	floor *chat.Floor
	// members is read from the log itself, when it is next needed after outdated is closed.
	// So no message waits for the host's disk, or is judged by an older roster.
	members  map[[2]string]*pb.MemberFact // by kind and name
	outdated <-chan struct{}
}

func openChatRoom(net *gossip.Match, t terms, machine Machine, to *listeners) (r *chatRoom, err error) {
	r = &chatRoom{net: net, match: t.id, uptime: machine.Uptime, opened: machine.Uptime(), listeners: to, floor: chat.NewFloor()}
	r.topic, err = net.Chat(r.judge)
	return r, err
}

func (r *chatRoom) now() chat.Moment {
	return chat.Moment{Host: r.net.HostTime(), Listening: r.uptime() - r.opened}
}

func (r *chatRoom) member(name string) *pb.MemberFact { return r.listed(ChatMember, name) }

func (r *chatRoom) muted(name string) bool { return r.member(name).GetMuted() }

// listed returns the roster's entry for a name, or nil.
func (r *chatRoom) listed(kind MemberKind, name string) *pb.MemberFact {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-r.outdated:
		r.members = nil
	default:
	}
	if r.members == nil {
		var facts []gossip.Fact
		facts, r.outdated = r.net.Log().Facts()
		r.members = map[[2]string]*pb.MemberFact{}
		for _, m := range readProgramme(facts).members {
			r.members[[2]string{m.Kind, m.Name}] = m.MemberFact
		}
	}
	return r.members[[2]string{string(kind), name}]
}

// present reports whether who is in the chat, with that key.
func present(who *pb.MemberFact, key ed25519.PublicKey) bool {
	return who != nil && !who.Left && bytes.Equal(who.Key, key)
}

func publicOf(key ed25519.PrivateKey) ed25519.PublicKey {
	return ed25519.PublicKey(key[ed25519.SeedSize:])
}

// judge blames a peer only for what every node would have refused, whatever its clock
// and its roster.
func (r *chatRoom) judge(signed []byte) (gossip.Verdict, error) {
	var said chatpb.Said
	key, err := chat.Saying.Open(signed, r.match, &said)
	if err == nil {
		err = chat.Check(&said)
	}
	if err != nil {
		return gossip.Drop, err
	}
	who := r.member(said.From)
	if !present(who, key) {
		return gossip.Hold, nil // it may have overtaken the news of its sender's joining
	}
	if !who.Muted {
		if err = r.admit(&said, len(signed)); err == nil {
			r.listeners.tell(&said, spectatorsChannel)
			return gossip.Pass, nil
		}
	}
	if r.listeners.refuse(); errors.Is(err, chat.ErrUntimely) {
		r.doubt.Raise()
	}
	return gossip.Drop, nil
}

func (r *chatRoom) admit(said *chatpb.Said, size int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.floor.Admit(said, size, r.now())
}

// say holds our own message to the same rules as anybody's, so that we hear of a refusal.
func (r *chatRoom) say(said *chatpb.Said, key ed25519.PrivateKey) error {
	if !present(r.member(said.From), publicOf(key)) {
		return kindError{ErrUnreachable, errors.New("the host has lost touch with this member: say it again once that is mended")}
	}
	if r.topic.Peers() == 0 {
		return kindError{ErrUnreachable, errors.New("no other node is connected, so nobody would hear that: say it again in a moment")}
	}
	// Rounded up, it is never before the room was opened.
	said.UnixMs = r.net.HostTime().UnixMilli() + 1
	signed, err := chat.Saying.Sign(key, r.match, said)
	if err != nil {
		return err
	}
	if err := r.admit(said, len(signed)); err != nil {
		return invalid("%w", err)
	}
	if err := r.topic.Publish(signed); err != nil {
		return errClosed
	}
	r.listeners.tell(said, spectatorsChannel)
	return nil
}

func (r *chatRoom) typing() []string {
	r.mu.Lock()
	typing := r.floor.Typing(r.now())
	r.mu.Unlock()
	return slices.DeleteFunc(typing, func(name string) bool {
		who := r.member(name)
		return who == nil || who.Left || who.Muted
	})
}
