package springmsg

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The engine only prints a chat message and only draws a marker: neither reaches the
// simulation, and commands travel in a message of another kind.

const (
	oldMapDraw, mapDraw = 31, 32
	drawPoint           = 0
	toSpectators        = 253
	fromServer          = 255
	// maxChat is the engine's own limit, in bytes.
	maxChat = 127
	// maxSpeaker leaves most of a message for its text.
	maxSpeaker = 48
	maxLabel   = 200
)

// ChatLine returns the messages that print a line. Each starts with its speaker, so no
// part of the text can pass for a line of a player's or of the server's.
func ChatLine(speaker, text string) (messages []byte) {
	head := byline(speaker)
	for text = printable(text); text != ""; {
		piece := clip(text, maxChat-len(head))
		if space := strings.LastIndexByte(piece, ' '); piece != text && space > len(piece)/2 {
			piece = piece[:space]
		}
		messages = append(messages, Short(Chat, []byte{fromServer, toSpectators}, Text(head+piece))...)
		text = strings.TrimSpace(text[len(piece):])
	}
	return messages
}

// Marker returns the message with which player marks a point for speaker.
func (v Version) Marker(player byte, x, z float64, speaker, label string) []byte {
	id, width := v.markerForm()
	point := []byte{player, drawPoint}
	for _, c := range []float64{x, z} {
		if !(c > 0) { // the engine moves a point onto the map, but only one that fits its numbers
			c = 0
		}
		if width == 2 {
			point = le.AppendUint16(point, uint16(min(c, math.MaxInt16)))
		} else {
			point = le.AppendUint32(point, uint32(min(c, math.MaxInt32)))
		}
	}
	const fromLua = 0
	label = strings.TrimSuffix(byline(speaker)+printable(label), ": ")
	return Short(id, append(point, fromLua), Text(clip(label, maxLabel)))
}

// markerForm returns the id of a marker and the bytes of each coordinate. Recoil widened
// those some releases before it changed the id.
func (v Version) markerForm() (id byte, width int) {
	switch {
	case v.Network < 2025 || v.Engine < "2025.03":
		return oldMapDraw, 2
	case v.Engine < "2025.04.10":
		return oldMapDraw, 4
	}
	return mapDraw, 4
}

// A Remark is what the user of an engine has typed, or has marked at X and Z.
type Remark struct {
	Text   string
	Marked bool
	X, Z   float64
}

// Remark reads a message from an engine, and reports whether it is one for other
// spectators. A whisper is not, nor an order for the server or its autohost.
func (v Version) Remark(m []byte) (Remark, bool) {
	id, width := v.markerForm()
	switch label := 4 + 2*width + 1; {
	case m[0] == Chat && m[3] >= toAllies && m[3] <= toEveryone:
		text := readText(m[4:])
		return Remark{Text: text}, text != "" && text[0] != '/' && text[0] != '!'
	case m[0] == id && len(m) > label && m[3] == drawPoint:
		r := Remark{Text: readText(m[label:]), Marked: true}
		if width == 2 {
			r.X, r.Z = float64(int16(le.Uint16(m[4:]))), float64(int16(le.Uint16(m[6:])))
		} else {
			r.X, r.Z = float64(max(int32(le.Uint32(m[4:])), 0)), float64(max(int32(le.Uint32(m[8:])), 0))
		}
		return r, true
	}
	return Remark{}, false
}

// readText drops the engine's colour codes: 0xff and three bytes, or 0xfe and eight.
func readText(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	var text []byte
	for len(b) > 0 {
		if code := slices.Index([]byte{0xff, 0xfe}, b[0]); code >= 0 {
			b = b[min(len(b), []int{4, 9}[code]):]
		} else {
			text, b = append(text, b[0]), b[1:]
		}
	}
	return printable(string(text))
}

func byline(speaker string) string { return clip(printable(speaker), maxSpeaker) + ": " }

// printable leaves nothing that would end a string, break a line or change a colour.
func printable(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, "")))
}

// clip cuts text to at most size bytes, between two characters.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}
