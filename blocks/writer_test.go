package blocks

import (
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/delaycast/delaycast/keys"
)

func TestRoundTrip(t *testing.T) {
	p, data := testPlay(), noise(payloadRoom+100)
	small := rapid.IntRange(0, 300)
	// Rare sizes that leave a block just short of full, exactly full or spilling.
	size := rapid.Custom(func(t *rapid.T) int {
		if rapid.IntRange(0, 11).Draw(t, "large") != 7 {
			return small.Draw(t, "size")
		}
		return payloadRoom - pieceCost + rapid.IntRange(-2*pieceCost, 2*pieceCost).Draw(t, "over")
	})
	rapid.Check(t, func(t *rapid.T) {
		w, digest, length := p.writer(t), sha256.New(), 0
		var want []Record
		var sealed []*Block
		for range rapid.IntRange(0, 5).Draw(t, "blocks") {
			for range rapid.IntRange(0, 4).Draw(t, "records") {
				ms := len(sealed)*1000 + rapid.IntRange(0, 1000).Draw(t, "ms")
				r := Record{time.Duration(ms) * time.Millisecond, data[:size.Draw(t, "size")], rapid.Bool().Draw(t, "keyframe"), Body, 0, false}
				check(t, w.Write(r))
				digest.Write(r.Data)
				want, length = append(want, r), length+len(r.Data)
			}
			sealed = append(sealed, cut(t, w))
		}
		reason := rapid.SampledFrom([]string{"", "the game crashed"}).Draw(t, "reason")
		w.End(reason)
		sealed = append(sealed, drain(w)...)

		r := p.reader(t)
		for i, b := range sealed {
			if mark, err := r.Peek(b, p.key(b.Number)); err != nil || mark.Last != (i == len(sealed)-1) {
				t.Fatalf("block %d of %d is wrong about being the last", b.Number, len(sealed))
			}
		}
		sameRecords(t, p.read(t, r, sealed...), want...)
		if gotLength, got := r.Sum(); gotLength != uint64(length) || got != [32]byte(digest.Sum(nil)) {
			t.Fatalf("the sum is of %d bytes, %x; want %d", gotLength, got, length)
		}
		if ended, got := r.Ended(); !ended || got != reason {
			t.Fatalf("got %v, %q; want an end with %q", ended, got, reason)
		}
	})
}

func TestEmptyBlocksAndRecords(t *testing.T) {
	p := testPlay()
	w, r := p.writer(t), p.reader(t)
	sameRecords(t, p.read(t, r, cut(t, w), cut(t, w)))
	if r.Next() != 3 || r.Time() != 2*time.Second {
		t.Errorf("after two empty blocks, block %d is next at %v", r.Next(), r.Time())
	}
	// Their table alone is more than one block may hold.
	many := slices.Repeat([]Record{{Keyframe: true}}, maxPieces+1)
	first := cut(t, w, many...)
	w.End("")
	sameRecords(t, p.read(t, r, append([]*Block{first}, drain(w)...)...), many...)
}

func TestWriteCopies(t *testing.T) {
	p, record := testPlay(), text("kept")
	w := p.writer(t)
	check(t, w.Write(record))
	copy(record.Data, "lost")
	sameRecords(t, p.read(t, p.reader(t), cut(t, w)), text("kept"))
}

func TestTimesStayInsideThePlay(t *testing.T) {
	p := testPlay()
	w := p.writer(t)
	first := cut(t, w, Record{Time: -time.Hour}, Record{Time: 1999 * time.Microsecond}, Record{Time: time.Hour})
	sameRecords(t, p.read(t, p.reader(t), first), Record{}, Record{Time: time.Millisecond}, Record{Time: time.Second})
	if second, _ := w.Cut(func() time.Duration { return 0 }); second.Time != first.Time {
		t.Errorf("a clock that steps back gives the time %v after %v", second.Time, first.Time)
	}
}

func TestRecordWrittenDuringCutWaitsForTheNextBlock(t *testing.T) {
	p := testPlay()
	w, r := p.writer(t), p.reader(t)
	b, _ := w.Cut(func() time.Duration {
		check(t, w.Write(text("younger than the seal")))
		return time.Second
	})
	sameRecords(t, p.read(t, r, b))
	sameRecords(t, p.read(t, r, cut(t, w)), text("younger than the seal"))
}

func TestLargestRecord(t *testing.T) {
	p, data := testPlay(), noise(MaxRecord+1)
	w := p.writer(t)
	if err := w.Write(Record{Data: data}); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("one byte over the limit: got %v", err)
	}
	want := []Record{text("before"), {time.Second, data[:MaxRecord], true, Body, 0, false}, text("after")}
	sealed := cutAll(t, w, want...)
	if len(sealed) != mostLive+15 {
		t.Errorf("16 MiB take %d blocks, want %d small ones and 15 more", len(sealed), mostLive)
	}
	sameRecords(t, p.read(t, p.reader(t), sealed...), want...)
}

// steadyBlocks has a game write some records in each of 12 intervals, and returns the blocks of the last six.
func steadyBlocks(t *testing.T, w *Writer, records func(interval int) [][]byte) (sealed []*Block) {
	for interval := range 12 {
		for _, data := range records(interval) {
			check(t, w.Write(Record{Data: data}))
		}
		for more := true; more; _, more = w.Waiting() {
			if b, _ := w.Cut(func() time.Duration { return time.Duration(interval+1) * w.play.Interval }); interval >= 6 {
				sealed = append(sealed, b)
			}
		}
	}
	return sealed
}

func TestHowLargeBlocksAreCut(t *testing.T) {
	each := func(records ...[]byte) func(int) [][]byte { return func(int) [][]byte { return records } }
	var padded []byte
	for part := range slices.Chunk(noise(500e3), 1000) {
		padded = append(append(padded, part...), make([]byte, 3000)...)
	}
	for name, c := range map[string]struct {
		after   uint64
		records func(interval int) [][]byte
		largest int
	}{
		"heavy":                  {0, each(noise(500e3)), liveBytes},
		"heavy, once compressed": {0, each(padded), liveBytes},
		"no numbers to spare":    {extraBlocks + 20, each(noise(500e3)), 500e3},
		"an even game":           {0, each(noise(60e3)), 60e3},
		"light, in tiny records": {0, each(slices.Collect(slices.Chunk(noise(6000), 2))...), 6000},
		"a lump in every third":  {0, func(interval int) [][]byte { return [][]byte{noise(60e3), nil, nil}[interval%3:][:1] }, 28e3},
	} {
		p := testPlay()
		w, err := NewWriter(readerAt(t, c.after), seatKey, p.chain, playSecret)
		check(t, err)
		largest := 0
		for _, b := range steadyBlocks(t, w, c.records) {
			largest = max(largest, len(b.Bytes()))
		}
		if largest < c.largest*85/100 || largest > c.largest*115/100 {
			t.Errorf("%s: the largest block has %d bytes, want about %d", name, largest, c.largest)
		}
	}
}

func TestSmallBlocksLeaveAHeavyGameItsDay(t *testing.T) {
	for _, interval := range []time.Duration{MinInterval, time.Second, MaxInterval} {
		bridged := &Play{Opening: Opening{Interval: interval}, bridge: keys.Bridge{At: dayLength(interval)}}
		for _, play := range []*Play{bridged, {Opening: bridged.Opening}} {
			for _, perInterval := range []int{liveBytes * 9 / 8, 4 * liveBytes, payloadRoom} {
				r := room{sum: float64(leastSpan * perInterval)}
				var at position
				for ; at.time < MaxPlayTime; at.number++ {
					if r.plan(play, at); at.number == dayLength(interval) && at.time < 14*time.Hour {
						t.Errorf("%d bytes each %v use up a day's numbers in %v", perInterval, interval, at.time)
					}
					at.time += min(interval*time.Duration(r.size())/time.Duration(perInterval), interval)
				}
				if at.number+spareBlocks > play.MaxNumber()+1 {
					t.Errorf("a day of %d bytes each %v takes %d blocks, of %d", perInterval, interval, at.number, play.MaxNumber())
				}
			}
		}
	}
}

// fillBacklog writes numbered records of 1 MiB until one is refused.
func fillBacklog(t *testing.T, w *Writer) (accepted int, refused Record) {
	t.Helper()
	for record := (Record{Data: make([]byte, 1<<20)}); ; accepted++ {
		record.Data[0] = byte(accepted)
		if err := w.Write(record); errors.Is(err, ErrFull) {
			return accepted, record
		} else if err != nil || accepted > 64 {
			t.Fatalf("after %d MiB: %v", accepted, err)
		}
	}
}

// readBacklog checks that sealed holds count records of fillBacklog.
func readBacklog(t *testing.T, r *Reader, sealed []*Block, count int) {
	t.Helper()
	next, want := 0, Record{Data: make([]byte, 1<<20)}
	for _, b := range sealed {
		for _, record := range testPlay().read(t, r, b) {
			want.Data[0] = byte(next)
			sameRecords(t, []Record{record}, want)
			next++
		}
	}
	if next != count {
		t.Errorf("got %d records, want %d", next, count)
	}
}

func TestFullBacklogLosesNothing(t *testing.T) {
	p := testPlay()
	w := p.writer(t)
	accepted, refused := fillBacklog(t, w)
	if accepted != 63 { // each record costs a little more than its bytes
		t.Errorf("%d MiB are accepted, want 63", accepted)
	}
	sealed := []*Block{cut(t, w), cut(t, w)}
	check(t, w.Write(refused))
	w.End("")
	readBacklog(t, p.reader(t), append(sealed, drain(w)...), accepted+1)
}

// readerAt returns a reader that has come to block n without a record.
func readerAt(t *testing.T, n uint64) *Reader {
	r := testPlay().reader(t)
	r.number = n
	return r
}

func TestPlayEndsAfter24Hours(t *testing.T) {
	const lastInTime = uint64(24 * time.Hour / MaxInterval)
	p := testPlay()
	w, err := NewWriter(readerAt(t, lastInTime-1), seatKey, p.chain, playSecret)
	check(t, err)
	b, _ := w.Cut(func() time.Duration { return MaxPlayTime })
	sealed := []*Block{b}
	accepted, _ := fillBacklog(t, w)
	sealed = append(sealed, drain(w)...)
	if err := w.Write(text("late")); !errors.Is(err, ErrTooLong) {
		t.Errorf("a write after the limit: got %v", err)
	}
	r := readerAt(t, lastInTime-1)
	readBacklog(t, r, sealed, accepted)
	if ended, reason := r.Ended(); !ended || !strings.Contains(reason, "24 hours") {
		t.Errorf("got %v, %q; want an end that names the limit", ended, reason)
	}
}

func TestPlayResumedPastItsLimitTakesNoMore(t *testing.T) {
	p := testPlay()
	w, err := NewWriter(readerAt(t, p.MaxNumber()-1), seatKey, p.chain, playSecret)
	check(t, err)
	if err := w.Write(Record{Data: make([]byte, 2*maxPlaintext)}); !errors.Is(err, ErrTooLong) {
		t.Errorf("a record for which the chain has no keys: got %v", err)
	}
	if b, last := w.Cut(nextSecond(w)); !last || b.Number != p.MaxNumber() {
		t.Errorf("got block %d, last %v; want the chain's last", b.Number, last)
	}
}

func TestEnd(t *testing.T) {
	p := testPlay()
	w, r := p.writer(t), p.reader(t)
	w.End(strings.Repeat("火", 1000))
	w.End("a second reason")
	if err := w.Write(text("late")); !errors.Is(err, ErrEnded) {
		t.Errorf("a write after the end: got %v", err)
	}
	p.read(t, r, drain(w)...)
	if _, reason := r.Ended(); reason != strings.Repeat("火", maxReason/len("火")) {
		t.Errorf("the reason is %q; want the first, cut between characters", reason)
	}
	if _, err := NewWriter(r, seatKey, p.chain, playSecret); !errors.Is(err, ErrEnded) {
		t.Errorf("resuming after the end: got %v", err)
	}
}

func TestResumeAfterHalfARecord(t *testing.T) {
	p, large := testPlay(), Record{Data: noise(maxPlaintext + 5000)}
	before := cut(t, p.writer(t), text("whole"), large)
	w := p.writer(t, before)
	check(t, w.Write(large))
	w.End("")
	sameRecords(t, p.read(t, p.reader(t), append([]*Block{before}, drain(w)...)...), text("whole"), large)
}

func TestWriteBesideCut(t *testing.T) {
	const writers, each = 4, 250
	p := testPlay()
	w := p.writer(t)
	var group sync.WaitGroup
	for id := range writers {
		group.Go(func() {
			for i := range each {
				if err := w.Write(Record{Data: []byte{byte(id), byte(i)}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	sealed := []*Block{cut(t, w), cut(t, w), cut(t, w)}
	group.Wait()
	w.End("")
	var next [writers]byte
	for _, r := range p.read(t, p.reader(t), append(sealed, drain(w)...)...) {
		if r.Data[1] != next[r.Data[0]] {
			t.Fatalf("writer %d: record %d comes in place of %d", r.Data[0], r.Data[1], next[r.Data[0]])
		}
		next[r.Data[0]]++
	}
	if next != [writers]byte{each, each, each, each} {
		t.Errorf("got %v records from the writers", next)
	}
}

func TestSteadyWriteDoesNotAllocate(t *testing.T) {
	w, record := testPlay().writer(t), Record{Data: noise(512)}
	burst := func() {
		for range 200 {
			if err := w.Write(record); err != nil {
				t.Fatal(err)
			}
		}
	}
	for block := range 6 {
		// AllocsPerRun rounds its average down, so it gets one run. The first two
		// blocks each grow one of the two buffers.
		if allocs := testing.AllocsPerRun(1, burst); allocs != 0 && block >= 2 {
			t.Errorf("block %d: %v allocations", block+1, allocs)
		}
		cutAll(t, w)
	}
}

// BenchmarkWrite times each write beside the least that any recorder must do: take
// a lock and copy the bytes. Both times include one reading of the clock.
func BenchmarkWrite(b *testing.B) {
	const perBlock = 1000
	p, record := testPlay(), Record{Data: noise(512)}
	w := p.writer(b)
	var mu sync.Mutex
	plain := make([]byte, 0, perBlock*len(record.Data))
	var writes, baseline []time.Duration
	for b.Loop() {
		start := time.Now()
		err := w.Write(record)
		between := time.Now()
		mu.Lock()
		plain = append(plain, record.Data...)
		mu.Unlock()
		writes, baseline = append(writes, between.Sub(start)), append(baseline, time.Since(between))
		if err != nil {
			b.Fatal(err)
		}
		if len(writes)%perBlock == 0 {
			if plain = plain[:0]; cutAll(b, w)[0].Number > p.MaxNumber()/2 {
				w = p.writer(b)
			}
		}
	}
	slices.Sort(writes)
	slices.Sort(baseline)
	percentile := func(times []time.Duration, n int) float64 { return float64(max(times[len(times)*n/100], 1)) }
	b.ReportMetric(0, "ns/op") // it would count the sealing, which is not on the game's thread
	b.ReportMetric(percentile(writes, 50), "p50-ns")
	b.ReportMetric(percentile(writes, 99), "p99-ns")
	b.ReportMetric(percentile(writes, 99)/percentile(baseline, 99), "p99/baseline")
}

func TestSameGameBlocksAreFilledOnceNoNumbersAreSpare(t *testing.T) {
	p := sameGamePlay(true)
	r := p.reader(t)
	r.number = extraBlocks + 20
	w, err := NewWriter(r, seatKey, p.chain, playSecret)
	check(t, err)
	b := cut(t, w, Record{Data: noise(payloadRoom - 1000)}, Record{Data: noise(2000)})
	if _, err := r.Open(b, p.key(b.Number)); err != nil || r.BetweenRecords() {
		t.Errorf("the block leaves room empty: %v", err)
	}
}

func sameGamePlay(sameGame bool) fixture {
	p := testPlay()
	p.Play = &Play{Opening: p.Opening, ID: p.ID, bridge: p.bridge}
	p.SameGame = sameGame
	return p
}

func TestHeavySameGamePlayCanOftenBeJoined(t *testing.T) {
	play := func(sameGame bool, size int) (count, longest int) {
		p := sameGamePlay(sameGame)
		w, r, data, run := p.writer(t), p.reader(t), noise(16<<20), 0
		for frame := range slices.Chunk(data, 300_000/size*size) {
			for record := range slices.Chunk(frame, size) { // they come faster than they are sealed
				check(t, w.Write(Record{Data: record}))
			}
			for _, full := w.Waiting(); full; _, full = w.Waiting() {
				b, _ := w.Cut(func() time.Duration { return w.time + time.Second/8 })
				_, err := r.Open(b, p.key(b.Number))
				check(t, err)
				count, run = count+1, run+len(b.Bytes())
				if longest = max(longest, run); r.BetweenRecords() {
					run = 0
				}
			}
		}
		return count, longest
	}
	for size, most := range map[int]int{1000: 512 << 10, 4099: 512 << 10, 12_001: 512 << 10, 50_000: 2 << 20, 70_000: 2 << 20} {
		packed, _ := play(false, size)
		if count, longest := play(true, size); longest > most || count > packed*104/100 {
			t.Errorf("records of %d bytes take %d blocks for %d, with up to %d bytes between two places to join", size, count, packed, longest)
		}
	}
}
