package fafstream

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// Magic is how every replay starts.
	Magic = "Supreme Commander v"
	// maxHead is far more than the few kB of a real head.
	maxHead = 4 << 20

	tick = 100 * time.Millisecond
	// maxTicks is a day. It also keeps a sum of steps far from overflowing.
	maxTicks = 24 * 60 * 60 * 10
	// noSource is the source of an army that no player commands.
	noSource = 255
	// frameSize is a command's type and length, which the length counts.
	frameSize = 3

	advance   = 0
	setSource = 1
	pause     = 4
	resume    = 5
	endGame   = 23
)

// A Command is valid until the next is read.
type Command struct {
	// Data is all of it, with its type and length.
	Data []byte
	// Step is how far it moves the game's clock.
	Step time.Duration
	// Paused says that, after it, a player has the game paused. Steps go on meanwhile.
	Paused bool
}

// Advances says whether the command is the one that runs the simulation.
func (c Command) Advances() bool { return c.Data[0] == advance }

// EndsGame says whether the game is over for everybody.
func (c Command) EndsGame() bool { return c.Data[0] == endGame }

// A Scanner never waits for a byte beyond the part that it is asked for. Its own
// errors name the offset, and those of its source come back unchanged.
type Scanner struct {
	src  *bufio.Reader
	part []byte
	at   int64
	// After the first fault it reads zeros, so a part is checked only once.
	err error

	mapLine    string // the replay's version, and the path of the map's file
	sources    []string
	pausesLeft []int32 // for each source; negative for no limit
	source     int     // whose commands these are
	paused     bool
}

// NewScanner returns a scanner whose first call must be [Scanner.Head].
func NewScanner(r io.Reader) *Scanner { return &Scanner{src: bufio.NewReader(r), source: noSource} }

// Head returns all that comes before the first command.
func (s *Scanner) Head() ([]byte, error) {
	s.text(Magic) // the game's version
	s.take(3)
	s.mapLine = s.text("")
	s.take(4)
	s.take(s.number(4))     // mods
	s.take(s.number(4))     // the scenario
	for range s.number(1) { // sources
		s.sources = append(s.sources, s.text(""))
		s.pausesLeft = append(s.pausesLeft, int32(s.number(4)))
	}
	s.take(1)               // cheats
	for range s.number(1) { // armies
		s.take(s.number(4))
		if s.number(1) != noSource {
			s.take(1)
		}
	}
	s.take(4) // the seed
	if s.err != nil {
		return nil, s.err
	}
	head := s.part
	s.part = nil
	return head, nil
}

// Map returns the name of the map's folder, once the head has been read.
func (s *Scanner) Map() string {
	folder, _ := path.Split(s.mapLine)
	_, name := path.Split(strings.TrimSuffix(folder, "/"))
	return name
}

// Next returns the next command, or [io.EOF] if the source ends between two. A type
// that is not known is passed on, since its length says where it ends.
func (s *Scanner) Next() (Command, error) {
	if s.err == nil {
		_, s.err = s.src.Peek(1)
	}
	s.part = s.part[:0]
	start := s.at
	kind, length := s.number(1), s.number(2)
	var ticks uint32
	switch {
	case length < frameSize || kind == advance && length != frameSize+4:
		s.fail(start, "command %d cannot be %d bytes long", kind, length)
	case kind == advance:
		if ticks = s.number(4); ticks > maxTicks {
			s.fail(start, "the game has gone on for over 24 hours")
		}
	default:
		s.take(length - frameSize)
	}
	if s.err != nil {
		return Command{}, s.err
	}
	s.followPauses(s.part)
	return Command{s.part, time.Duration(ticks) * tick, s.paused}, nil
}

// followPauses does as the game, which ignores a player who has used up their pauses.
func (s *Scanner) followPauses(command []byte) {
	switch kind := command[0]; {
	case kind == setSource && len(command) > frameSize:
		s.source = int(command[frameSize])
	case s.source >= len(s.pausesLeft):
	case kind == resume:
		s.paused = false
	case kind == pause && !s.paused && s.pausesLeft[s.source] != 0:
		if s.paused = true; s.pausesLeft[s.source] > 0 {
			s.pausesLeft[s.source]--
		}
	}
}

func (s *Scanner) fail(at int64, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("at byte %d, %s", at, fmt.Sprintf(format, args...))
	}
}

// room says whether n more bytes may be read.
func (s *Scanner) room(n uint32) bool {
	if int64(len(s.part))+int64(n) > maxHead {
		s.fail(s.at, "the head would be over %d MiB long", maxHead>>20)
	}
	return s.err == nil
}

// take returns the next n bytes, or nil if they are not there.
func (s *Scanner) take(n uint32) []byte {
	if !s.room(n) {
		return nil
	}
	from := len(s.part)
	s.part = slices.Grow(s.part, int(n))[:from+int(n)]
	got, err := io.ReadFull(s.src, s.part[from:])
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		s.fail(s.at, "it is cut short: %d more bytes should follow, and %d do", n, got)
	} else {
		s.err = err
	}
	if s.err != nil {
		return nil
	}
	s.at += int64(n)
	return s.part[from:]
}

// number reads a little-endian number of up to 4 bytes.
func (s *Scanner) number(size uint32) uint32 {
	var b [4]byte
	copy(b[:], s.take(size))
	return binary.LittleEndian.Uint32(b[:])
}

// text reads a string that starts with prefix and ends in NUL.
func (s *Scanner) text(prefix string) string {
	for start := s.at; s.room(1); {
		b, err := s.src.ReadByte()
		switch i := int(s.at - start); {
		case err == io.EOF:
			s.fail(start, "it is cut short in a string")
		case err != nil:
			s.err = err
		case i < len(prefix) && b != prefix[i]:
			s.fail(s.at, "it does not start with %q", prefix)
		default:
			s.part, s.at = append(s.part, b), s.at+1
			if b == 0 {
				return string(s.part[len(s.part)-1-i : len(s.part)-1])
			}
		}
	}
	return ""
}
