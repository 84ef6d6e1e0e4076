package choice

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// The book chooses at random, so each choice is tried this often.
const tries = 50

func contact(id string, dialable bool) Contact {
	return Contact{ID: peer.ID(id), Addrs: []ma.Multiaddr{ma.StringCast("/ip4/127.0.0.1/tcp/1")}, Dialable: dialable}
}

// wantNext checks that the book offers want, or nobody if that is empty.
func wantNext(t *testing.T, b *Book, now time.Time, want peer.ID, skip ...peer.ID) {
	t.Helper()
	for range tries {
		if got, ok := b.Next(now, false, func(c Contact) bool { return slices.Contains(skip, c.ID) }); got.ID != want || ok != (want != "") {
			t.Fatalf("got %q, want %q", string(got.ID), string(want))
		}
	}
}

func TestBarDoublesUpToItsLimit(t *testing.T) {
	var bar Bar
	if bar.Holds(start) {
		t.Error("the zero value bars")
	}
	for failure, want := 1, time.Second; failure < 100; failure, want = failure+1, min(2*want, time.Minute) {
		bar.Fail(start, time.Second, time.Minute)
		bar.Rest(start, time.Millisecond) // a rest never shortens it
		if !bar.Holds(start.Add(want-1)) || bar.Holds(start.Add(want)) {
			t.Fatalf("failure %d does not bar for %v", failure, want)
		}
	}
}

func TestNextPrefersWhoCanBeDialled(t *testing.T) {
	b, later := NewBook(10), start.Add(time.Hour)
	wantNext(t, b, start, "")
	for _, c := range []Contact{contact("failed", true), contact("unknown", false), contact("proven", true), {ID: "nowhere", Dialable: true}} {
		b.Hear(c, start)
	}
	b.Unreachable("failed", start)
	wantNext(t, b, later, "proven")
	wantNext(t, b, later, "unknown", "proven")
	wantNext(t, b, later, "failed", "proven", "unknown")
	wantNext(t, b, start, "", "proven", "unknown")
	b.Rest("proven", later, time.Second)
	wantNext(t, b, later, "unknown")
	wantNext(t, b, later.Add(time.Second), "proven")
}

func TestHearsayNeverOverrulesAMeeting(t *testing.T) {
	b, met := NewBook(10), contact("a", true)
	met.Seen = netip.MustParseAddr("127.0.0.1")
	b.Meet(met, start, time.Minute)
	b.Hear(Contact{ID: "a"}, start)
	if got := b.Sample(1, start, anybody); len(got) != 1 || !got[0].Dialable || !got[0].Addrs[0].Equal(met.Addrs[0]) {
		t.Errorf("got %v, want %v", got, met)
	}
}

func TestOnlyPeersMetLatelyAreIntroduced(t *testing.T) {
	b, now := NewBook(10), start.Add(time.Minute)
	b.Hear(contact("hearsay", true), start)
	b.Meet(contact("expired", true), start, time.Minute)
	for _, id := range []string{"gone", "asker", "good"} {
		b.Meet(contact(id, true), start, time.Hour)
	}
	b.Meet(contact("good", true), start, time.Second) // a short lease does not cut a long one
	b.Gone("gone")
	if got := b.Sample(10, now, func(c Contact) bool { return c.ID != "asker" && len(c.Addrs) > 0 }); len(got) != 1 || got[0].ID != "good" || b.Vouched(now) != 2 {
		t.Errorf("got %v, of %d that are vouched for", got, b.Vouched(now))
	}
}

func TestSampleGivesEverybodyAChance(t *testing.T) {
	b, seen := NewBook(100), map[peer.ID]bool{}
	for i := range 40 {
		b.Meet(contact(fmt.Sprint(i), i%2 == 0), start, time.Hour)
	}
	for round := range 10 * tries {
		proven, distinct := 0, map[peer.ID]bool{}
		for _, c := range b.Sample(12, start, anybody) {
			if seen[c.ID], distinct[c.ID] = true, true; c.Dialable {
				proven++
			}
		}
		// Newcomers get a few chances to be dialled, and are then left out.
		if len(distinct) != 12 || proven < 6 || round < 10 && proven == 12 || round > 100 && proven < 12 {
			t.Fatalf("sample %d has %d peers, %d of them proven", round, len(distinct), proven)
		}
	}
	if len(seen) != 40 {
		t.Errorf("only %d of 40 peers are ever introduced", len(seen))
	}
}

func TestFloodOfHearsayEvictsNobodyMet(t *testing.T) {
	b := NewBook(8)
	for i := range 6 {
		b.Meet(contact(fmt.Sprint("met", i), true), start, time.Hour)
	}
	for i := range 1000 {
		b.Hear(contact(fmt.Sprint(i), true), start)
	}
	if b.Vouched(start) != 6 {
		t.Errorf("%d of 6 peers are left", b.Vouched(start))
	}
	for i := range 1000 {
		b.Meet(contact(fmt.Sprint(i), true), start, time.Hour)
	}
	if len(b.pages) != 8 || len(b.index) != 8 {
		t.Errorf("a book of 8 has %d pages and %d ids", len(b.pages), len(b.index))
	}
}

func anybody(Contact) bool { return true }

func TestBookForgetsOnlyWhoHasLongBeenGone(t *testing.T) {
	b, now := NewBook(10), start
	b.Meet(contact("gone", true), now, time.Minute)
	b.Meet(contact("firewalled", false), now, time.Hour)
	for {
		if _, known := b.Find("gone"); !known {
			break
		}
		if now = now.Add(b.Wait(now, time.Hour) % time.Hour); now.Sub(start) > time.Hour {
			t.Fatal("a peer that has gone is dialled for ever")
		}
		for _, id := range []peer.ID{"gone", "firewalled"} {
			b.Unreachable(id, now)
			b.Prune(id, now)
		}
	}
	if _, known := b.Find("firewalled"); !known || now.Sub(start) < 10*time.Minute {
		t.Errorf("after %v one is forgotten, and the one that still visits is known: %v", now.Sub(start), known)
	}
}
