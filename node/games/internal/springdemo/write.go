package springdemo

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"slices"
	"time"
)

const (
	// maxPacked bounds a writer's memory, to over a day of a 16-player game.
	maxPacked = 256 << 20
	// The engine refuses a demo whose statistics have other sizes, even if it has none.
	playerSize, teamSize = 20, 80
	teamPeriod           = 15
)

// PlayerStats are a player's counts of orders, clicks and keys, as its engine sent them.
type PlayerStats [playerSize]byte

// A Summary is all that a demo holds besides its messages.
type Summary struct {
	Engine, Script     string
	GameID             []byte
	GameTime, WallTime time.Duration
	// Winners are ally teams.
	Winners []byte
	// Players has each one's statistics, by number. Teams have none, as in a server's own demo.
	Players []PlayerStats
	Teams   int
}

// A Writer keeps a demo's messages, packed, until the header that goes before them is known.
// The zero value is ready for use.
type Writer struct {
	packed bytes.Buffer
	packer *flate.Writer
	size   int
	entry  []byte
}

// Message adds m, to be played at a time.
func (w *Writer) Message(at time.Duration, m []byte) error {
	w.entry = le.AppendUint32(w.entry[:0], math.Float32bits(float32(at.Seconds())))
	w.entry = append(le.AppendUint32(w.entry, uint32(len(m))), m...)
	if w.packed.Len() > maxPacked || len(w.entry) > math.MaxInt32-w.size {
		return fmt.Errorf("the demo passes the limit of %d MiB, or 2 GiB unpacked", maxPacked>>20)
	}
	if w.packer == nil {
		w.packer, _ = flate.NewWriter(&w.packed, flate.BestSpeed) // the level is valid
	}
	w.size += len(w.entry)
	_, err := w.packer.Write(w.entry)
	return err
}

// Save writes a demo of the messages so far, of which there must be one.
func (w *Writer) Save(to io.Writer, s Summary) error {
	if err := w.packer.Flush(); err != nil {
		return err
	}
	file, stream := gzip.NewWriter(to), io.LimitReader(flate.NewReader(bytes.NewReader(w.packed.Bytes())), int64(w.size))
	if _, err := io.Copy(file, io.MultiReader(bytes.NewReader(s.header(w.size)), stream, bytes.NewReader(s.statistics()))); err != nil {
		return err
	}
	return file.Close()
}

// Empty reports whether it has no message.
func (w *Writer) Empty() bool { return w.size == 0 }

func (s Summary) header(streamSize int) []byte {
	header := make([]byte, headerSize)
	copy(header, Magic)
	copy(header[atEngine:atGameID-1], s.Engine)
	copy(header[atGameID:atDate], s.GameID)
	// A game id starts with the Unix time at which the server made it.
	copy(header[atDate:atDate+4], s.GameID)
	for at, value := range map[int]int{
		atVersion: version, atHeaderSize: headerSize, atScriptSize: len(s.Script), atStreamSize: streamSize,
		atGameTime: int(s.GameTime.Seconds()), atWallTime: int(s.WallTime.Seconds()), atWinnersSize: len(s.Winners),
		atPlayers: len(s.Players), atPlayersSize: len(s.Players) * playerSize, atPlayerSize: playerSize,
		atTeams: s.Teams, atTeamsSize: 4 * s.Teams, atTeamSize: teamSize, atTeamPeriod: teamPeriod,
	} {
		le.PutUint32(header[at:], uint32(value))
	}
	return append(header, s.Script...)
}

func (s Summary) statistics() []byte {
	b := slices.Clone(s.Winners)
	for _, player := range s.Players {
		b = append(b, player[:]...)
	}
	return append(b, make([]byte, 4*s.Teams)...)
}
