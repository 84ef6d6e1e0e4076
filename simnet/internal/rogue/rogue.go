package rogue

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/simnet/internal/bare"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// ownMark is a field that the protocol does not use. It keeps rogues from believing
// each other's lies.
const ownMark = 1999

// A Frame is something that a peer sent.
type Frame struct {
	At   time.Time
	From peer.ID
	Lane string
	// Request is what we had asked on the line; nil if the peer opened it.
	Request Message
	Payload Message
	Refusal bool
}

// Config describes a rogue.
type Config struct {
	Ticket  string
	Channel string
	// Match is the id of the match to be in, with a tournament's ticket. Without one it is in the tournament itself.
	Match []byte
	// Serve, if set, answers each request on the live, pull and bulk lanes. Otherwise
	// they are left waiting.
	Serve func(r *Rogue, request Message, l *Line)
	// Extra is added to every message that the rogue sends.
	Extra Message
	// Forgetful keeps no frames.
	Forgetful bool
}

// A Rogue is one misbehaving peer. Its methods are safe for concurrent use.
type Rogue struct {
	// Host is the match's host, and Secret the match's secret.
	Host   peer.AddrInfo
	Secret keys.Secret
	// Admission is what it proves its calls with.
	Admission [32]byte

	cfg     Config
	match   []byte
	self    *bare.Host
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	frames     []Frame
	known      map[peer.ID]peer.AddrInfo
	neighbours map[peer.ID]*Line
	tops       map[uint64]uint64 // the highest block that anybody claims, by play
}

// New starts a rogue that has not called anybody yet.
func New(m *world.Machine, cfg Config) (*Rogue, error) {
	ticket, err := decodeTicket(cfg.Ticket)
	if err != nil {
		return nil, err
	}
	r := &Rogue{
		cfg: cfg, match: ticket.Get(3).Get(1),
		known: map[peer.ID]peer.AddrInfo{}, neighbours: map[peer.ID]*Line{}, tops: map[uint64]uint64{},
	}
	copy(r.Secret[:], ticket.Get(4))
	if r.Admission = r.Secret.Admission(); cfg.Match != nil {
		r.match, r.Admission = cfg.Match, keys.MatchAdmission(r.Admission, [16]byte(cfg.Match))
	}
	key, err := crypto.UnmarshalEd25519PublicKey(ticket.Get(1))
	if err != nil {
		return nil, err
	}
	if r.Host.ID, err = peer.IDFromPublicKey(key); err != nil {
		return nil, err
	}
	r.Host.Addrs = addrs(ticket.All(2))
	r.known[r.Host.ID] = r.Host
	if r.self, err = bare.New(m); err != nil {
		return nil, err
	}
	if err := r.self.TakeCircuits(); err != nil {
		return nil, err
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	for _, lane := range []string{"mesh", "live", "pull", "bulk"} {
		r.self.SetStreamHandler(protocol.ID("/delaycast/"+lane+"/1"), func(s network.Stream) { r.answer(r.newLine(s, lane)) })
	}
	return r, nil
}

func addrs(encoded []Message) []ma.Multiaddr {
	var found []ma.Multiaddr
	for _, b := range encoded {
		if a, err := ma.NewMultiaddrBytes(b); err == nil {
			found = append(found, a)
		}
	}
	return found
}

// Info returns how to dial the rogue.
func (r *Rogue) Info() peer.AddrInfo { return r.self.Info() }

// Identified returns the addresses and protocols that a peer has named in identify.
func (r *Rogue) Identified(id peer.ID) ([]ma.Multiaddr, []protocol.ID) {
	protocols, _ := r.self.Peerstore().GetProtocols(id) // in memory it cannot fail
	return r.self.Peerstore().Addrs(id), protocols
}

// Close stops the rogue.
func (r *Rogue) Close() error {
	r.cancel()
	err := r.self.Close()
	r.running.Wait()
	return err
}

// Every calls f at once and then each period, until the rogue is closed.
func (r *Rogue) Every(period time.Duration, f func()) {
	r.running.Go(func() {
		for r.ctx.Err() == nil {
			f()
			select {
			case <-time.After(period):
			case <-r.ctx.Done():
			}
		}
	})
}

// Roam keeps the rogue a neighbour of up to degree peers, and of whoever calls it.
// It pleads need, which gets it past the usual limits.
func (r *Rogue) Roam(degree int) {
	join := Message{}.Bytes(1, r.self.Info().Addrs[0].Bytes()).Int(2, 1).Int(4, 1)
	r.Every(2*time.Second, func() {
		r.Tell(nil)
		r.mu.Lock()
		var strangers []peer.ID
		for id := range r.known {
			if r.neighbours[id] == nil && len(r.neighbours)+len(strangers) < degree {
				strangers = append(strangers, id)
			}
		}
		r.mu.Unlock()
		for _, id := range strangers {
			r.running.Go(func() { r.Ask(id, "mesh/1", join, 0) })
		}
	})
}

// Ask sends a request on a lane such as "live/1", and any more frames. It keeps what comes
// back until the lane ends or, unless that is 0, patience runs out. It returns the last frame.
func (r *Rogue) Ask(to peer.ID, lane string, request Message, patience time.Duration, more ...Message) Frame {
	r.mu.Lock()
	info := peer.AddrInfo{ID: to, Addrs: r.known[to].Addrs}
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(r.ctx, 3*time.Second)
	defer cancel()
	if r.self.Connect(ctx, info) != nil {
		return Frame{}
	}
	s, err := r.self.NewStream(ctx, to, protocol.ID("/delaycast/"+lane))
	if err != nil {
		return Frame{}
	}
	name, _, _ := strings.Cut(lane, "/")
	l := r.newLine(s, name)
	defer l.Close()
	if l.request = request; patience > 0 {
		_ = s.SetDeadline(time.Now().Add(patience)) // a broken stream fails below
	}
	mac := hmac.New(sha256.New, r.Admission[:])
	mac.Write([]byte("delaycast/1/proof" + r.self.ID() + to))
	l.Send(Message{}.Bytes(1, r.match).Bytes(2, mac.Sum(nil)[:16]).Bytes(3, []byte(r.cfg.Channel)))
	for _, m := range append([]Message{request}, more...) {
		l.Send(m)
	}

	last, ok := l.receive()
	if name == "mesh" && ok && !last.Refusal {
		r.learn(last.Payload.All(3))
		if last.Payload.Uint(1) == 1 {
			r.converse(l)
		}
		return last
	}
	for frame := last; ok; frame, ok = l.receive() {
		last = frame
	}
	return last
}

func (r *Rogue) answer(l *Line) {
	defer l.Close()
	l.receive() // the hello
	request, ok := l.receive()
	switch {
	case !ok:
	case l.lane == "mesh":
		l.Send(Message{}.Int(1, 1))
		r.converse(l)
	default:
		if r.cfg.Serve != nil {
			r.cfg.Serve(r, request.Payload, l)
		}
		l.receive()
	}
}

func (r *Rogue) converse(l *Line) {
	id := l.stream.Conn().RemotePeer()
	r.mu.Lock()
	r.neighbours[id] = l
	r.mu.Unlock()
	l.Send(Message{}.Int(3, 1)) // ask for its peers
	for frame, ok := l.receive(); ok; frame, ok = l.receive() {
		r.learn(frame.Payload.All(4))
		r.mu.Lock()
		for _, news := range frame.Payload.All(1) {
			if news.Uint(ownMark) == 0 {
				r.tops[news.Tag()] = max(r.tops[news.Tag()], news.Highest(2))
			}
		}
		r.mu.Unlock()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.neighbours[id] == l {
		delete(r.neighbours, id)
	}
}

func (r *Rogue) learn(peers []Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range peers {
		if id, err := peer.IDFromBytes(p.Get(1)); err == nil && id != r.self.ID() {
			r.known[id] = peer.AddrInfo{ID: id, Addrs: addrs(p.All(2))}
		}
	}
}

// Tell sends every neighbour news of plays; with none, it is a heartbeat.
func (r *Rogue) Tell(plays []Message) {
	var news Message
	for _, play := range plays {
		news = news.Bytes(1, play.Int(ownMark, 1))
	}
	r.mu.Lock()
	lines := slices.Collect(maps.Values(r.neighbours))
	r.mu.Unlock()
	for _, l := range lines {
		l.Send(news)
	}
}

// Neighbours returns the rogue's neighbours.
func (r *Rogue) Neighbours() []peer.ID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.neighbours))
}

// Tops returns, for each play that it has heard of, the highest block claimed.
func (r *Rogue) Tops() map[uint64]uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.tops)
}

// Frames returns everything that the rogue has received.
func (r *Rogue) Frames() []Frame {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.frames)
}

// A Line is one stream of a rogue's.
type Line struct {
	rogue   *Rogue
	stream  network.Stream
	in      *bufio.Reader
	lane    string
	request Message
	sending chan struct{}
}

func (r *Rogue) newLine(s network.Stream, lane string) *Line {
	return &Line{rogue: r, stream: s, in: bufio.NewReader(s), lane: lane, sending: make(chan struct{}, 1)}
}

// Send writes a frame. A rogue does not care whether it arrives.
func (l *Line) Send(m Message) {
	m = slices.Concat(m, l.rogue.cfg.Extra)
	l.sending <- struct{}{}
	defer func() { <-l.sending }()
	_ = l.stream.SetWriteDeadline(time.Now().Add(time.Second))
	if _, err := l.stream.Write(append(binary.AppendUvarint(nil, uint64(len(m))<<1), m...)); err != nil {
		l.Close()
	}
}

// Close resets the line.
func (l *Line) Close() { _ = l.stream.Reset() }

func (l *Line) receive() (Frame, bool) {
	head, err := binary.ReadUvarint(l.in)
	if err != nil || head>>1 > 16<<20 {
		return Frame{}, false
	}
	payload := make([]byte, head>>1)
	if _, err := io.ReadFull(l.in, payload); err != nil {
		return Frame{}, false
	}
	frame := Frame{time.Now(), l.stream.Conn().RemotePeer(), l.lane, l.request, payload, head&1 == 1}
	if r := l.rogue; !r.cfg.Forgetful {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.frames = append(r.frames, frame)
	}
	return frame, true
}
