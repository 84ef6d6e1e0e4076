package matchlog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestLogAppliesEachEntryOnceAndInOrder(t *testing.T) {
	g := newLog()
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
		_, _, changed := g.Changes(0)
		outcome, err := g.Apply(signEntry(t, g, hostKey, step.body))
		applied := outcome == Applied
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
	g, other := newLog(), newLog()
	other.match[0]++
	body := entryBody(t, 1, true, "a=1")
	for name, signed := range map[string][]byte{
		"another signer":  signEntry(t, g, seatKey, body),
		"another match":   signEntry(t, other, hostKey, body),
		"no signature":    encode(t, &pb.SignedEntry{Body: body}),
		"signed nonsense": signEntry(t, g, hostKey, []byte{0xff}),
	} {
		if err := g.Restore([][]byte{signed}); err == nil || g.Head() != 0 {
			t.Errorf("%s: got %v, and the log is at %d", name, err, g.Head())
		}
	}
	err := g.Restore([][]byte{signEntry(t, g, hostKey, encode(t, &pb.Entry{Version: 2, Number: 1, Snapshot: true}))})
	if version, ok := errors.AsType[*blocks.VersionError](err); !ok || version.Found != 2 || version.Known != 1 {
		t.Errorf("version 2: got %v", err)
	}
}

func TestSmallLogStaysWithinOnePage(t *testing.T) {
	host := newLog()
	// Each follower asks for what it has missed once in so many entries.
	followers := map[int]*Log{}
	for _, every := range []int{1, 7, horizon + 1, horizon + 20} {
		followers[every] = newLog()
	}
	var saved [][]byte
	for i := 1; i <= horizon+20; i++ {
		facts := []Fact{{Key: fmt.Sprint(i), Value: []byte("x")}, {Key: fmt.Sprint(i - 30)}}
		appendTo(t, host, nil, facts)
		saved = host.After(0).Entries
		if len(saved) > horizon+1 || len(host.After(host.Head()).Entries) > 0 {
			t.Fatalf("after entry %d, %d are kept", i, len(saved))
		}
		for every, g := range followers {
			if i%every == 0 {
				check(t, g.Restore(host.After(g.Head()).Entries))
				if g.Head() != uint64(i) || listFacts(g) != listFacts(host) {
					t.Fatalf("at entry %d, who asks every %d is at %d with %q", i, every, g.Head(), listFacts(g))
				}
			}
		}
	}
	restarted := newLog()
	check(t, restarted.Restore(saved))
	if facts := restarted.facts.sorted(); len(facts) != 30 || listFacts(restarted) != listFacts(host) || restarted.Head() != host.Head() {
		t.Errorf("a restarted host is at %d with %q", restarted.Head(), listFacts(restarted))
	}
}

func TestEntryThatIsNotSavedDoesNotExist(t *testing.T) {
	g, full, now := newLog(), errors.New("the disk is full"), time.UnixMilli(5000)
	_, err := g.Append(hostKey, nil, []Fact{{Key: "a", Value: []byte("lost")}}, func(Entry) error { return full })
	if !errors.Is(err, full) || g.Head() != 0 {
		t.Fatalf("got %v, and the log is at %d", err, g.Head())
	}
	appendTo(t, g, nil, []Fact{{Key: "b", Value: []byte("kept"), Received: now}})
	if facts := g.facts.sorted(); listFacts(g) != "b=kept" || g.Head() != 1 || !facts[0].Received.Equal(now) || !facts[0].Produced.Equal(now) {
		t.Errorf("entry %d gives %+v", g.Head(), facts)
	}
}

func FuzzLogEntry(f *testing.F) {
	f.Add(entryBody(f, 1, true, "a=1"), entryBody(f, 2, false, "a=", "b=2"))
	f.Add(signEntry(f, newLog(), hostKey, entryBody(f, 5, true, "a=1")), entryBody(f, 4, true))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		g := newLog()
		for _, signed := range [][]byte{first, signEntry(t, g, hostKey, first), signEntry(t, g, hostKey, second)} {
			head, facts := g.Head(), listFacts(g)
			outcome, _ := g.Apply(signed)
			if applied := outcome == Applied; applied && g.Head() <= head || !applied && (g.Head() != head || listFacts(g) != facts) {
				t.Fatalf("applied %v, and the log goes from %d to %d", applied, head, g.Head())
			}
		}
		joiner := newLog()
		check(t, joiner.Restore(g.After(0).Entries))
		if listFacts(joiner) != listFacts(g) || !slices.EqualFunc(joiner.After(0).Entries, g.After(0).Entries, bytes.Equal) {
			t.Fatalf("a late joiner gets %q, want %q", listFacts(joiner), listFacts(g))
		}
	})
}

func TestRestoredHostTakesUpABranch(t *testing.T) {
	write := func(g *Log, branch *Branch, key string) [][]byte {
		appendTo(t, g, branch, []Fact{{Key: key, Value: []byte("x")}})
		return g.After(0).Entries
	}
	first, restored, peer := newLog(), newLog(), newLog()
	check(t, restored.Restore(write(first, nil, "a")))
	download(t, restored.DownloadBranch(), first).KeepAsBranch()
	if restored.Branch() != nil {
		t.Fatal("its own log is taken for a branch")
	}
	check(t, peer.Restore(write(first, nil, "b")))
	write(restored, nil, "c")
	write(restored, nil, "d")
	if check(t, peer.Restore(restored.After(peer.Head()).Entries)); listFacts(peer) != "a=x b=x" {
		t.Fatalf("the peer joined two branches into %q", listFacts(peer))
	}
	download(t, restored.DownloadBranch(), peer).KeepAsBranch()
	branch := restored.Branch()
	if branch == nil || branch.Rival || len(branch.Facts) != 2 || listFacts(restored) != "a=x c=x d=x" {
		t.Fatalf("the branch is %+v, beside %q", branch, listFacts(restored))
	}
	write(restored, branch, "b")
	if check(t, peer.Restore(restored.After(peer.Head()).Entries)); listFacts(peer) != "a=x b=x c=x d=x" || restored.Branch() != nil {
		t.Fatalf("the peer has %q", listFacts(peer))
	}
	download(t, first.DownloadBranch(), peer).KeepAsBranch()
	if branch := first.Branch(); branch == nil || !branch.Rival {
		t.Errorf("the first host, which still runs, finds %+v", branch)
	}
}

func TestVectors(t *testing.T) {
	var v struct {
		Inputs  struct{ Match testkit.Hex }
		Entries []testkit.Vector
	}
	testkit.ReadVectors(t, "../../..", &v)
	g := newLog()
	g.match = [16]byte(v.Inputs.Match)
	for _, c := range v.Entries {
		c.Passes(t, g.Restore([][]byte{c.Bytes}))
	}
	if got := listFacts(g); got != "match=\n\x03ann" {
		t.Errorf("the facts are %q", got)
	}
}
