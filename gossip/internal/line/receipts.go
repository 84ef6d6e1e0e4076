package line

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/internal/upload"
	"github.com/delaycast/delaycast/gossip/task"
)

const (
	// receiptGap is the least time between two receipts, which pace the pull, bulk and asset lanes.
	receiptGap = 6 * time.Millisecond
	// Where they are spared, one waits for sparingBytes. It waits a little less
	// than QUIC would before it sent a packet of its own.
	sparingBytes = 4 << 10
	sparingWait  = 20 * time.Millisecond
)

// Pace makes whatever is sent from now on a bulk transfer. The flow must be closed.
func (l *Line) Pace(ctx context.Context) *upload.Flow {
	flow, out := l.end.Budget.Flow(string(l.Peer())), l.out
	l.out = writerFunc(func(p []byte) (int, error) {
		if err := flow.Write(ctx, p, func(slice []byte) error { return l.writeTo(out, slice) }); err != nil {
			return 0, err
		}
		return len(p), nil
	})
	return flow
}

// A Want is what a caller asks for with a receipt.
type Want struct {
	Pieces blocks.Set
	// Within and Urgent are for the pull lane.
	Within time.Duration
	Urgent bool
}

// ReadReceipts moves a flow's window until the line ends. Each receipt must bring
// news, or ask for pieces that accept takes, so that their number is bounded.
func (l *Line) ReadReceipts(flow *upload.Flow, accept func(Want) bool) {
	l.source.patience = 0 // the flow knows when one is due
	for {
		payload, err := l.ReceiveFrame(MaxRequest)
		if err != nil {
			return
		}
		var receipt bulkpb.CallerReceipt
		malformed := proto.Unmarshal(payload, &receipt)
		pieces, err := blocks.UnpackSet(receipt.Want)
		want := Want{pieces, time.Duration(receipt.WithinMs) * time.Millisecond, receipt.Urgent}
		moved := flow.Received(receipt.Received)
		if malformed != nil || err != nil || pieces.Empty() && !moved || !pieces.Empty() && !accept(want) {
			_ = l.Blame(errors.New("a receipt that makes no sense"))
			return
		}
	}
}

// Receipts is what the caller of a transfer has yet to tell the callee.
type Receipts struct {
	wake    task.Bell
	sparing atomic.Bool

	mu       sync.Mutex
	received uint64
	want     Want
}

// SendReceipts acknowledges what is read from l until ctx ends, and tells onRead of
// it. Nobody else may send on l.
func (l *Line) SendReceipts(ctx context.Context, tasks *task.Group, onRead func(int)) *Receipts {
	r := &Receipts{wake: task.NewBell()}
	l.source.onRead = func(count int) {
		onRead(count)
		r.add(count, Want{})
	}
	tasks.TryGo(func(context.Context) {
		for told := uint64(0); ; time.Sleep(receiptGap) {
			select {
			case <-ctx.Done():
				return
			case <-r.wake:
			}
			if r.sparing.Load() {
				r.await(told + sparingBytes)
			}
			r.mu.Lock()
			receipt := &bulkpb.CallerReceipt{
				Received: r.received, Want: r.want.Pieces.Pack(), WithinMs: uint32(r.want.Within.Milliseconds()), Urgent: r.want.Urgent,
			}
			r.want = Want{}
			r.mu.Unlock()
			// A callee that has sent everything stops reading, so a failure ends nothing.
			if (receipt.Received > told || len(receipt.Want) > 0) && l.Send(receipt) != nil {
				return
			}
			told = receipt.Received
		}
	})
	return r
}

// Spare has fewer receipts sent, for a transfer that runs all the time.
func (r *Receipts) Spare() { r.sparing.Store(true) }

// await returns when so many bytes have come in all, when there is something to ask, or after sparingWait.
func (r *Receipts) await(total uint64) {
	for timeout := time.After(sparingWait); ; {
		r.mu.Lock()
		due := r.received >= total || !r.want.Pieces.Empty()
		r.mu.Unlock()
		if due {
			return
		}
		select {
		case <-timeout:
			return
		case <-r.wake:
		}
	}
}

// Ask asks for pieces with the next receipt.
func (r *Receipts) Ask(want Want) { r.add(0, want) }

// Waiting returns how many runs of pieces have yet to be asked for.
func (r *Receipts) Waiting() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.want.Pieces.Ranges())
}

func (r *Receipts) add(received int, want Want) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.received += uint64(received); !want.Pieces.Empty() {
		want.Pieces = want.Pieces.Union(r.want.Pieces)
		r.want = want
	}
	r.wake.Ring()
}
