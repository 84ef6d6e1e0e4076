package spring

import (
	"bytes"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/gametest"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

func FuzzDatagram(f *testing.F) {
	f.Add(springnet.Datagram{Ack: -1, Chunks: []springnet.Chunk{{Data: springmsg.Hello{Name: "alice"}.Bytes()}}}.Bytes())
	f.Add(springnet.Datagram{Ack: 1, Nak: 2, Missing: []byte{0, 9}, Chunks: []springnet.Chunk{{Number: 3, Data: []byte{2}}}}.Bytes())
	f.Fuzz(func(t *testing.T, b []byte) {
		// Few mutations keep the checksum, so try them all.
		b = slices.Clone(b[:min(len(b), 200)])
		d, err := springnet.Parse(b)
		for sum := 0; err != nil && len(b) > 5 && sum < 256; sum++ {
			b[5] = byte(sum)
			d, err = springnet.Parse(b)
		}
		if err != nil {
			wantError(t, err, "at byte ")
			return
		}
		if !bytes.Equal(d.Bytes(), b) {
			t.Errorf("%x came back as %x", b, d.Bytes())
		}
		_, _ = springmsg.ParseHello(d.Opening())
		var link springnet.Link
		link.Write(make([]byte, 1000))
		for range 2 {
			link.Flush(time.Now(), func(b []byte) { must(springnet.Parse(b)) })
			link.Receive(d)
		}
	})
}

// FuzzStream checks that a stream gives the same however it is cut, and that a viewer can
// read whatever a recorder has let through.
func FuzzStream(f *testing.F) {
	f.Add(script, slices.Concat(broadcasts(1)[:14]...), uint8(3))
	f.Fuzz(func(t *testing.T, script string, stream []byte, size uint8) {
		setup, err := springmsg.Setup{Script: script}.Message()
		if err != nil {
			return
		}
		stream = append(setup, stream...)
		record := func(size int) (body []byte, err error) {
			var splitter springmsg.Splitter
			var filter springmsg.Filter
			for piece := range slices.Chunk(stream, size) {
				if err = splitter.Split(piece, func(m []byte) (err error) {
					body, err = filter.Append(body, m)
					return err
				}); err != nil {
					wantError(t, err, "at byte ")
					break
				}
			}
			return body, err
		}
		body, _ := record(len(stream))
		if cut, _ := record(int(size) + 1); !bytes.Equal(cut, body) {
			t.Fatal("the body depends on how the stream is cut")
		}
		if _, err := exported(wholeRound(body)); err != nil && len(body) > 0 {
			t.Fatal(err)
		}
	})
}

func FuzzRound(f *testing.F) {
	f.Add(bodyOf(broadcasts(1)[:14]))
	f.Fuzz(func(t *testing.T, body []byte) { _ = Game{}.Export(io.Discard, wholeRound(body)) })
}

func FuzzDemo(f *testing.F) {
	demo := must(exported(wholeRound(bodyOf(broadcasts(1)[:14]))))
	f.Add(demo)
	f.Add(must(springdemo.Unpack(demo, 1<<20)).Data)
	f.Fuzz(func(t *testing.T, file []byte) {
		if err := (Game{}).Replay(t.Context(), bytes.NewReader(file), math.Inf(1), gametest.Seat(new(fakeSeat).open)); err != nil {
			wantError(t, err, "at byte ")
		}
	})
}
