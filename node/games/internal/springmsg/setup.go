package springmsg

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math"
)

const maxScript = 4 << 20

// A Setup is what an engine needs to load a game.
type Setup struct {
	// Script is the start script, without its private keys.
	Script string
	// Content is the hashes of the map and the game, and a random seed.
	Content []byte
}

func parseSetup(m []byte) (Setup, error) {
	if len(m) < 5 || 5+int(le.Uint16(m[3:])) > len(m) {
		return Setup{}, errors.New("the game's setup is cut short")
	}
	end := 5 + int(le.Uint16(m[3:]))
	var script []byte
	unpacker, err := zlib.NewReader(bytes.NewReader(m[5:end]))
	if err == nil {
		script, err = io.ReadAll(io.LimitReader(unpacker, maxScript+1))
	}
	if err != nil {
		return Setup{}, fmt.Errorf("the start script cannot be unpacked: %w", err)
	}
	text, err := redact(string(script))
	if max(len(script), len(text)) > maxScript {
		err = fmt.Errorf("the start script is over %d MiB", maxScript>>20)
	}
	return Setup{text, m[end:]}, err
}

// appendTo leaves the script unpacked: two builds of a compressor need not give the same
// bytes, and seats must.
func (s Setup) appendTo(body []byte) []byte {
	body = le.AppendUint16(le.AppendUint32(body, uint32(len(s.Script))), uint16(len(s.Content)))
	return append(append(body, s.Script...), s.Content...)
}

// Message returns the [GameData] that a demo starts with.
func (s Setup) Message() ([]byte, error) {
	var packed bytes.Buffer
	packer, _ := zlib.NewWriterLevel(&packed, zlib.BestCompression) // the level is valid
	if _, err := io.WriteString(packer, s.Script); err != nil {
		return nil, err
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}
	if 5+packed.Len()+len(s.Content) > math.MaxUint16 {
		return nil, fmt.Errorf("the start script packs to %d bytes, more than the engine takes", packed.Len())
	}
	return Long(GameData, le.AppendUint16(nil, uint16(packed.Len())), packed.Bytes(), s.Content), nil
}

// ForViewer returns the [GameData] for an engine that watches from a slot of its own.
func (s Setup) ForViewer() (m []byte, err error) {
	if s.Script, err = asDemo(s.Script); err != nil {
		return nil, err
	}
	return s.Message()
}
