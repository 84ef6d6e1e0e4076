package springmsg

import (
	"encoding/binary"
	"fmt"
)

// The ids of the messages that are looked into.
const (
	Keyframe     = 1
	NewFrame     = 2
	Quit         = 3
	SetPlayer    = 5
	PlayerName   = 6
	Chat         = 7
	GameID       = 9
	Pause        = 13
	PlayerStats  = 29
	GameOver     = 30
	SyncResponse = 33
	SystemText   = 35
	PlayerLeft   = 39
	StateDump    = 46
	Log          = 49
	Team         = 51
	GameData     = 52
	ClientData   = 61
	Connect      = 65
	Reject       = 66
	NewPlayer    = 75
	Progress     = 77
	Ping         = 78
)

// FramesPerSecond is the game's pace at normal speed.
const FramesPerSecond = 30

var le = binary.LittleEndian

// A shape says how long a message is. If it has a length field, of 1 or 2 bytes after
// the id, size is the least that holds the fields read here.
type shape struct{ field, size int }

var shapes = func() (s [256]shape) {
	for size, ids := range map[int][]byte{
		1: {NewFrame}, 2: {SetPlayer, 22}, 3: {Pause, PlayerLeft}, 4: {53, 71, 72},
		5: {Keyframe, 4, 8, 20, 21, StateDump, Team, Progress}, 6: {10, 19}, 7: {23, Ping},
		10: {SyncResponse, 38}, 11: {27}, 12: {26}, 16: {36}, 17: {GameID}, 22: {PlayerStats}, 82: {60},
	} {
		for _, id := range ids {
			s[id] = shape{0, size}
		}
	}
	for _, id := range []byte{PlayerName, GameOver, 31, 32, 70} {
		s[id] = shape{1, 3}
	}
	s[Chat] = shape{1, 4}
	for _, id := range []byte{Quit, 11, 12, 14, 15, 16, SystemText, Log, 50, GameData, 54, ClientData, Connect, Reject, NewPlayer, 76} {
		s[id] = shape{2, 3}
	}
	return s
}()

// length returns the length of the message that b starts with, or 0 if b is too short to tell.
func length(b []byte) (int, error) {
	s := shapes[b[0]]
	switch {
	case s.size == 0:
		return 0, fmt.Errorf("message %d is of no known kind", b[0])
	case s.field == 0:
		return s.size, nil
	case len(b) <= s.field:
		return 0, nil
	}
	n := int(b[1])
	if s.field == 2 {
		n = int(le.Uint16(b[1:]))
	}
	if n < s.size {
		return 0, fmt.Errorf("message %d cannot be %d bytes long", b[0], n)
	}
	return n, nil
}

// Check returns an error unless m is exactly one message.
func Check(m []byte) error {
	if len(m) == 0 {
		return fmt.Errorf("a message is empty")
	}
	n, err := length(m)
	if err == nil && n != len(m) && m[0] != StateDump {
		err = fmt.Errorf("message %d cannot be %d bytes long", m[0], len(m))
	}
	return err
}

// Cover returns the length of the fewest messages at the start of stream that hold size
// bytes, or of all if there are fewer. The stream must be of whole messages.
func Cover(stream []byte, size int) (end int) {
	for end < min(size, len(stream)) {
		n, _ := length(stream[end:])
		end += max(n, 1)
	}
	return min(end, len(stream))
}

// IsFrame reports whether m makes the engine simulate a frame.
func IsFrame(m []byte) bool { return len(m) > 0 && (m[0] == Keyframe || m[0] == NewFrame) }

// Checksum reads a [SyncResponse].
func Checksum(m []byte) (frame int, sum uint32) {
	return int(int32(le.Uint32(m[2:]))), le.Uint32(m[6:])
}

// A Splitter cuts a stream into messages. It holds back at most one, of under 64 KiB.
type Splitter struct {
	// BareDump says that the sender's [StateDump] has no frame number: see [Version.BareDump].
	BareDump bool

	rest []byte
	at   int64
}

// Split passes each message that b completes to take, for the time of the call. The
// stream cannot be followed past an error, which names the place.
func (s *Splitter) Split(b []byte, take func(m []byte) error) error {
	if len(s.rest) > 0 {
		s.rest = append(s.rest, b...)
		b = s.rest
	}
	for len(b) > 0 {
		n, err := length(b)
		if b[0] == StateDump && s.BareDump {
			n = 1
		}
		if err == nil {
			if n == 0 || n > len(b) {
				break
			}
			err = take(b[:n:n])
		}
		if err != nil {
			return fmt.Errorf("at byte %d of the stream, %w", s.at, err)
		}
		b, s.at = b[n:], s.at+int64(n)
	}
	s.rest = append(s.rest[:0], b...)
	return nil
}

// Frames counts frames, and so notices a stream that has lost or repeated some.
type Frames int

// Progress returns the message that tells an engine how far the game has come.
func (f Frames) Progress() []byte { return le.AppendUint32([]byte{Progress}, uint32(f-1)) }

// Count takes the next message.
func (f *Frames) Count(m []byte) error {
	if m[0] == Keyframe {
		if number := int32(le.Uint32(m[1:])); int(number) != int(*f) {
			return fmt.Errorf("frame %d comes where frame %d should", number, *f)
		}
	}
	if IsFrame(m) {
		*f++
	}
	return nil
}
