package view_test

import (
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/node/internal/view"
	"github.com/delaycast/delaycast/simnet/testkit"
)

var interval = tickettest.Terms.Interval

// A memory is a match of one round, and that round's store and supply.
type memory struct {
	match       *view.Match
	play        *blocks.Play
	chain       *keys.Chain
	blocks      []*blocks.Block
	users       atomic.Int64
	stateChange task.Signal

	mu    sync.Mutex
	state view.SupplyState
}

// record seals each letter in the middle of a block of its own. Capitals are keyframes, and
// an m sets the detail "map" to its block's number.
func record(t *testing.T, letters string) *memory { return recordEvery(t, interval, letters) }

// recordEvery is record with a block at each step.
func recordEvery(t *testing.T, step time.Duration, letters string) *memory {
	m, began := &memory{}, time.Now()
	m.match = &view.Match{
		Terms: tickettest.Terms, Logger: slog.New(slog.DiscardHandler), HostTime: time.Now, Contact: func() error { return nil },
		Uptime:    func() time.Duration { return time.Since(began) },
		Programme: programme.Read([]gossip.Fact{matchFact(false)}),
	}
	var err error
	m.play, err = blocks.NewPlay(blocks.Opening{Seat: "ann", Interval: interval}, tickettest.SeatKey, [32]byte{1})
	testkit.Check(t, err)
	m.chain, err = m.play.HolderChain([32]byte{1})
	testkit.Check(t, err)
	reader, err := blocks.NewReader(m.play)
	testkit.Check(t, err)
	w, err := blocks.NewWriter(reader, tickettest.SeatKey, m.chain, keys.Secret{})
	testkit.Check(t, err)
	for i, c := range []byte(letters) {
		cut := time.Duration(i+1) * step
		testkit.Check(t, w.Write(blocks.Record{Time: cut - step/2, Data: []byte{c}, Keyframe: c < 'a'}))
		if c == 'm' {
			testkit.Check(t, w.SetDetails(map[string]string{"map": fmt.Sprint(i + 1)}))
		}
		if i == len(letters)-1 {
			w.End("")
		}
		b, _ := w.Cut(func() time.Duration { return cut })
		m.blocks = append(m.blocks, b)
	}
	return m
}

func matchFact(deleted bool) gossip.Fact {
	return gossip.Fact{Key: programme.MatchKey, Value: pb.Marshal(&pb.MatchFact{Seats: []string{"ann"}, Deleted: deleted})}
}

func (m *memory) list(airsIn time.Duration, end *pb.RoundEnd) {
	fact := &pb.RoundFact{Seat: "ann", Number: 1, Opening: m.play.Bytes(), AirsUnixMs: time.Now().Add(airsIn).UnixMilli(), End: end}
	m.match.Programme.Apply([]gossip.Fact{programme.RoundFact(fact)})
}

// release brings some blocks, and the keys up to the last of them.
func (m *memory) release(have blocks.Set) {
	defer m.stateChange.Raise()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state = view.SupplyState{Have: have, Link: have.Max(), LinkAt: time.Now()}
}

func (m *memory) State() view.SupplyState {
	changed := m.stateChange.Next()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.Changed = changed
	return m.state
}

func (m *memory) Get(n uint64) (*blocks.Block, error) {
	if !m.Have().Has(n) {
		return nil, fs.ErrNotExist
	}
	return m.blocks[n-1], nil
}

func (m *memory) Key(n uint64) keys.Key {
	link, _ := m.chain.Link(n)
	return link.Key(keys.Secret{})
}

func (m *memory) Have() blocks.Set    { return m.State().Have }
func (m *memory) CatchUpFrom(uint64)  {}
func (m *memory) Expect(uint64, bool) {}
func (m *memory) Close()              { m.users.Add(-1) }

func (m *memory) watch(t *testing.T, pick view.Pick) *view.Viewer {
	pick, err := m.match.Resolve(pick)
	testkit.Check(t, err)
	v := view.Watch(t.Context(), m.match, func(l programme.Listing, _ view.Start) (*view.Play, func(), error) {
		m.users.Add(1)
		p := view.NewPlay(m.match, l, m.play, m, m)
		return p, p.Close, nil
	}, pick, func(*view.Viewer) {})
	t.Cleanup(func() {
		if testkit.Check(t, v.Close()); m.users.Load() != 0 {
			t.Error("the play is still open")
		}
	})
	return v
}

func wantPhase(t *testing.T, v *view.Viewer, want status.Phase) {
	t.Helper()
	if synctest.Wait(); v.Progress().Phase != want {
		t.Fatalf("got %+v, want %s", v.Progress(), want)
	}
}

func TestRoundPlaysFromMemoryAtItsPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := record(t, "abc"), time.Now()
		v := m.watch(t, view.Pick{})
		wantPhase(t, v, status.Waiting)
		m.list(interval, nil)
		wantPhase(t, v, status.Counting)
		// The late key is within the buffer, and so must not show.
		for i, late := range []time.Duration{0, 200 * time.Millisecond, 0} {
			time.AfterFunc(time.Duration(i+1)*interval+late, func() { m.release(blocks.Span(1, uint64(i+1))) })
		}
		for i, want := range []string{"a", "b", "c"} {
			record, err := v.Next()
			due := time.Duration(i+1)*interval + interval/2 + 250*time.Millisecond
			if err != nil || string(record.Data) != want || time.Since(began) != due {
				t.Fatalf("got %q, %v after %s; want %q after %s", record.Data, err, time.Since(began), want, due)
			}
			wantPhase(t, v, status.Playing)
		}
		if _, err := v.Next(); err != io.EOF {
			t.Fatalf("it ends with %v", err)
		}
		wantPhase(t, v, status.Finished)
	})
}

func TestRoundStopsAtAHole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, have := record(t, "abcd"), blocks.Span(1, 4).Minus(blocks.Span(3, 3))
		m.list(-time.Hour, &pb.RoundEnd{Held: have.Pack()})
		m.release(have)
		got, err := io.ReadAll(m.watch(t, view.Pick{Round: 1}))
		if testkit.WantError(t, err, fault.ErrIncomplete, "missing: block 3"); string(got) != "ab" {
			t.Errorf("got %q", got)
		}
	})
}

func TestStartAtTheNewestKeyframe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := record(t, "AbCdEf")
		m.list(-3*interval, nil)
		m.release(blocks.Span(1, 1)) // far behind what is due, so it is not believed yet
		time.AfterFunc(time.Second, func() { m.release(blocks.Span(1, 4)) })
		time.AfterFunc(2*interval, func() { m.release(blocks.Span(1, 6)) })
		if got, err := io.ReadAll(m.watch(t, view.Pick{FromKeyframe: true})); err != nil || string(got) != "CdEf" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestWaitingViewerHearsOfDeletionAtOnce(t *testing.T) {
	for _, pick := range []view.Pick{{}, {FromKeyframe: true}} {
		synctest.Test(t, func(t *testing.T) {
			m, ended := record(t, "Abc"), make(chan error)
			m.list(time.Minute, nil)
			v := m.watch(t, pick)
			go func() {
				_, err := io.ReadAll(v)
				ended <- err
			}()
			time.Sleep(time.Minute + time.Millisecond)
			deleted := time.Now()
			m.match.Programme.Apply([]gossip.Fact{matchFact(true)})
			if testkit.WantError(t, <-ended, fault.ErrIncomplete, "deleted"); time.Since(deleted) > 0 {
				t.Errorf("it was told after %s", time.Since(deleted))
			}
		})
	}
}

func TestLateKeysOfALumpDoNotMoveThePace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const each = 10 // blocks in an interval
		m, began := recordEvery(t, interval/each, strings.Repeat("a", 3*each)), time.Now()
		m.list(interval/each, nil)
		v := m.watch(t, view.Pick{})
		for i, b := range m.blocks {
			late := time.Duration(min(i/each, 1)) * 200 * time.Millisecond
			time.AfterFunc(b.Time+late, func() { m.release(blocks.Span(1, b.Number)) })
		}
		for range m.blocks {
			record, err := v.Next()
			if due := record.Time + interval + 250*time.Millisecond; err != nil || time.Since(began) != due {
				t.Fatalf("a record came after %s, want %s: %v", time.Since(began), due, err)
			}
		}
	})
}
