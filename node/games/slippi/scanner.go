package slippi

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

const (
	// A file is magic, the length of its events or 0, the events, and metadata.
	magic    = "{U\x03raw[$U#l"
	lengthAt = uint64(len(magic))
	eventsAt = lengthAt + 4
	metadata = "U\x08metadata{"

	firstFrame = -123
	// The seats agree on where the characters stand in every sampleEvery-th frame, once that is
	// finalAfter frames old. Rollback goes back 7 at most.
	sampleEvery = 6
	finalAfter  = 10
	// maxLeap frames may be missing at a time.
	maxLeap = 600
	// maxAside bounds what a seat and a viewer hold between two samples.
	maxAside = 4 << 20
)

// The codes of events.
const (
	sizesEvent = 0x35
	gameStart  = 0x36
	preFrame   = 0x37
	postFrame  = 0x38
	gameEnd    = 0x39
	frameStart = 0x3A
	bookend    = 0x3C
)

// Places in a postFrame event.
const (
	followerAt  = 0x06
	positionAt  = 0x0A
	positionEnd = 0x12
)

// A scanner reads a file as it grows. What it finds does not depend on how that is cut into pieces.
type scanner struct {
	// onFrame, if set, hears of each event that belongs to a frame, and where that starts.
	onFrame func(frame int64, at uint64)

	// rest has not been parsed, and starts at at.
	rest []byte
	at   uint64
	// declared is where the header says that the events end, and metadataAt where they do. 0 is unknown.
	declared, metadataAt uint64
	table                []byte
	sizes                [256]int // of whole events
	id                   []byte
	details              map[string]string
	// frames counts them, without repeats.
	frames        int64
	ended, closed bool
	// samples may yet be rolled back. body is what the next scan returns, and agreed where that ends.
	samples []sample
	body    []node.Span
	agreed  uint64
}

type sample struct {
	node.Span
	frame int64
}

// scan takes the file's next bytes.
func (s *scanner) scan(data []byte) (node.Scan, error) {
	s.rest, s.body = append(s.rest, data...), nil
	for len(s.rest) > 0 {
		n, err := s.parse()
		switch end := s.at + uint64(n); {
		case err != nil:
			return node.Scan{}, err
		case n == 0:
			return s.found(), nil
		case end > games.MaxReplay:
			return node.Scan{}, fmt.Errorf("it goes on past byte %d, which is the limit", games.MaxReplay)
		case end > s.agreed+maxAside:
			return node.Scan{}, fmt.Errorf("after byte %d, it has no new frame for %d MiB", s.agreed, maxAside>>20)
		}
		s.rest, s.at = s.rest[n:], s.at+uint64(n)
	}
	return s.found(), nil
}

func (s *scanner) found() node.Scan {
	scan, size := node.Scan{GameID: s.id, Details: s.details, Body: s.body}, s.at+uint64(len(s.rest))
	if !s.ended {
		scan.Unended = fmt.Errorf("at byte %d, the replay stops before the game's end", cmp.Or(s.metadataAt, size))
	}
	if s.metadataAt == 0 {
		scan.Unfinished = fmt.Errorf("at byte %d, it is cut short", size)
	} else if !s.closed {
		scan.Unfinished = fmt.Errorf("at byte %d, it is cut short in its metadata", size)
	}
	return scan
}

// parse takes what rest starts with, and returns its size, or 0 if more of it must come.
func (s *scanner) parse() (int, error) {
	switch {
	case s.at == 0:
		return s.parseHeader()
	case s.table == nil:
		return s.parseTable()
	case s.metadataAt != 0:
		s.closed = s.rest[len(s.rest)-1] == '}'
		return len(s.rest), nil
	}
	code := s.rest[0]
	switch size := s.sizes[code]; {
	case s.at == s.declared || s.declared == 0 && size == 0 && code == metadata[0]:
		if n, err := s.expect(metadata, "its metadata should start"); n == 0 {
			return 0, err
		}
		s.metadataAt = s.at
		return len(metadata), nil
	case size == 0:
		return 0, fmt.Errorf("at byte %d, event %#x is not in the table of sizes", s.at, code)
	case s.declared != 0 && s.at+uint64(size) > s.declared:
		return 0, fmt.Errorf("at byte %d, an event goes beyond the length that the header gives", s.at)
	case s.id == nil && code != gameStart:
		return 0, fmt.Errorf("at byte %d, the game's start is missing", s.at)
	case len(s.rest) < size:
		return 0, nil
	default:
		return size, s.take(s.rest[:size])
	}
}

// expect returns the length of a text once rest is known to start with it.
func (s *scanner) expect(text, otherwise string) (int, error) {
	for i := range len(text) {
		if i == len(s.rest) {
			return 0, nil
		} else if s.rest[i] != text[i] {
			return 0, fmt.Errorf("at byte %d, %s", s.at+uint64(i), otherwise)
		}
	}
	return len(text), nil
}

func (s *scanner) parseHeader() (int, error) {
	if _, err := s.expect(magic, "it does not start as a Slippi replay does"); err != nil || len(s.rest) < int(eventsAt) {
		return 0, err
	}
	if length := binary.BigEndian.Uint32(s.rest[lengthAt:]); length != 0 {
		s.declared = eventsAt + uint64(length)
	}
	return int(eventsAt), nil
}

var errNoTable = errors.New("at byte 15, the table of sizes is missing")

// parseTable reads the first event, which gives the size of each of the others. The seats agree on
// it, so their events fit together.
func (s *scanner) parseTable() (int, error) {
	switch {
	case len(s.rest) < 2:
		return 0, nil
	case s.rest[0] != sizesEvent || s.rest[1]%3 != 1:
		return 0, errNoTable
	case len(s.rest) <= int(s.rest[1]):
		return 0, nil
	}
	s.table = bytes.Clone(s.rest[:1+int(s.rest[1])])
	for entry := range slices.Chunk(s.table[2:], 3) {
		s.sizes[entry[0]] = 1 + int(binary.BigEndian.Uint16(entry[1:]))
	}
	s.agree(node.Span{From: s.at, To: s.at + uint64(len(s.table))})
	return len(s.table), nil
}

func (s *scanner) agree(span node.Span) { s.body, s.agreed = append(s.body, span), span.To }

func (s *scanner) take(event []byte) error {
	switch code := event[0]; {
	case code == gameStart && s.id == nil:
		s.id, s.details = describe(s.table, event)
	case code == gameEnd:
		s.ended = true
	case code >= preFrame && code <= bookend && len(event) > 4:
		frame := int64(int32(binary.BigEndian.Uint32(event[1:]))) - firstFrame
		// A frame that is far ahead would keep Dolphin, or a replay's recorder, waiting for hours.
		if frame < 0 || frame > s.frames+maxLeap {
			return fmt.Errorf("at byte %d, frame %d follows frame %d", s.at, frame+firstFrame, s.frames-1+firstFrame)
		}
		s.takeFrame(event, frame)
	}
	return nil
}

// takeFrame takes an event of a frame, which is counted from 0.
func (s *scanner) takeFrame(event []byte, frame int64) {
	if s.frames = max(s.frames, frame+1); s.onFrame != nil {
		s.onFrame(frame, s.at)
	}
	for event[0] == frameStart && len(s.samples) > 0 && s.samples[len(s.samples)-1].frame >= frame {
		s.samples = s.samples[:len(s.samples)-1]
	}
	if event[0] == postFrame && frame%sampleEvery == 0 && len(event) >= positionEnd && event[followerAt] == 0 {
		s.samples = append(s.samples, sample{node.Span{From: s.at + positionAt, To: s.at + positionEnd}, frame})
	}
	for ; len(s.samples) > 0 && s.samples[0].frame+finalAfter < s.frames; s.samples = s.samples[1:] {
		s.agree(s.samples[0].Span)
	}
}
