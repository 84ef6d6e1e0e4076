package keys

import (
	"crypto/sha256"
	"errors"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var testSeed, testSalt = [32]byte{1}, [32]byte{2}

// everyLink computes a chain the slow way, with none of a Chain's bookkeeping.
func everyLink(seed, salt [32]byte, length uint64) []Link {
	hasher, links := Chain{salt: salt}, make([]Link, length+1)
	for l := (Link{length + 1, seed}); l.Number > 0; {
		l = hasher.hash(l, l.Number-1)
		links[l.Number] = l
	}
	return links
}

func TestHolderKnowsEveryLink(t *testing.T) {
	for _, length := range []uint64{0, 1, stride - 1, stride, stride + 1, 3 * stride, 3*stride + 7, leap, leap + 1, 2*leap + stride + 7} {
		chain, want := FromSeed(testSeed, testSalt, length, 0), everyLink(testSeed, testSalt, length)
		for i := range length + 1 {
			for _, n := range []uint64{i, length - i} {
				if got, ok := chain.Link(n); !ok || got != want[n] || got.Value == testSeed {
					t.Fatalf("length %d: link %d is %x, %v; want %x", length, n, got.Value, ok, want[n].Value)
				}
			}
		}
		if _, ok := chain.Link(length + 1); ok || chain.Top() != want[length] {
			t.Errorf("length %d: the chain does not end at link %d", length, length)
		}
	}
}

func TestHolderIsAskedInOrderAndOutOfIt(t *testing.T) {
	const length = 3*leap + stride
	want := everyLink(testSeed, testSalt, length)
	for _, gap := range []uint64{1, stride + 1, leap, 2*leap - 1} {
		chain := FromSeed(testSeed, testSalt, length, 0)
		for i := range uint64(length) / min(gap, stride) {
			n := i * gap % (length + 1)
			if got, _ := chain.Link(n); got != want[n] {
				t.Fatalf("every %d: link %d is %x, want %x", gap, n, got.Value, want[n].Value)
			}
		}
	}
}

func TestABridgeLengthensAChainAndKeepsItsLinks(t *testing.T) {
	for _, c := range []struct{ length, more uint64 }{{1, 1}, {stride, stride}, {stride - 1, 2}, {leap, 7}, {leap - 1, leap + 2}, {300, 500}} {
		holder, top := FromSeed(testSeed, testSalt, c.length, c.more), c.length+c.more
		want := append(everyLink(testSeed, testSalt, c.length), everyLink(testSeed, testSalt, top)[c.length+1:]...)
		leaping, stepping := FromCommitment(want[0].Value, testSalt, holder.Bridge()), FromCommitment(want[0].Value, testSalt, holder.Bridge())
		if err := leaping.Extend(want[top], top); err != nil {
			t.Fatalf("%v: %v", c, err)
		}
		for n, link := range want {
			held, _ := holder.Link(link.Number)
			found, _ := leaping.Link(link.Number)
			if err := stepping.Extend(link, top); err != nil || held != link || found != link || holder.Bridge().Mask == link.Value {
				t.Fatalf("%v: link %d is %x and %x, want %x: %v", c, n, held.Value, found.Value, link.Value, err)
			}
		}
		if err := FromCommitment(want[0].Value, testSalt, Bridge{At: c.length}).Extend(want[top], top); !errors.Is(err, ErrForged) {
			t.Errorf("%v: across another bridge: got %v", c, err)
		}
	}
}

func TestExtend(t *testing.T) {
	links := everyLink(testSeed, testSalt, 600)
	flipped := links[20]
	flipped.Value[31] ^= 1
	for _, c := range []struct {
		name       string
		link       Link
		limit, top uint64
		err        error
	}{
		{"the next link", links[11], 600, 11, nil},
		{"after lost links", links[600], 600, 600, nil},
		{"beyond the limit", links[600], 300, 300, nil},
		{"an old link", links[3], 600, 10, nil},
		{"too far to check, at no cost", Link{Number: 1 << 62}, 10, 10, nil},
		{"one wrong bit", flipped, 600, 10, ErrForged},
		{"forged beyond the limit", flipped, 15, 10, ErrForged},
		{"under a higher number", Link{21, links[20].Value}, 600, 10, ErrForged},
		{"under a lower number", Link{19, links[20].Value}, 600, 10, ErrForged},
		{"of another seed", everyLink([32]byte{9}, testSalt, 600)[20], 600, 10, ErrForged},
		{"of another salt", everyLink(testSeed, [32]byte{9}, 600)[20], 600, 10, ErrForged},
	} {
		t.Run(c.name, func(t *testing.T) {
			chain := FromCommitment(links[0].Value, testSalt, Bridge{})
			if err := chain.Extend(links[10], 10); err != nil {
				t.Fatal(err)
			}
			if err := chain.Extend(c.link, c.limit); !errors.Is(err, c.err) || chain.Top() != links[c.top] {
				t.Errorf("got top %d, %v; want %d, %v", chain.Top().Number, err, c.top, c.err)
			}
		})
	}
}

func TestSpectatorKnowsExactlyWhatWasReleased(t *testing.T) {
	links := everyLink(testSeed, testSalt, 4*stride)
	number := rapid.OneOf(rapid.Uint64Range(0, 4*stride), rapid.SampledFrom([]uint64{stride - 1, stride, stride + 1, 2 * stride}))
	rapid.Check(t, func(t *rapid.T) {
		chain, top := FromCommitment(links[0].Value, testSalt, Bridge{}), uint64(0)
		t.Repeat(map[string]func(*rapid.T){
			"extend": func(t *rapid.T) {
				n, limit := number.Draw(t, "n"), number.Draw(t, "limit")
				if err := chain.Extend(links[n], limit); err != nil {
					t.Fatal(err)
				}
				top = max(top, min(n, limit))
			},
			"read": func(t *rapid.T) {
				n := number.Draw(t, "n")
				if got, ok := chain.Link(n); ok != (n <= top) || ok && got != links[n] {
					t.Fatalf("with top %d, link %d is %x, %v", top, n, got.Value, ok)
				}
			},
		})
	})
}

func TestExtendFromManyGoroutines(t *testing.T) {
	links := everyLink(testSeed, testSalt, 8*stride)
	chain := FromCommitment(links[0].Value, testSalt, Bridge{})
	var group sync.WaitGroup
	for n := stride; n <= 8*stride; n += stride / 2 {
		group.Go(func() {
			if err := chain.Extend(links[n], 8*stride); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for _, want := range links {
		if got, _ := chain.Link(want.Number); got != want {
			t.Fatalf("link %d is wrong", want.Number)
		}
	}
}

// A player and its host each walk a day's chain when a play starts. The baseline is its hashes alone.
func BenchmarkFromSeed(b *testing.B) {
	const length, more = 86_400, 1 << 15
	var bare time.Duration
	for b.Loop() {
		FromSeed(testSeed, testSalt, length, more)
		b.StopTimer()
		var in [len(linkTag) + 32 + 8 + 32]byte
		began := time.Now()
		for range length + more {
			sum := sha256.Sum256(in[:])
			copy(in[len(in)-len(sum):], sum[:])
		}
		bare += time.Since(began)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(bare), "x-hashes")
}
