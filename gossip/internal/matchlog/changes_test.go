package matchlog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
)

// A follower knows a log only by its changes.
type follower struct {
	facts   map[string]Fact
	cursor  uint64
	changed <-chan struct{}
}

func (r *follower) read(t *testing.T, g *Log) {
	t.Helper()
	woken := r.changed == nil || task.IsClosed(r.changed)
	changes, cursor, changed := g.Changes(r.cursor)
	if r.changed != nil && r.cursor > 0 && woken != (len(changes) > 0) {
		t.Fatalf("woken %v, for %d changes", woken, len(changes))
	}
	seen := map[string]bool{}
	for _, f := range changes {
		if seen[f.Key] || r.cursor == 0 && f.Value == nil {
			t.Fatalf("%q comes twice, or is removed for one who has nothing", f.Key)
		}
		if seen[f.Key], r.facts[f.Key] = true, f; f.Value == nil {
			delete(r.facts, f.Key)
		}
	}
	r.cursor, r.changed = cursor, changed
	if want := g.facts.sorted(); len(want) != len(r.facts) || slices.ContainsFunc(want, func(f Fact) bool { return fmt.Sprint(f) != fmt.Sprint(r.facts[f.Key]) }) {
		t.Fatalf("the changes give %v, want %v", r.facts, want)
	}
}

// Two copies of a host write, and take up each other's branches. A peer fetches from either.
func TestChangesFromAnyCursorGiveTheFacts(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		logs := []*Log{newLog(), newLog(), newLog()}
		followers := make([]follower, 4*len(logs))
		for i := range followers {
			followers[i].facts = map[string]Fact{}
		}
		for step := range 500 {
			host := random.IntN(8) / 7
			var facts []Fact
			for range random.IntN(4) {
				facts = append(facts, Fact{Key: fmt.Sprint(random.IntN(12)), Value: make([]byte, random.IntN(3)), Received: time.UnixMilli(random.Int64N(2))})
			}
			switch n := random.IntN(int(20 + 100*seed)); {
			case n == 0:
				download(t, logs[host].DownloadBranch(), logs[1-host]).KeepAsBranch()
			case n%5 == 1:
				download(t, logs[2].Download(), logs[host]).Apply()
			}
			want := map[string]string{}
			before := logs[host].facts.sorted()
			for _, f := range slices.Concat(before, facts) {
				if want[f.Key] = string(f.Value); len(f.Value) == 0 {
					delete(want, f.Key)
				}
			}
			appendTo(t, logs[host], logs[host].Branch(), facts)
			if got := logs[host].facts.sorted(); len(got) != len(want) || slices.ContainsFunc(got, func(f Fact) bool { return want[f.Key] != string(f.Value) }) {
				t.Fatalf("seed %d, step %d: the facts are %v, want %q", seed, step, got, want)
			}
			for i := range followers { // some read at each step, and some hardly ever
				if random.IntN(1<<(3*(i/len(logs)))) == 0 || step == 499 {
					followers[i].read(t, logs[i%len(logs)])
				}
			}
		}
	}
}

func TestChangesComeInTheirOrder(t *testing.T) {
	host, late := newLog(), newLog()
	for i := range PageSize + 1 { // the last is a snapshot
		appendTo(t, host, nil, []Fact{{Key: []string{"c", "a", "b"}[i%3], Value: fmt.Append(nil, i)}})
	}
	download(t, late.Download(), host).Apply()
	for _, g := range []*Log{host, late} {
		if facts, _, _ := g.Changes(0); len(facts) != 3 || facts[0].Key+facts[1].Key+facts[2].Key != "cab" {
			t.Errorf("got %v", facts)
		}
	}
}
