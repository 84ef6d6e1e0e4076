package chatroom

import (
	"io"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestThrottleCountsOnlyWhatIsSent(t *testing.T) {
	lines, sent := throttle{gap: time.Second}, func() error { return nil }
	testkit.WantError(t, lines.do(0, func() error {
		// Another line is refused at once, and does not wait for this send.
		testkit.WantError(t, lines.do(0, sent), chat.ErrTooFast)
		return io.ErrClosedPipe
	}), io.ErrClosedPipe)
	testkit.Check(t, lines.do(0, sent))
	testkit.WantError(t, lines.do(time.Second-1, sent), chat.ErrTooFast)
	testkit.Check(t, lines.do(time.Second, sent))
}
