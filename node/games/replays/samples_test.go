package replays

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"math"
	"strings"

	"github.com/delaycast/delaycast/node/games/internal/fafstream"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
)

const slippiMagic = "{U\x03raw[$U#l"

func le(size int, n uint32) string { return string(binary.LittleEndian.AppendUint32(nil, n)[:size]) }
func be(n int32) string            { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }
func blob(data string) string      { return le(4, uint32(len(data))) + data }

func packed(data string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(data)) // a buffer never fails
	_ = w.Close()
	return out.String()
}

// A part is a record that a sample should be read as.
type part struct {
	ms   int64
	data string
}

func joined(parts []part) string {
	var all strings.Builder
	for _, p := range parts {
		all.WriteString(p.data)
	}
	return all.String()
}

func springMessage(seconds float32, message string) string {
	return le(4, math.Float32bits(seconds)) + blob(message)
}

func springDemo(stream string) string {
	const script = "[game]{}"
	return springdemo.Magic + le(4, 5) + le(4, 352) + string(make([]byte, 280)) +
		le(4, uint32(len(script))) + le(4, uint32(len(stream))) + string(make([]byte, 40)) + script + stream + "statistics"
}

func springSample() (string, []part) {
	stream := springMessage(0, "\x34data") + springMessage(2, "\x04play") + springMessage(2, "\x01\x00\x00\x00\x00") +
		springMessage(2.033, "\x02") + springMessage(2.033, "\x07chat") + springMessage(1, "\x07late") + springMessage(2.067, "\x02")
	return springDemo(stream), []part{
		{0, "\x34data"}, {2000, "\x04play"}, {2000, "\x01\x00\x00\x00\x00"}, {2033, "\x02\x07chat\x07late"}, {2067, "\x02"},
	}
}

func slippiSample() []part {
	frame := func(n int32) string { return "\x37" + be(n) + "." }
	const metadata = "U\x08metadata{}}"
	parts := []part{
		{0, "\x35\x0a\x36\x00\x02\x37\x00\x05\x39\x00\x01" + "\x36go"},
		{0, frame(-123)},
		{16, frame(-122) + frame(-123) + frame(-122)}, // a rollback
		{1000, frame(-63) + "\x39." + metadata},
	}
	parts[0].data = slippiMagic + be(int32(len(joined(parts))-len(metadata))) + parts[0].data
	return parts
}

func fafSample() []part {
	head := fafstream.Magic + "1\x00\r\n\x00" + "map\x00\r\n\x1a\x00" + blob("mods") + blob("scenario") +
		"\x01alice\x00" + le(4, 0) + "\x00" + "\x02" + blob("army") + "\x00\xff" + blob("wild") + "\xff" + le(4, 7)
	advance := func(ticks uint32) string { return "\x00" + le(2, 7) + le(4, ticks) }
	return []part{
		{0, head + "\x01" + le(2, 4) + "\x00"}, {0, advance(1)}, {100, "\x0c" + le(2, 5) + "go" + advance(10)}, {1100, "\x17" + le(2, 3)},
	}
}

func quakeWorldSample() []part {
	return []part{
		{0, "\x00\x06" + blob("\x0bFTEX"+le(4, 1)+le(4, 28)) + "\x00\x02" + le(4, 0) + le(4, 0)},
		{13, "\x0d\x06" + blob("all") + "\x00\x0c" + blob("one") + "\x00\x0d" + blob("stats")},
		{268, "\xff\x03" + le(4, 5) + blob("some") + "\x00\x01" + blob("")},
	}
}
