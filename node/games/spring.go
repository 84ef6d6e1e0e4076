package games

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"time"
)

const (
	springMagic   = "spring demofile\x00"
	springVersion = 5
	// springSizes is where the header has the sizes of the script and the stream.
	springSizes = 304

	springKeyframe = 1
	springNewFrame = 2
)

// isSpring takes a demo as the engine writes it, in gzip, or unpacked.
func isSpring(head []byte) bool {
	if unpacker, err := gzip.NewReader(bytes.NewReader(head)); err == nil {
		head, _ = io.ReadAll(io.LimitReader(unpacker, int64(len(springMagic)))) // too little is no match
	}
	return startsWith(head, springMagic)
}

func readSpring(file []byte) (*tape, error) {
	if startsWith(file, springMagic) {
		return readSpringDemo(file)
	}
	demo, err := unpack(file, maxSize)
	if err != nil {
		return nil, err
	}
	t, err := readSpringDemo(demo)
	if err != nil {
		return nil, fmt.Errorf("once unpacked, %w", err)
	}
	return t, nil
}

func unpack(file []byte, limit int64) (unpacked []byte, err error) {
	packed := bytes.NewReader(file)
	unpacker, err := gzip.NewReader(packed)
	if err == nil {
		unpacked, err = readAtMost(unpacker, limit)
	}
	if err != nil {
		return nil, fmt.Errorf("at byte %d, it cannot be unpacked: %w", len(file)-packed.Len(), err)
	}
	return unpacked, nil
}

func readSpringDemo(demo []byte) (*tape, error) {
	t := newTape(demo)
	t.take(uint32(len(springMagic)))
	if version := t.number(4); version != springVersion {
		t.fail(len(springMagic), "its version is %d, and only %d is known", version, springVersion)
	}
	headerSize := t.number(4)
	if headerSize < springSizes+8 {
		t.fail(t.at-4, "a header of %d bytes is too small", headerSize)
	}
	t.take(springSizes - uint32(t.at))
	scriptSize, streamSize := t.number(4), t.number(4)
	t.take(headerSize - uint32(t.at))
	t.take(scriptSize)
	// The size is 0 if the engine crashed; otherwise statistics follow the stream.
	if start := t.at; streamSize != 0 && t.take(streamSize) != nil {
		t.data, t.at = demo[:t.at], start
	}
	for end := 0; t.more(); {
		seconds := float64(math.Float32frombits(t.number(4)))
		if sane := math.Abs(seconds) < 1e9; !sane {
			t.fail(t.at-4, "a message has no sensible time")
		}
		message := t.take(t.number(4))
		if len(message) > 0 && (message[0] == springKeyframe || message[0] == springNewFrame) {
			t.frame()
		}
		// The messages are closed up over what has been read, to spare a second copy.
		end += copy(demo[end:], message)
		t.write(end, time.Duration(math.Round(seconds*1000))*time.Millisecond)
	}
	return t, t.err
}
