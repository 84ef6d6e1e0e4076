package gossip

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pubsubpb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/network"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

func signEntry(t testing.TB, g *Log, key ed25519.PrivateKey, body []byte) []byte {
	return encode(t, &pb.SignedEntry{Body: body, Signature: ed25519.Sign(key, g.signedPart(body))})
}

// entryBody encodes an entry whose facts are written as "key=value".
func entryBody(t testing.TB, number uint64, snapshot bool, facts ...string) []byte {
	entry := &pb.Entry{Version: entryVersion, Number: number, Snapshot: snapshot}
	for _, fact := range facts {
		key, value, _ := strings.Cut(fact, "=")
		entry.Facts = append(entry.Facts, &pb.Fact{Key: key, Value: []byte(value)})
	}
	return encode(t, entry)
}

func listFacts(g *Log) string {
	facts, _ := g.Facts()
	var list []string
	for _, f := range facts {
		list = append(list, f.Key+"="+string(f.Value))
	}
	return strings.Join(list, " ")
}

func TestLogAppliesEachEntryOnceAndInOrder(t *testing.T) {
	g := joinAs(t, offlineNode(t), Spectator).Log()
	for _, step := range []struct {
		name    string
		body    []byte
		applied bool
		want    string
	}{
		{"an entry before any snapshot", entryBody(t, 1, false, "a=0"), false, ""},
		{"a snapshot", entryBody(t, 1, true, "b=1", "a=1"), true, "a=1 b=1"},
		{"the next entry", entryBody(t, 2, false, "a=2"), true, "a=2 b=1"},
		{"the same again", entryBody(t, 2, false, "a=2"), false, "a=2 b=1"},
		{"after a gap", entryBody(t, 4, false, "a=4"), false, "a=2 b=1"},
		{"a removal", entryBody(t, 3, false, "a="), true, "b=1"},
		{"an older snapshot", entryBody(t, 1, true, "b=1", "a=1"), false, "b=1"},
		{"a snapshot of the present", entryBody(t, 3, true, "c=3"), false, "b=1"},
		{"a snapshot after a gap", entryBody(t, 9, true, "c=9"), true, "c=9"},
		{"an unknown field", append(entryBody(t, 10, false, "d=10"), 15<<3, 1), true, "c=9 d=10"},
	} {
		_, changed := g.Facts()
		applied, err := g.apply(signEntry(t, g, hostKey, step.body))
		told := false
		select {
		case <-changed:
			told = true
		default:
		}
		if err != nil || applied != step.applied || told != step.applied || listFacts(g) != step.want {
			t.Fatalf("%s: got %q, applied %v, told %v, %v; want %q", step.name, listFacts(g), applied, told, err, step.want)
		}
	}
}

func TestLogRefuses(t *testing.T) {
	n := offlineNode(t)
	g, other := joinAs(t, n, Spectator).Log(), joinAs(t, n, Spectator).Log()
	other.match.cfg.ID[0]++
	body := entryBody(t, 1, true, "a=1")
	for name, signed := range map[string][]byte{
		"another signer":  signEntry(t, g, seatKey, body),
		"another match":   signEntry(t, other, hostKey, body),
		"no signature":    encode(t, &pb.SignedEntry{Body: body}),
		"signed nonsense": signEntry(t, g, hostKey, []byte{0xff}),
	} {
		if err := g.Restore([][]byte{signed}); err == nil || g.number() != 0 {
			t.Errorf("%s: got %v, and the log is at %d", name, err, g.number())
		}
	}
	err := g.Restore([][]byte{signEntry(t, g, hostKey, encode(t, &pb.Entry{Version: 2, Number: 1, Snapshot: true}))})
	if version, ok := errors.AsType[*blocks.VersionError](err); !ok || version.Found != 2 || version.Known != 1 {
		t.Errorf("version 2: got %v", err)
	}
}

func TestLogStaysWithinItsHorizon(t *testing.T) {
	n := offlineNode(t)
	host := joinAs(t, n, Host).Log()
	// Each follower asks for what it has missed once in so many entries.
	followers := map[int]*Log{}
	for _, every := range []int{1, 7, logHorizon + 1, logHorizon + 20} {
		followers[every] = joinAs(t, n, Spectator).Log()
	}
	var saved [][]byte
	for i := 1; i <= logHorizon+20; i++ {
		facts := []Fact{{Key: fmt.Sprint(i), Value: []byte("x")}, {Key: fmt.Sprint(i - 30)}}
		check(t, host.Append(hostKey, nil, facts, func(Entry) error { return nil }))
		saved = host.after(0)
		if len(saved) > logHorizon+1 || len(host.after(host.number())) > 0 {
			t.Fatalf("after entry %d, %d are kept", i, len(saved))
		}
		for every, g := range followers {
			if i%every == 0 {
				check(t, g.Restore(host.after(g.number())))
				if g.number() != uint64(i) || listFacts(g) != listFacts(host) {
					t.Fatalf("at entry %d, who asks every %d is at %d with %q", i, every, g.number(), listFacts(g))
				}
			}
		}
	}
	restarted := joinAs(t, n, Host).Log()
	check(t, restarted.Restore(saved))
	if facts, _ := restarted.Facts(); len(facts) != 30 || listFacts(restarted) != listFacts(host) || restarted.number() != host.number() {
		t.Errorf("a restarted host is at %d with %q", restarted.number(), listFacts(restarted))
	}
}

func TestEntryThatIsNotSavedDoesNotExist(t *testing.T) {
	g, full, now := joinAs(t, offlineNode(t), Host).Log(), errors.New("the disk is full"), time.UnixMilli(5000)
	err := g.Append(hostKey, nil, []Fact{{Key: "a", Value: []byte("lost")}}, func(Entry) error { return full })
	if !errors.Is(err, full) || g.number() != 0 {
		t.Fatalf("got %v, and the log is at %d", err, g.number())
	}
	check(t, g.Append(hostKey, nil, []Fact{{Key: "b", Value: []byte("kept"), Received: now}}, func(Entry) error { return nil }))
	if facts, _ := g.Facts(); listFacts(g) != "b=kept" || g.number() != 1 || !facts[0].Received.Equal(now) || !facts[0].Produced.Equal(now) {
		t.Errorf("entry %d gives %+v", g.number(), facts)
	}
}

func onTopic(t *testing.T, g *Log, data []byte) pubsub.ValidationResult {
	return g.validate(t.Context(), stranger, &pubsub.Message{Message: &pubsubpb.Message{Data: data}})
}

func TestTopicPassesOnOnlyWhatIsNew(t *testing.T) {
	g := joinAs(t, offlineNode(t), Spectator).Log()
	nonce := make([]byte, g.cipher().NonceSize())
	seal := func(signed []byte) []byte { return g.cipher().Seal(slices.Clone(nonce), nonce, signed, nil) }
	first := signEntry(t, g, hostKey, entryBody(t, 1, true, "a=1"))
	for _, step := range []struct {
		name string
		data []byte
		want pubsub.ValidationResult
	}{
		{"nothing", nil, pubsub.ValidationReject},
		{"not encrypted", first, pubsub.ValidationReject},
		{"not the host's", seal(signEntry(t, g, seatKey, entryBody(t, 1, true))), pubsub.ValidationReject},
		{"new", seal(first), pubsub.ValidationAccept},
		{"old", seal(first), pubsub.ValidationIgnore},
		{"of a later version", seal(signEntry(t, g, hostKey, encode(t, &pb.Entry{Version: 2, Number: 2}))), pubsub.ValidationIgnore},
	} {
		if got := onTopic(t, g, step.data); got != step.want {
			t.Errorf("%s: got %v, want %v", step.name, got, step.want)
		}
	}
}

func FuzzLogEntry(f *testing.F) {
	n := offlineNode(f)
	f.Add(entryBody(f, 1, true, "a=1"), entryBody(f, 2, false, "a=", "b=2"))
	f.Add(signEntry(f, joinAs(f, n, Host).Log(), hostKey, entryBody(f, 5, true, "a=1")), entryBody(f, 4, true))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		g := joinAs(t, n, Spectator).Log()
		for _, signed := range [][]byte{first, signEntry(t, g, hostKey, first), signEntry(t, g, hostKey, second)} {
			head, facts := g.number(), listFacts(g)
			if applied, _ := g.apply(signed); applied && g.number() <= head || !applied && (g.number() != head || listFacts(g) != facts) {
				t.Fatalf("applied %v, and the log goes from %d to %d", applied, head, g.number())
			}
		}
		joiner := joinAs(t, n, Spectator).Log()
		check(t, joiner.Restore(g.after(0)))
		if listFacts(joiner) != listFacts(g) || !slices.EqualFunc(joiner.after(0), g.after(0), bytes.Equal) {
			t.Fatalf("a late joiner gets %q, want %q", listFacts(joiner), listFacts(g))
		}
	})
}

func TestRestoredHostTakesUpABranch(t *testing.T) {
	n := offlineNode(t)
	write := func(g *Log, branch *Branch, key string) [][]byte {
		check(t, g.Append(hostKey, branch, []Fact{{Key: key, Value: []byte("x")}}, func(Entry) error { return nil }))
		return g.after(0)
	}
	first, restored, peer := joinAs(t, n, Host).Log(), joinAs(t, n, Host).Log(), joinAs(t, n, Spectator).Log()
	check(t, restored.Restore(write(first, nil, "a")))
	check(t, restored.takeBranch(first.after(0)))
	if restored.Branch() != nil {
		t.Fatal("its own log is taken for a branch")
	}
	check(t, peer.Restore(write(first, nil, "b")))
	write(restored, nil, "c")
	write(restored, nil, "d")
	if check(t, peer.Restore(restored.after(peer.number()))); listFacts(peer) != "a=x b=x" {
		t.Fatalf("the peer joined two branches into %q", listFacts(peer))
	}
	check(t, restored.takeBranch(peer.after(0)))
	branch := restored.Branch()
	if branch == nil || branch.Rival || len(branch.Facts) != 2 || listFacts(restored) != "a=x c=x d=x" {
		t.Fatalf("the branch is %+v, beside %q", branch, listFacts(restored))
	}
	write(restored, branch, "b")
	if check(t, peer.Restore(restored.after(peer.number()))); listFacts(peer) != "a=x b=x c=x d=x" || restored.Branch() != nil {
		t.Fatalf("the peer has %q", listFacts(peer))
	}
	check(t, first.takeBranch(peer.after(0)))
	if branch := first.Branch(); branch == nil || !branch.Rival {
		t.Errorf("the first host, which still runs, finds %+v", branch)
	}
}

// NewStream fails, so a host that is shown a longer log cannot fetch it from a script.
func (scriptConn) NewStream(context.Context) (network.Stream, error) { return nil, network.ErrNoConn }
