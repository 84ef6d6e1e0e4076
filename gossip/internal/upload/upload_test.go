package upload

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const capped = 1 << 20

// download has a bulk transfer take turns until ctx ends.
func download(ctx context.Context, b *Budget, sent *atomic.Int64) {
	for b.Bulk(ctx, Turn, func() error { sent.Add(Turn); return ctx.Err() }) == nil {
		continue
	}
}

func TestNoCapNeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := New(0, never), time.Now()
		for range 1000 {
			if err := errors.Join(b.Live(t.Context(), Turn), b.Bulk(t.Context(), Turn, func() error { return nil })); err != nil {
				t.Fatal(err)
			}
		}
		if waited := time.Since(began); waited != 0 || !b.Promise(&Promise{}, 1e12, true) || !b.Promise(&Promise{}, 1e12, true) {
			t.Errorf("it waits %v, or refuses a promise", waited)
		}
	})
}

func TestLiveGoesFirstAndBulkSharesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const seconds = 20
		b, live := New(capped, never), int64(0)
		ctx, cancel := context.WithTimeout(t.Context(), seconds*time.Second)
		defer cancel()
		var bulk [2 * bulkStreams]atomic.Int64
		var group sync.WaitGroup
		for i := range bulk {
			group.Go(func() { download(ctx, b, &bulk[i]) })
		}
		for ; ctx.Err() == nil; live += Turn {
			began := time.Now()
			if err := b.Live(t.Context(), Turn); err != nil || time.Since(began) > 0 {
				t.Errorf("a live block waits %v: %v", time.Since(began), err)
			}
			time.Sleep(2 * Turn * time.Second / capped) // half of the cap
		}
		group.Wait()
		total := live
		for i := range bulk {
			if total += bulk[i].Load(); bulk[i].Load() == 0 {
				t.Errorf("transfer %d is starved", i)
			}
		}
		if total < (seconds-1)*capped || total > (seconds+1)*capped {
			t.Errorf("%d bytes go in %d s, under a cap of %d a second", total, seconds, capped)
		}
	})
}

func TestCapBelowOneTurnStillMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		var sent atomic.Int64
		if download(ctx, New(Turn/2, never), &sent); sent.Load() < 8*Turn || sent.Load() > 14*Turn {
			t.Errorf("%d turns go, where about 10 fit", sent.Load()/Turn)
		}
	})
}

func TestPeersThatDoNotReadHoldNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(0, never)
		for range bulkStreams {
			go func() { _ = b.Bulk(t.Context(), Turn, func() error { <-t.Context().Done(); return nil }) }()
		}
		synctest.Wait()
		began, sendErr := time.Now(), errors.New("reset")
		err := b.Bulk(t.Context(), Turn, func() error { return sendErr })
		if waited := time.Since(began); !errors.Is(err, sendErr) || waited == 0 || waited > 2*time.Second {
			t.Errorf("got %v after %v; want the send's error after a short wait", err, waited)
		}
	})
}

func TestAdmitIsBounded(t *testing.T) {
	b := New(0, never)
	var leave func()
	for i := range bulkStreams + bulkWaiting {
		var ok bool
		if leave, ok = b.Admit(); !ok {
			t.Fatalf("transfer %d is refused", i+1)
		}
	}
	if _, ok := b.Admit(); ok {
		t.Fatal("one too many is admitted")
	}
	leave()
	if _, ok := b.Admit(); !ok {
		t.Error("a place that was left is not free")
	}
}

func TestPromises(t *testing.T) {
	b := New(capped, never)
	var first, second Promise
	if !b.Promise(&first, 10*capped, true) || b.Promise(&second, 1, true) {
		t.Error("only a sole promise may be over the cap")
	}
	if !b.Promise(&first, capped/10, true) || !b.Promise(&second, capped/10, true) {
		t.Error("a new rate does not replace the old one")
	}
	b.Release(&first)
	b.Release(&first)
	if !b.Promise(&second, 10*capped, true) || b.Promise(&first, 1, true) {
		t.Error("a promise is not released exactly once")
	}
}

func never() bool { return false }
