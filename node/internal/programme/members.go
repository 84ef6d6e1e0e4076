package programme

import (
	"bytes"
	"crypto/ed25519"
	"maps"
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// An Entry is what the match log says of a member.
type Entry struct {
	*pb.MemberFact
	Listed time.Time
}

func memberKey(kind, name string) string { return memberPrefix + kind + "/" + name }

// MemberFact returns the fact that lists a member.
func MemberFact(who *pb.MemberFact) gossip.Fact {
	return gossip.Fact{Key: memberKey(who.Kind, who.Name), Value: pb.Marshal(who)}
}

// Member returns the entry of exactly that name.
func (p *Programme) Member(kind status.MemberKind, name string) (Entry, bool) {
	p.lock()
	defer p.mu.Unlock()
	who, ok := p.members[memberKey(string(kind), name)]
	return who, ok
}

// Members returns the roster, by kind and name.
func (p *Programme) Members() (members []Entry) {
	p.lock()
	defer p.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(p.members)) {
		members = append(members, p.members[key])
	}
	return members
}

// Present reports whether who is in the chat, with that key.
func Present(who *pb.MemberFact, key ed25519.PublicKey) bool {
	return who != nil && !who.Left && bytes.Equal(who.Key, key)
}

// ChatRules returns the least time between a member's lines, or 0, and whether the chat is closed to newcomers.
func (p *Programme) ChatRules() (slow time.Duration, closed bool) {
	p.lock()
	defer p.mu.Unlock()
	return time.Duration(p.chat.GetSlowMs()) * time.Millisecond, p.chat.GetClosed()
}

// ChatRulesFact returns the fact that tells them.
func ChatRulesFact(slow time.Duration, closed bool) gossip.Fact {
	// A fact that is empty would remove its key, and a restored host could not tell which is newer.
	return gossip.Fact{Key: chatKey, Value: pb.Marshal(&chatpb.Rules{SlowMs: new(uint32(slow.Milliseconds())), Closed: closed})}
}
