package springdemo

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"time"
)

const (
	// Magic starts a demo, once it is unpacked.
	Magic   = "spring demofile\x00"
	version = 5

	// Offsets in the header.
	atVersion, atHeaderSize, atEngine, atGameID = 16, 20, 24, 280
	atDate, atScriptSize, atStreamSize          = 296, 304, 308
	atGameTime, atWallTime                      = 312, 316
	atPlayers, atPlayersSize, atPlayerSize      = 320, 324, 328
	atTeams, atTeamsSize, atTeamSize            = 332, 336, 340
	atTeamPeriod, atWinnersSize                 = 344, 348
	headerSize                                  = 352
)

var le = binary.LittleEndian

// Is tells a demo by its first bytes, as the engine writes it, in gzip, or unpacked.
func Is(head []byte) bool {
	if unpacker, err := gzip.NewReader(bytes.NewReader(head)); err == nil {
		head, _ = io.ReadAll(io.LimitReader(unpacker, int64(len(Magic)))) // too little is no match
	}
	return bytes.HasPrefix(head, []byte(Magic))
}

// A Demo is a whole file.
type Demo struct {
	// Data is the file, unpacked.
	Data   []byte
	packed bool
}

// Unpack takes a file that is no larger than limit once unpacked.
func Unpack(file []byte, limit int64) (Demo, error) {
	if bytes.HasPrefix(file, []byte(Magic)) {
		return Demo{Data: file}, nil
	}
	var data []byte
	packed := bytes.NewReader(file)
	unpacker, err := gzip.NewReader(packed)
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(unpacker, limit+1))
	}
	if int64(len(data)) > limit {
		err = fmt.Errorf("it goes on past byte %d, which is the limit", limit)
	}
	if err != nil {
		return Demo{}, fmt.Errorf("at byte %d, it cannot be unpacked: %w", len(file)-packed.Len(), err)
	}
	return Demo{data, true}, nil
}

// Engine returns the version of the engine that wrote the demo.
func (d Demo) Engine() string {
	if len(d.Data) < atGameID {
		return ""
	}
	engine, _, _ := bytes.Cut(d.Data[atEngine:atGameID-1], []byte{0})
	return string(engine)
}

// Walk passes each message and its time to take. Its errors, and take's, name the place.
// It never looks back, so take may overwrite Data up to the end of its message.
func (d Demo) Walk(take func(at time.Duration, m []byte) error) error {
	at, err := d.walk(take)
	switch {
	case err == nil:
		return nil
	case d.packed:
		return fmt.Errorf("once unpacked, at byte %d, %w", at, err)
	}
	return fmt.Errorf("at byte %d, %w", at, err)
}

func (d Demo) walk(take func(time.Duration, []byte) error) (int64, error) {
	at, end, err := d.stream()
	for err == nil && at < end {
		if end-at < 8 {
			return at, cutShort(8, end-at)
		}
		seconds, size := float64(math.Float32frombits(le.Uint32(d.Data[at:]))), d.number(at+4)
		if sane := math.Abs(seconds) < 1e9; !sane {
			return at, fmt.Errorf("a message has no sensible time")
		}
		if at += 8; size > end-at {
			return at, cutShort(size, end-at)
		}
		if err = take(time.Duration(math.Round(seconds*1000))*time.Millisecond, d.Data[at:at+size]); err == nil {
			at += size
		}
	}
	return at, err
}

// stream returns where the messages are, or where the header is at fault.
func (d Demo) stream() (at, end int64, err error) {
	end = int64(len(d.Data))
	switch {
	case !bytes.HasPrefix(d.Data, []byte(Magic)):
		return 0, 0, fmt.Errorf("no Spring demo starts")
	case end < atStreamSize+4:
		return 0, 0, cutShort(atStreamSize+4, end)
	case d.number(atVersion) != version:
		return atVersion, 0, fmt.Errorf("its version is %d, and only %d is known", d.number(atVersion), version)
	case d.number(atHeaderSize) < atStreamSize+4:
		return atHeaderSize, 0, fmt.Errorf("a header of %d bytes is too small", d.number(atHeaderSize))
	}
	for _, field := range []int64{atHeaderSize, atScriptSize} {
		if d.number(field) > end-at {
			return at, 0, cutShort(d.number(field), end-at)
		}
		at += d.number(field)
	}
	// The size is 0 if the writer did not come back to it; otherwise statistics follow.
	if size := d.number(atStreamSize); size > end-at {
		return at, 0, cutShort(size, end-at)
	} else if size > 0 {
		end = at + size
	}
	return at, end, nil
}

func (d Demo) number(at int64) int64 { return int64(le.Uint32(d.Data[at:])) }

func cutShort(want, left int64) error {
	return fmt.Errorf("it is cut short: %d more bytes should follow, and %d do", want, left)
}
