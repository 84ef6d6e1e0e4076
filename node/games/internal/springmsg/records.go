package springmsg

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/delaycast/delaycast/node"
)

const (
	headMagic   = "spring\x00"
	headFormat  = 1
	headFixed   = len(headMagic) + 3
	setupHeader = 6
)

// Head returns the record that comes before a play's body.
func Head(v Version) node.Record {
	head := le.AppendUint16(append([]byte(headMagic), headFormat), v.Network)
	return node.Record{Section: node.Head, Data: append(head, Text(v.Engine)...)}
}

func parseHead(head []byte) (Version, error) {
	if len(head) <= headFixed || !bytes.HasPrefix(head, []byte(headMagic)) {
		return Version{}, errors.New("at byte 0 of its head, the round is no Spring game")
	}
	if format := head[len(headMagic)]; format != headFormat {
		return Version{}, fmt.Errorf("at byte %d of its head, the round has format %d, and only %d is known",
			len(headMagic), format, headFormat)
	}
	engine, _, _ := bytes.Cut(head[headFixed:], []byte{0})
	return Version{string(engine[:min(len(engine), MaxText)]), le.Uint16(head[headFixed-2:])}, nil
}

// A Decoder reads a round's records, however they are cut.
type Decoder struct {
	// OnSetup is called once, and then OnMessage for each message, which is valid during the call.
	OnSetup   func(Version, Setup) error
	OnMessage func(m []byte) error
	// Frames is how many have been passed on.
	Frames Frames

	head, start []byte
	started     bool
	splitter    Splitter
}

// Add takes the next record.
func (d *Decoder) Add(r node.Record) error {
	if r.Section == node.Head {
		room := headFixed + MaxText + 1 - len(d.head)
		d.head = append(d.head, r.Data[:min(len(r.Data), room)]...)
	}
	if r.Section != node.Body {
		return nil
	}
	data := r.Data
	if !d.started {
		var err error
		if data, err = d.begin(data); err != nil {
			return err
		}
	}
	return d.splitter.Split(data, func(m []byte) error {
		// A recorder that left in what it should not must not reach the viewer's engine.
		if !public(m) {
			return nil
		}
		if err := d.Frames.Count(m); err != nil {
			return err
		}
		return d.OnMessage(m)
	})
}

// begin collects the setup, and returns what follows it.
func (d *Decoder) begin(data []byte) ([]byte, error) {
	version, err := parseHead(d.head)
	if err != nil {
		return nil, err
	}
	if d.start = append(d.start, data...); len(d.start) < setupHeader {
		return nil, nil
	}
	size := le.Uint32(d.start)
	if size > maxScript {
		return nil, fmt.Errorf("at byte 0 of the stream, a start script of %d bytes is over the limit", size)
	}
	content := setupHeader + int(size)
	end := content + int(le.Uint16(d.start[4:]))
	if len(d.start) < end {
		return nil, nil
	}
	script, err := redact(string(d.start[setupHeader:content]))
	if err != nil {
		return nil, fmt.Errorf("at byte %d of the stream, %w", setupHeader, err)
	}
	start := d.start
	d.start, d.started, d.splitter.at = nil, true, int64(end)
	return start[end:], d.OnSetup(version, Setup{script, start[content:end]})
}

// End returns an error unless the records so far make a game that ends between messages.
func (d *Decoder) End() error {
	switch {
	case !d.started:
		return fmt.Errorf("at byte %d of the stream, the round ends before the game is set up", len(d.start))
	case len(d.splitter.rest) > 0:
		return fmt.Errorf("at byte %d of the stream, the round ends inside a message", d.splitter.at)
	}
	return nil
}
