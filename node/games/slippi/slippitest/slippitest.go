package slippitest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

const header = "{U\x03raw[$U#l\x00\x00\x00\x00"

// sizes are those of the payloads: start, pre-frame, post-frame, end, frame start, bookend and a list of codes.
var sizes = [][2]int{{0x36, 760}, {0x37, 16}, {0x38, 33}, {0x39, 6}, {0x3A, 12}, {0x3C, 8}, {0x3D, 300}}

// A Game is Fox against Marth on Battlefield, online.
type Game struct {
	// Seed is in the game's start, and Inputs decides what happens from frame 0 on.
	Seed, Inputs uint32
	Frames       int
}

func event(code byte, frame int) []byte {
	data := make([]byte, 1+sizes[slices.IndexFunc(sizes, func(s [2]int) bool { return s[0] == int(code) })][1])
	data[0] = code
	binary.BigEndian.PutUint32(data[1:], uint32(frame))
	return data
}

func (g Game) start(player byte) []byte {
	data := []byte(header + "\x35" + string(rune(1+3*len(sizes))))
	for _, size := range sizes {
		data = binary.BigEndian.AppendUint16(append(data, byte(size[0])), uint16(size[1]))
	}
	start := event(0x36, 0x03120000)
	start[0x14], start[0x65], start[0x89], start[0xAE], start[0xD2], start[0x1A4] = 31, 2, 9, 3, 3, 8
	start[0x71] = player // rumble
	binary.BigEndian.PutUint32(start[0x13D:], g.Seed)
	return slices.Concat(data, start, event(0x3D, int(player)))
}

// frame returns a frame's events. One with a guess that is not 0 will be rolled back.
func (g Game) frame(n, finalized int, guess uint32) []byte {
	data := event(0x3A, n)
	for _, code := range []byte{0x37, 0x38} {
		for port := range byte(2) {
			e := event(code, n)
			e[5] = port
			binary.BigEndian.PutUint32(e[0x0A:], uint32(n)*uint32(max(n, 0))*(g.Inputs+1)+uint32(port)+guess)
			data = append(data, e...)
		}
	}
	bookend := event(0x3C, n)
	binary.BigEndian.PutUint32(bookend[5:], uint32(finalized))
	return append(data, bookend...)
}

// Writes returns what one player's Dolphin appends at each frame, and then at the game's end. Each
// player has rollbacks, codes and metadata of its own.
func (g Game) Writes(player byte) [][]byte {
	random, last := rand.New(rand.NewPCG(uint64(player), 0)), g.Frames-124
	writes := [][]byte{g.start(player)}
	for n := -123; n <= last; {
		var again []byte
		for range min(max(random.IntN(16)-9, 0), last-n) {
			finalized := max(n-7, -123)
			writes, again = append(writes, g.frame(n, finalized, 1+random.Uint32N(99))), append(again, g.frame(n, finalized, 0)...)
			n++
		}
		writes = append(writes, append(again, g.frame(n, n, 0)...))
		n++
	}
	return append(writes, append(event(0x39, 0x02FF0001), Metadata(player)...))
}

// Metadata ends a player's file, also if its Dolphin is closed in the middle of the game.
func Metadata(player byte) []byte {
	return fmt.Appendf(nil, "U\x08metadata{U\x08playedOnSU\x07dolphinU\x04seatU%c}}", player)
}

// File returns a file of so many writes, with its length if it has metadata.
func File(writes [][]byte) []byte {
	file := slices.Concat(writes...)
	if at := bytes.LastIndex(file, []byte("U\x08metadata")); at > 0 {
		binary.BigEndian.PutUint32(file[11:], uint32(at-len(header)))
	}
	return file
}

// Frames checks a finished file, and returns what each frame's last version holds before its bookend.
func Frames(file []byte) (frames []string, _ error) {
	end := len(header) + int(binary.BigEndian.Uint32(file[11:]))
	if end > len(file) || !bytes.HasPrefix(file[end:], []byte("U\x08metadata{")) || !bytes.HasSuffix(file, []byte("}}")) {
		return nil, errors.New("its length does not lead to its metadata")
	}
	size, at := map[byte]int{}, len(header)+1+int(file[len(header)+1])
	for entry := range slices.Chunk(file[len(header)+2:at], 3) {
		size[entry[0]] = 1 + int(binary.BigEndian.Uint16(entry[1:]))
	}
	var code byte
	for open := -1; at < end; at += size[code] {
		if code = file[at]; size[code] == 0 || at+size[code] > end {
			return nil, fmt.Errorf("there is no event at byte %d", at)
		} else if code < 0x37 || code > 0x3C || code == 0x39 {
			continue
		}
		switch n := int(int32(binary.BigEndian.Uint32(file[at+1:]))) + 123; {
		case code == 0x3A && open < 0 && n <= len(frames):
			frames, open = append(frames[:n], ""), n
		case code == 0x3A || n != open:
			return nil, fmt.Errorf("the event at byte %d is out of order", at)
		case code == 0x3C:
			open = -1
		default:
			frames[n] += string(file[at : at+size[code]])
		}
	}
	if code != 0x39 {
		return nil, errors.New("the game does not end")
	}
	return frames, nil
}
