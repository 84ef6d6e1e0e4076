package gossip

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

// This file is the receipts that pace the bulk lane and the asset lane.

// receiptGap is the least time between two receipts.
const receiptGap = 6 * time.Millisecond

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

// pace makes whatever is sent on l from now on a bulk transfer.
func (n *Node) pace(ctx context.Context, l *Line) *upload.Flow {
	flow, out := n.budget.Flow(string(l.peer())), l.out
	write := func(slice []byte) error {
		_ = l.stream.SetWriteDeadline(time.Now().Add(writeTimeout)) // on a broken stream the write fails too
		_, err := out.Write(slice)
		return err
	}
	l.out = writerFunc(func(p []byte) (int, error) {
		if err := flow.Write(ctx, p, write); err != nil {
			return 0, err
		}
		return len(p), nil
	})
	return flow
}

// readReceipts moves a flow's window until the line ends. Each receipt must bring
// news, or ask for pieces that accept takes, so that their number is bounded.
func readReceipts(l *Line, flow *upload.Flow, accept func(blocks.Set) bool) {
	l.source.patience = 0 // the flow knows when one is due
	for {
		payload, err := l.receiveFrame(maxHello)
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

// receipts is what the caller of a transfer has yet to tell the callee.
type receipts struct {
	wake task.Bell

	mu       sync.Mutex
	received uint64
	want     blocks.Set
}

// sendReceipts acknowledges what is read from l until ctx ends, and tells onRead of
// it. Nobody else may send on l.
func (s *Swarm) sendReceipts(ctx context.Context, l *Line, onRead func(int)) *receipts {
	r := &receipts{wake: task.NewBell()}
	l.source.onRead = func(count int) {
		onRead(count)
		r.add(count, blocks.Set{})
	}
	s.match.tasks.TryGo(func(context.Context) {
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

func (r *receipts) add(received int, want blocks.Set) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.received += uint64(received); !want.Empty() {
		r.want = r.want.Union(want)
	}
	r.wake.Ring()
}
