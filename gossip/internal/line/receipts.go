package line

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/internal/upload"
	"github.com/delaycast/delaycast/gossip/task"
)

// receiptGap is the least time between two receipts, which pace the bulk and asset lanes.
const receiptGap = 6 * time.Millisecond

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

// ReadReceipts moves a flow's window until the line ends. Each receipt must bring
// news, or ask for pieces that accept takes, so that their number is bounded.
func (l *Line) ReadReceipts(flow *upload.Flow, accept func(blocks.Set) bool) {
	l.source.patience = 0 // the flow knows when one is due
	for {
		payload, err := l.ReceiveFrame(MaxRequest)
		if err != nil {
			return
		}
		var receipt bulkpb.CallerReceipt
		malformed := proto.Unmarshal(payload, &receipt)
		want, err := blocks.UnpackSet(receipt.Want)
		moved := flow.Received(receipt.Received)
		if malformed != nil || err != nil || want.Empty() && !moved || !want.Empty() && !accept(want) {
			_ = l.Blame(errors.New("a receipt that makes no sense"))
			return
		}
	}
}

// Receipts is what the caller of a transfer has yet to tell the callee.
type Receipts struct {
	wake task.Bell

	mu       sync.Mutex
	received uint64
	want     blocks.Set
}

// SendReceipts acknowledges what is read from l until ctx ends, and tells onRead of
// it. Nobody else may send on l.
func (l *Line) SendReceipts(ctx context.Context, tasks *task.Group, onRead func(int)) *Receipts {
	r := &Receipts{wake: task.NewBell()}
	l.source.onRead = func(count int) {
		onRead(count)
		r.add(count, blocks.Set{})
	}
	tasks.TryGo(func(context.Context) {
		for told := uint64(0); ; time.Sleep(receiptGap) {
			select {
			case <-ctx.Done():
				return
			case <-r.wake:
			}
			r.mu.Lock()
			receipt := &bulkpb.CallerReceipt{Received: r.received, Want: r.want.Pack()}
			r.want = blocks.Set{}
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

// Ask asks for pieces with the next receipt.
func (r *Receipts) Ask(want blocks.Set) { r.add(0, want) }

// Waiting returns how many runs of pieces have yet to be asked for.
func (r *Receipts) Waiting() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.want.Ranges())
}

func (r *Receipts) add(received int, want blocks.Set) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.received += uint64(received); !want.Empty() {
		r.want = r.want.Union(want)
	}
	r.wake.Ring()
}
