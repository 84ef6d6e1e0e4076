package line

import (
	"context"
	"errors"
	"io"

	"github.com/libp2p/go-libp2p/core/network"
	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/upload"
)

// A pipe is a line whose frames have ended, and whose bytes are now a circuit's.
type pipe struct {
	network.Stream
	line    *Line
	release func()
}

// Pipe returns the line's remaining bytes as a stream, which calls release when it is closed.
func (l *Line) Pipe(release func()) p2p.Pipe { return pipe{l.stream, l, release} }

func (p pipe) Read(b []byte) (int, error)  { return p.line.in.Read(b) }
func (p pipe) Write(b []byte) (int, error) { return p.line.out.Write(b) }

func (p pipe) Close() error {
	p.release()
	return nil
}

// Copy passes the bytes of from on, within limit and the node's cap, until either line fails.
func (l *Line) Copy(ctx context.Context, from *Line, limit *rate.Limiter) {
	_, _ = io.CopyBuffer(writerFunc(func(b []byte) (int, error) { // it ends only in an error
		if err := errors.Join(limit.WaitN(ctx, len(b)), l.end.Budget.Live(ctx, len(b))); err != nil {
			return 0, err
		}
		return len(b), l.write(b)
	}), struct{ io.Reader }{from.in}, make([]byte, upload.Turn))
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }
