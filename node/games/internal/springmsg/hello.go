package springmsg

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxText bounds a name, a password or a version.
const MaxText = 255

// A Version is what two engines must share to compute the same game.
type Version struct {
	Engine  string
	Network uint16
}

// VersionOf completes an engine's version: its network version is its first number.
func VersionOf(engine string) Version {
	digits := len(engine) - len(strings.TrimLeft(engine, "0123456789"))
	major, _ := strconv.ParseUint(engine[:digits], 10, 16) // a build without a version has 0
	return Version{engine, uint16(major)}
}

func (v Version) String() string {
	return fmt.Sprintf("%q (network version %d)", v.Engine, v.Network)
}

// BareDump reports whether the engine predates the frame number in [StateDump].
func (v Version) BareDump() bool { return v.Network < 2025 || v.Engine < "2025.04.02" }

// A Hello is a client's first message.
type Hello struct {
	Name, Password string
	Version        Version
	// Reconnect asks to go on with a connection, from wherever the client is now.
	Reconnect bool
}

// ParseHello reads the [Connect] message that b starts with.
func ParseHello(b []byte) (Hello, error) {
	if len(b) < 5 || b[0] != Connect {
		return Hello{}, errors.New("at byte 0 of the stream, there is no request to connect")
	}
	// Name, password, version and platform, then the flags.
	fields := bytes.SplitN(b[5:], []byte{0}, 5)
	if len(fields) < 5 || len(fields[4]) == 0 {
		return Hello{}, fmt.Errorf("at byte %d of the stream, the request to connect is cut short", len(b))
	}
	if max(len(fields[0]), len(fields[2])) > MaxText {
		return Hello{}, fmt.Errorf("at byte 5 of the stream, a name or version is over %d bytes", MaxText)
	}
	return Hello{string(fields[0]), string(fields[1]), Version{string(fields[2]), le.Uint16(b[3:])}, fields[4][0] != 0}, nil
}

// Bytes returns the [Connect] message.
func (h Hello) Bytes() []byte {
	flags := []byte{0, 0}
	if h.Reconnect {
		flags[0] = 1
	}
	return Long(Connect, le.AppendUint16(nil, h.Version.Network),
		Text(h.Name), Text(h.Password), Text(h.Version.Engine), Text("delaycast"), flags)
}

// Long builds a message with a 16-bit length. The parts must fit.
func Long(id byte, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(le.AppendUint16([]byte{id}, uint16(3+len(body))), body...)
}

// Short builds a message with an 8-bit length. The parts must fit.
func Short(id byte, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append([]byte{id, byte(2 + len(body))}, body...)
}

// Text returns s as the engine sends it.
func Text(s string) []byte { return append([]byte(s), 0) }

// Reason reads a [Quit] or a [Reject].
func Reason(m []byte) string {
	text, _, _ := bytes.Cut(m[min(len(m), 3):], []byte{0})
	return string(text[:min(len(text), 2*MaxText)])
}
