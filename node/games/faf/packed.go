package faf

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
)

const (
	// maxMetadata is far more than the line of a game with many mods.
	maxMetadata = 1 << 20
	// maxWindow is that of zstd's highest level.
	maxWindow = 128 << 20
	// qtPrefix is the size that Qt puts before a zlib stream. Nothing relies on it.
	qtPrefix = 4
)

// metadata is the first line of a .fafreplay file, as far as a round can tell it.
type metadata struct {
	Compression string  `json:"compression"`
	ID          uint64  `json:"uid,omitempty"`
	Title       string  `json:"title"`
	Map         string  `json:"mapname"`
	Mod         string  `json:"featured_mod"`
	Began       float64 `json:"launched_at"`
	Ended       float64 `json:"game_end"`
	Complete    bool    `json:"complete"`
}

// unpack returns the replay in a .fafreplay file, and any other file as it is.
func unpack(file []byte, limit int) (replay []byte, meta metadata, _ error) {
	if !bytes.HasPrefix(file, []byte("{")) {
		return file, meta, nil
	}
	start := bytes.IndexByte(file[:min(len(file), maxMetadata)], '\n') + 1
	if start == 0 {
		return nil, meta, fmt.Errorf("at byte %d, its first line has not ended", min(len(file), maxMetadata))
	}
	// A field of another type is only left out: the replay does not depend on it.
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(file[:start], &meta)); ok {
		return nil, meta, fmt.Errorf("at byte %d, its first line is not JSON: %w", bad.Offset, bad)
	}
	inflate := map[string]func([]byte, int) ([]byte, int, error){"": inflateQt, "zstd": inflateZstd}[meta.Compression]
	if inflate == nil {
		return nil, meta, fmt.Errorf("at byte %d, it is packed with %.32q, which this version does not know", start, meta.Compression)
	}
	replay, used, err := inflate(file[start:], limit)
	switch {
	case err == io.EOF || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, meta, fmt.Errorf("at byte %d, it is cut short", len(file))
	case err != nil:
		return nil, meta, fmt.Errorf("at byte %d, it cannot be unpacked: %w", start+used, err)
	}
	return replay, meta, nil
}

// inflateZstd also returns how far it has come in packed, as inflateQt does.
func inflateZstd(packed []byte, limit int) (_ []byte, used int, _ error) {
	source := bytes.NewReader(packed)
	decoder, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, 0, err
	}
	defer decoder.Close()
	replay, err := readAll(decoder, limit)
	// FAF's own reader takes a file with a line end after the frame.
	if bare, ok := bytes.CutSuffix(packed, []byte("\n")); ok && errors.Is(err, io.ErrUnexpectedEOF) && decoder.Reset(bytes.NewReader(bare)) == nil {
		replay, err = readAll(decoder, limit)
	}
	return replay, len(packed) - source.Len(), err
}

func inflateQt(text []byte, limit int) (replay []byte, used int, _ error) {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if at, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return nil, int(at), errors.New("it is not base64")
	}
	source := bytes.NewReader(packed[min(qtPrefix, len(packed)):])
	decoder, err := zlib.NewReader(source)
	if err == nil {
		replay, err = readAll(decoder, limit)
	}
	return replay, (len(packed) - source.Len()) * 4 / 3, err
}

func readAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("the replay goes on past byte %d, which is the limit", limit)
	}
	return data, err
}

// WritingAs returns a game that exports a .fafreplay file, if that is the extension.
func (g Game) WritingAs(extension string) games.Game {
	if strings.EqualFold(extension, Packed.Extension) {
		return packer{}
	}
	return g
}

type packer struct{ Game }

// Export writes when the round has stopped: the first line tells of its end, and FAF's
// client moves a file that it finds unfinished among its corrupt ones.
func (p packer) Export(w io.Writer, round games.Round) error {
	replay := newShowing()
	ended := p.Game.Export(replay, round)
	if len(replay.data) == 0 {
		return ended
	}
	file, err := pack(replay.data, detailsOf(round))
	if err == nil {
		_, err = w.Write(file)
	}
	return cmp.Or(err, ended)
}

func pack(replay []byte, details map[string]string) ([]byte, error) {
	game, err := fafstream.Summarize(replay)
	if err != nil {
		return nil, err
	}
	meta := metadataOf(details)
	meta.Compression, meta.Title, meta.Map = "zstd", strings.Join(game.Sources, ", "), game.Map
	meta.Ended, meta.Complete = meta.Began+game.Length.Seconds(), game.Over
	line, err := json.Marshal(meta)
	if err != nil {
		return nil, err
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(replay, append(line, '\n')), nil
}
