package springdemo

import (
	"compress/gzip"
	"io"
	"math"
	"time"
)

// A Header is what a demo says before its messages.
type Header struct {
	Engine, Script string
	GameID         []byte
}

// A Writer writes a demo from front to back. It leaves the stream's size open, which
// the engine takes to mean all the rest, so a demo may end after any message.
type Writer struct {
	*gzip.Writer
	entry []byte
}

// NewWriter starts a demo. Closing it does not close w.
func NewWriter(w io.Writer, h Header) (*Writer, error) {
	header := make([]byte, headerSize)
	copy(header, Magic)
	copy(header[atEngine:atGameID-1], h.Engine)
	copy(header[atGameID:atDate], h.GameID)
	// A game id starts with the Unix time at which the server made it.
	copy(header[atDate:atDate+4], h.GameID)
	// The engine refuses a demo whose statistics have other sizes, even if it has none.
	for at, value := range map[int]int{
		atVersion: version, atHeaderSize: headerSize, atScriptSize: len(h.Script),
		atPlayerStatSize: 20, atTeamStatSize: 80,
	} {
		le.PutUint32(header[at:], uint32(value))
	}
	packer := gzip.NewWriter(w)
	_, err := packer.Write(append(header, h.Script...))
	return &Writer{Writer: packer}, err
}

// Message writes m, to be played at a time.
func (w *Writer) Message(at time.Duration, m []byte) error {
	w.entry = le.AppendUint32(w.entry[:0], math.Float32bits(float32(at.Seconds())))
	w.entry = append(le.AppendUint32(w.entry, uint32(len(m))), m...)
	_, err := w.Write(w.entry)
	return err
}
