package baseline

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/delaycast/delaycast/simnet/internal/bare"
	"github.com/delaycast/delaycast/simnet/internal/trial"
)

// Central is the [trial.System] of a broadcast server. Each player sends the host
// its blocks as they are sealed. The host holds each for the delay, and then writes
// it with its key to one QUIC stream for each spectator.
type Central struct {
	fleet
	// arrived has, for each seat, a channel for each block, which is closed once
	// the host has that block.
	arrived [][]chan struct{}
}

func recordProtocol(seat int) protocol.ID { return protocol.ID(fmt.Sprint("/central/record/", seat)) }
func watchProtocol(seat int) protocol.ID  { return protocol.ID(fmt.Sprint("/central/watch/", seat)) }

// Start implements [trial.System].
func (c *Central) Start(t *trial.Trial) (trial.Machines, error) {
	m, err := c.start(t)
	if err != nil {
		return m, err
	}
	c.arrived = make([][]chan struct{}, len(c.plays))
	for seat, play := range c.plays {
		for range play.blocks {
			c.arrived[seat] = append(c.arrived[seat], make(chan struct{}))
		}
		c.host.SetStreamHandler(recordProtocol(seat), func(s network.Stream) { c.receive(seat, s) })
		c.host.SetStreamHandler(watchProtocol(seat), func(s network.Stream) { c.serve(seat, s) })
		c.tasks.Go(func() { c.record(seat) })
	}
	return m, nil
}

// open returns a stream to the host, or nil if the trial ends first.
func (c *Central) open(from *bare.Host, id protocol.ID) network.Stream {
	for c.connect(from, c.host) && c.ctx.Err() == nil {
		if s, err := from.NewStream(c.ctx, c.host.ID(), id); err == nil {
			return s
		}
		c.sleep(time.Since(c.began) + time.Second)
	}
	return nil
}

func (c *Central) record(seat int) {
	s := c.open(c.players[seat], recordProtocol(seat))
	for i, block := range c.plays[seat].blocks {
		if s == nil || !c.sleep(c.plays[seat].sealedAt[i]) || send(s, block) != nil {
			return
		}
	}
}

func (c *Central) receive(seat int, s network.Stream) {
	r := bufio.NewReader(s)
	for _, arrived := range c.arrived[seat] {
		if _, err := next(r); err != nil {
			return
		}
		close(arrived)
	}
}

func (c *Central) serve(seat int, s network.Stream) {
	play := c.plays[seat]
	for i, arrived := range c.arrived[seat] {
		select {
		case <-arrived:
		case <-c.ctx.Done():
			return
		}
		// The key goes last: it counts as having come only once it opens something.
		if !c.sleep(play.sealedAt[i]+c.Delay) || send(s, play.blocks[i], play.keys[i]) != nil {
			return
		}
	}
}

// Join implements [trial.System].
func (c *Central) Join(i int) error {
	for _, seat := range c.Spectators[i].Seats {
		c.run(func() error {
			s := c.open(c.spectators[i], watchProtocol(seat))
			if s == nil {
				return nil
			}
			r := bufio.NewReader(s)
			return c.watch(i, seat, func() ([]byte, error) { return next(r) })
		})
	}
	return nil
}

// Play implements [trial.System]. The players keep the time by themselves.
func (*Central) Play() error { return nil }

// Hold implements [trial.System].
func (*Central) Hold(p *trial.Plan) time.Duration { return p.Delay }

// send writes messages, each after its length, at once so that they share packets.
func send(w io.Writer, messages ...[]byte) error {
	var framed []byte
	for _, m := range messages {
		framed = append(binary.AppendUvarint(framed, uint64(len(m))), m...)
	}
	_, err := w.Write(framed)
	return err
}

func next(r *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	message := make([]byte, size)
	_, err = io.ReadFull(r, message)
	return message, err
}
