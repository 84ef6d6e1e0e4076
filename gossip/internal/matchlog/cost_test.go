package matchlog

import (
	"fmt"
	"testing"
)

// grow has a host publish new facts one by one, to a peer that reads the changes. It returns
// how many bytes were saved, which are also those that were sent.
func grow(t testing.TB, host *Log, facts int) (size int) {
	other, cursor := newLog(), uint64(0)
	download(t, other.Download(), host).Apply()
	for range facts {
		saved := appendTo(t, host, nil, []Fact{{Key: fmt.Sprint("round/ann/", host.Head()), Value: make([]byte, 300)}})
		size += len(saved.Signed)
		if outcome, err := other.Apply(saved.Signed); outcome != Applied {
			t.Fatalf("entry %d is not applied: %v", host.Head(), err)
		}
		_, cursor, _ = other.Changes(cursor)
	}
	return size
}

func TestLargeLogCostsNoMoreForEachFact(t *testing.T) {
	const facts = 2000
	host, late := newLog(), newLog()
	plain := grow(t, newLog(), 100) / 100
	if each := grow(t, host, facts) / facts; each > plain+plain/10 {
		t.Errorf("a fact costs %d bytes, and %d in a log without snapshots", each, plain)
	}
	if page := host.After(0); !page.Snapshot || !page.More {
		t.Fatal("the log fits in one page, so the rest shows nothing")
	}
	d := download(t, late.Download(), host)
	if late.Head() != 0 {
		t.Error("a reader sees a log that is half fetched")
	}
	if d.Apply(); late.Tip() != host.Tip() || listFacts(late) != listFacts(host) {
		t.Errorf("a late joiner is at %d of %d", late.Head(), host.Head())
	}

	host.KeepToOnePage()
	for range 2 {
		if grow(t, host, 200); host.After(0).More {
			t.Error("a peer of the first release would not get the whole log")
		}
	}
}

// BenchmarkFact measures a fact on the host and on one peer together.
func BenchmarkFact(b *testing.B) {
	for _, facts := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(facts), func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = grow(b, newLog(), facts)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*facts), "ns/fact")
			b.ReportMetric(float64(size)/float64(facts), "B/fact")
		})
	}
}
