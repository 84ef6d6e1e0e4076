package line

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"
	"unicode"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/upload"
	"github.com/delaycast/delaycast/gossip/internal/wire"
)

// A Refusal is a peer's answer that it will not do what was asked.
type Refusal struct {
	// Final says that asking again will not help.
	Final bool
	// Reason is one line of the peer's words.
	Reason string
	// NoMatch says that the peer has no match for the ticket. That may pass, as when a
	// host is started on the wrong folder, unless the match is Deleted.
	NoMatch, Deleted bool
}

func (r *Refusal) Error() string { return r.Reason }

// A Line carries messages between two nodes of a match, on one lane. One
// goroutine may send while another receives.
type Line struct {
	end    *Endpoint
	stream network.Stream
	out    io.Writer
	in     *bufio.Reader
	source patientReader
	queued []byte // goes out with the next message

	closeOnce sync.Once
	release   func()
}

// A patientReader fails when no byte comes for its patience; 0 waits forever.
type patientReader struct {
	stream   network.Stream
	from     io.Reader
	patience time.Duration
	// onRead, if set, hears how many bytes have come.
	onRead func(int)
	// tie, if set, makes the bytes of other lines count too.
	tie *Tie
}

func (r *patientReader) Read(p []byte) (int, error) {
	var deadline time.Time
	if r.patience > 0 {
		deadline = time.Now().Add(r.patience)
	}
	for {
		_ = r.stream.SetReadDeadline(deadline) // on a broken stream the read fails too
		n, err := r.from.Read(p)
		if n > 0 && r.onRead != nil {
			r.onRead(n)
		}
		switch {
		case r.tie == nil:
		case n > 0:
			r.tie.hear(time.Now())
		case timedOut(err) && !time.Now().Before(deadline):
			if deadline = r.tie.lastHeard().Add(r.patience); time.Now().Before(deadline) {
				continue
			}
		}
		return n, err
	}
}

func timedOut(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}

// Wrap returns a line that is reset when ctx ends. Its bytes go through rw.
func (e *Endpoint) Wrap(ctx context.Context, s network.Stream, rw io.ReadWriter) *Line {
	l := &Line{end: e, stream: s, out: rw, source: patientReader{stream: s, from: rw, patience: AnswerTimeout}}
	l.in = bufio.NewReaderSize(&l.source, 128) // enough for news; a block is read past it
	release := e.Hold(s.Conn())
	stop := context.AfterFunc(ctx, func() { _ = s.Reset() })
	l.release = func() {
		stop()
		release()
	}
	return l
}

// Send writes a message.
func (l *Line) Send(m proto.Message) error {
	return l.send(m, nil)
}

func (l *Line) send(m proto.Message, pace func(n int, write func() error) error) error {
	room := pool.Get(proto.Size(m))
	defer pool.Put(room)
	payload, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(room[:0], m)
	if err != nil {
		return err
	}
	return l.SendFrame(payload, pace)
}

// Queue keeps a message to go out with the next, which saves a packet.
func (l *Line) Queue(m proto.Message) error {
	payload, err := proto.Marshal(m)
	l.queued = wire.Append(l.queued, payload, false)
	return err
}

// SendBulk is [Line.Send] for catch-up: it takes turns with the node's other bulk
// transfers, within its upload cap.
func (l *Line) SendBulk(ctx context.Context, m proto.Message) error {
	return l.send(m, func(n int, write func() error) error { return l.end.Budget.Bulk(ctx, n, write) })
}

// SendFrame writes a frame in turns. If pace is not nil, it runs each turn's write.
func (l *Line) SendFrame(payload []byte, pace func(n int, write func() error) error) error {
	room := pool.Get(len(l.queued) + binary.MaxVarintLen64 + len(payload))
	defer pool.Put(room)
	frame := wire.Append(append(room[:0], l.queued...), payload, false)
	l.queued = nil
	for len(frame) > 0 {
		turn := frame[:min(len(frame), upload.Turn)]
		frame = frame[len(turn):]
		var err error
		if pace == nil {
			err = l.write(turn)
		} else {
			err = pace(len(turn), func() error { return l.write(turn) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Line) write(b []byte) error { return l.writeTo(l.out, b) }

func (l *Line) writeTo(out io.Writer, b []byte) error {
	_ = l.stream.SetWriteDeadline(time.Now().Add(writeTimeout)) // on a broken stream the write fails too
	_, err := out.Write(b)
	return err
}

// SetPatience sets how long the receiver waits for a byte; 0 is for ever.
func (l *Line) SetPatience(d time.Duration) { l.source.patience = d }

// OnRead has the receiver tell count how many bytes each read brings.
func (l *Line) OnRead(count func(int)) { l.source.onRead = count }

// Receive reads a message of at most limit bytes. It returns a [*Refusal] if the
// peer sent one, and [io.EOF] if the peer closed the line. A peer that is silent
// for four seconds is taken for dead: QUIC alone would wait for thirty.
func (l *Line) Receive(m proto.Message, limit int) error {
	_, done, err := l.ReceiveApart(m, limit, 0)
	done()
	return err
}

// ReceiveApart is [Line.Receive], but returns a field of bytes without copying it into m. Those
// are good until done is called, which is never nil.
func (l *Line) ReceiveApart(m proto.Message, limit int, field protowire.Number) (value []byte, done func(), _ error) {
	payload, err := l.receive(limit, pool.Get)
	done = func() { pool.Put(payload) }
	if timedOut(err) {
		_ = l.stream.Conn().Close() // so that the next call dials afresh
		return nil, done, errors.New("the peer stopped answering")
	}
	if closed, ok := errors.AsType[*network.ConnError](err); ok && closed.Remote {
		return nil, done, errors.New("the peer has closed the connection")
	}
	if err != nil {
		return nil, done, err
	}
	before, value, after := wire.Cut(payload, field)
	if !wire.FewFields(payload) || proto.Unmarshal(before, m) != nil || len(after) > 0 && (proto.UnmarshalOptions{Merge: true}).Unmarshal(after, m) != nil {
		return nil, done, l.Blame(fmt.Errorf("a malformed %s", m.ProtoReflect().Descriptor().Name()))
	}
	return value, done, nil
}

// ReceiveFrame is [Line.Receive] for a payload that the caller decodes.
func (l *Line) ReceiveFrame(limit int) ([]byte, error) {
	return l.receive(limit, func(size int) []byte { return make([]byte, size) })
}

func (l *Line) receive(limit int, room func(size int) []byte) ([]byte, error) {
	payload, refused, err := wire.Read(l.in, limit, room)
	if errors.Is(err, wire.ErrOversized) {
		return nil, l.Punish(ledger.Oversized, err)
	}
	if err != nil || !refused {
		return payload, err
	}
	var m pb.Refusal
	if proto.Unmarshal(payload, &m) != nil {
		return nil, l.Blame(errors.New("a malformed Refusal"))
	}
	return nil, &Refusal{Final: m.Final, NoMatch: m.NoMatch, Deleted: m.Deleted, Reason: strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, m.Reason)}
}

// AwaitEnd waits until the peer, which has nothing more to say, ends the line.
func (l *Line) AwaitEnd() {
	l.source.patience = 0
	_, _ = l.in.ReadByte()
}

// Blame counts a message that breaks the protocol, disconnects the peer that sent
// it, and returns reason.
func (l *Line) Blame(reason error) error { return l.Punish(ledger.Malformed, reason) }

// Punish is [Line.Blame] for any kind of offence.
func (l *Line) Punish(kind ledger.Kind, reason error) error {
	l.end.Ledger.Punish(l.Peer(), kind, reason)
	return reason
}

// Refuse tells the peer why it will not be served, and closes the line. It counts
// as sending.
func (l *Line) Refuse(final bool, reason string) { l.RefuseWith(Refusal{Final: final, Reason: reason}) }

// RefuseWith is [Line.Refuse] for any refusal.
func (l *Line) RefuseWith(r Refusal) {
	l.end.Ledger.Count(func(s *ledger.Stats) { s.Refused++ })
	reason := strings.ToValidUTF8(r.Reason[:min(len(r.Reason), 900)], "")
	payload, _ := proto.Marshal(&pb.Refusal{Final: r.Final, Reason: reason, NoMatch: r.NoMatch, Deleted: r.Deleted}) // fails only on invalid UTF-8
	if l.write(wire.Append(nil, payload, true)) == nil {
		l.Close()
	}
	l.Abort()
}

// Close ends the line once what was sent has gone. It counts as sending.
func (l *Line) Close() {
	l.closeOnce.Do(func() {
		_ = l.stream.Close() // nothing is left to do about an error
		l.release()
	})
}

// Abort ends the line at once. It may be called from any goroutine.
func (l *Line) Abort() {
	l.closeOnce.Do(func() {
		_ = l.stream.Reset() // nothing is left to do about an error
		l.release()
	})
}

// RemoteKey returns the identity of the other end, or nil if that is no Ed25519 key.
func (l *Line) RemoteKey() ed25519.PublicKey {
	if key, ok := l.stream.Conn().RemotePublicKey().(*crypto.Ed25519PublicKey); ok {
		raw, _ := key.Raw() // it never fails
		return raw
	}
	return nil
}

// LocalKey returns the identity of this end.
func (l *Line) LocalKey() ed25519.PublicKey {
	return ed25519.PublicKey(l.end.Key[ed25519.SeedSize:])
}

// Path returns the multiaddr at which the other end is seen.
func (l *Line) Path() string { return l.stream.Conn().RemoteMultiaddr().String() }

// Conn returns the connection that the line runs on.
func (l *Line) Conn() network.Conn { return l.stream.Conn() }

// Peer returns the other end.
func (l *Line) Peer() peer.ID { return l.stream.Conn().RemotePeer() }

// IP returns where the other end is, which through a circuit is not known.
func (l *Line) IP() netip.Addr {
	if p2p.Relayed(l.stream.Conn()) {
		return netip.Addr{}
	}
	return p2p.IP(l.stream.Conn().RemoteMultiaddr())
}
