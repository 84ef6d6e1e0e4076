package blocks

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

func bodyOf(t tester, encoded []byte) []byte {
	t.Helper()
	var signed pb.Signed
	check(t, proto.Unmarshal(encoded, &signed))
	return signed.Body
}

func signBlock(body []byte) []byte {
	return envelope(body, ed25519.Sign(seatKey, testPlay().signedPart(sha256.Sum256(body))))
}

// namesVersions checks that err refuses version 2 in words.
func namesVersions(t tester, err error) {
	t.Helper()
	if _, ok := errors.AsType[*VersionError](err); !ok || !strings.Contains(err.Error(), "version 2") || !strings.Contains(err.Error(), "version 1") {
		t.Fatalf("got %v; want an error that names versions 2 and 1", err)
	}
}

func TestOpeningRoundTrip(t *testing.T) {
	want := Opening{
		Match: [16]byte{7}, Seat: "[AB]c 火", Interval: MaxInterval, Started: time.UnixMilli(1_700_000_000_123),
		After: [32]byte{8}, GameID: []byte("game"),
	}
	made, err := NewPlay(want, seatKey, chainSeed)
	check(t, err)
	got, err := ParsePlay(made.Bytes())
	check(t, err)
	if !reflect.DeepEqual(got.Opening, want) || got.ID != made.ID || !got.SeatKey.Equal(seatKey.Public()) {
		t.Errorf("got %+v, want %+v", got.Opening, want)
	}
	holder, err := got.HolderChain(chainSeed)
	check(t, err)
	check(t, got.Chain().Extend(holder.Top(), got.MaxNumber()))
	if _, err := got.HolderChain([32]byte{9}); !errors.Is(err, keys.ErrForged) {
		t.Errorf("another seed: got %v", err)
	}
	again, err := NewPlay(want, seatKey, chainSeed)
	check(t, err)
	if again.ID == made.ID || again.commitment == made.commitment {
		t.Error("two plays with one seed share an id or a chain")
	}
}

// Whoever knows nothing of bridges finds the same commitment.
func TestTheBridgeIsCheckedAndLeavesTheDayAlone(t *testing.T) {
	for name, c := range map[string]struct {
		bridge []byte
		want   error
	}{"none": {nil, nil}, "another": {make([]byte, 32), keys.ErrForged}} {
		var m pb.Opening
		check(t, proto.Unmarshal(bodyOf(t, testPlay().Bytes()), &m))
		m.Bridge = c.bridge
		p, err := ParsePlay(signOpening(marshal(&m)))
		check(t, err)
		if _, err := p.HolderChain(chainSeed); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestNewPlayRefusesIntervals(t *testing.T) {
	for _, interval := range []time.Duration{0, -time.Second, MinInterval - time.Millisecond, MaxInterval + time.Millisecond, time.Second + 1} {
		if _, err := NewPlay(Opening{Interval: interval}, seatKey, chainSeed); err == nil {
			t.Errorf("an interval of %v is accepted", interval)
		}
	}
}

func TestParsePlayRefusesSignedNonsense(t *testing.T) {
	parse := func(change func(*pb.Opening)) error {
		var m pb.Opening
		check(t, proto.Unmarshal(bodyOf(t, testPlay().Bytes()), &m))
		change(&m)
		_, err := ParsePlay(signOpening(marshal(&m)))
		return err
	}
	for name, change := range map[string]func(*pb.Opening){
		"a short match":      func(m *pb.Opening) { m.Match = m.Match[1:] },
		"a short key":        func(m *pb.Opening) { m.SeatKey = m.SeatKey[1:] },
		"another's key":      func(m *pb.Opening) { m.SeatKey = hostKey[ed25519.SeedSize:] },
		"no salt":            func(m *pb.Opening) { m.Salt = nil },
		"a long commitment":  func(m *pb.Opening) { m.Commitment = make([]byte, 33) },
		"a short after":      func(m *pb.Opening) { m.After = []byte{1} },
		"a short bridge":     func(m *pb.Opening) { m.Bridge = m.Bridge[1:] },
		"no interval":        func(m *pb.Opening) { m.IntervalMs = 0 },
		"too much to gossip": func(m *pb.Opening) { m.GameId = make([]byte, maxOpening) },
	} {
		if parse(change) == nil {
			t.Errorf("%s is accepted", name)
		}
	}
	namesVersions(t, parse(func(m *pb.Opening) { m.Version = 2 }))
}

func TestEveryByteIsSigned(t *testing.T) {
	p := testPlay()
	for name, c := range map[string]struct {
		encoded []byte
		parse   func([]byte) error
	}{
		"opening": {p.Bytes(), func(b []byte) error { _, err := ParsePlay(b); return err }},
		"block":   {wholePlay(t, "a")[0].Bytes(), func(b []byte) error { _, err := p.Verify(b); return err }},
	} {
		check(t, c.parse(c.encoded))
		for i := range c.encoded {
			if c.parse(flip(c.encoded, i, 1<<(i%8))) == nil || c.parse(c.encoded[:i]) == nil {
				t.Errorf("the %s is accepted when it is changed or cut at byte %d", name, i)
			}
		}
	}
}

func flip(b []byte, at int, bits byte) []byte {
	b = slices.Clone(b)
	b[at] ^= bits
	return b
}

func TestVerifyRefuses(t *testing.T) {
	p := testPlay()
	other, err := NewPlay(p.Opening, seatKey, chainSeed)
	check(t, err)
	for name, b := range map[string]*Block{
		"number 0":                 p.sign(seatKey, 0, 0, nil),
		"a number beyond any play": p.sign(seatKey, p.MaxNumber()+1, 0, nil),
		"an impossible time":       p.sign(seatKey, 1, maxTime+time.Millisecond, nil),
		"an oversized block":       p.sign(seatKey, 1, 0, make([]byte, MaxBlock)),
		"another's signature":      p.sign(hostKey, 1, 0, nil),
		"the seat's other play":    other.sign(seatKey, 1, 0, nil),
	} {
		if _, err := p.Verify(b.Bytes()); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

func TestUnknownFieldsAreIgnored(t *testing.T) {
	p := testPlay()
	opening := signOpening(slices.Concat(bodyOf(t, p.Bytes()), unknownField))
	play, err := ParsePlay(slices.Concat(opening, unknownField))
	check(t, err)
	if !reflect.DeepEqual(play.Opening, p.Opening) || !bytes.Equal(play.Bytes(), opening) {
		t.Error("an opening must keep the fields that are signed, and lose those that are not")
	}

	plain := slices.Concat(marshal(&pb.Payload{StepsMs: []int64{0}, Lengths: []uint32{2}, Data: []byte("hi")}), unknownField)
	block := signBlock(slices.Concat(marshal(&pb.Block{Number: 1, Box: encrypt(p.key(1), compress(t, plain))}), unknownField))
	b, err := p.Verify(slices.Concat(block, unknownField))
	check(t, err)
	if !bytes.Equal(b.Bytes(), block) {
		t.Error("a block must keep the fields that are signed, and lose those that are not")
	}
	sameRecords(t, p.read(t, p.reader(t), b), text("hi"))
}

func FuzzOpening(f *testing.F) {
	f.Add(testPlay().Bytes())
	f.Add(bodyOf(f, testPlay().Bytes()))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, encoded := range [][]byte{data, signOpening(data)} {
			p, err := ParsePlay(encoded)
			if err != nil {
				continue
			}
			again, err := ParsePlay(p.Bytes())
			if err != nil || !reflect.DeepEqual(again, p) || p.MaxNumber() > dayLength(MinInterval)+extraBlocks {
				t.Fatalf("%+v is read back as %+v, %v", p, again, err)
			}
		}
	})
}

func FuzzBlock(f *testing.F) {
	for _, b := range wholePlay(f, "a", "b") {
		f.Add(b.Bytes())
		f.Add(bodyOf(f, b.Bytes()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := testPlay()
		for _, encoded := range [][]byte{data, signBlock(data)} {
			b, err := p.Verify(encoded)
			if err != nil {
				continue
			}
			again, err := p.Verify(b.Bytes())
			if err != nil || again.Hash != b.Hash || b.Number < 1 || b.Number > p.MaxNumber() || b.Time < 0 {
				t.Fatalf("block %d at %v is read back with %v", b.Number, b.Time, err)
			}
			if _, err := p.reader(t).Peek(b, keys.Key{}); err == nil {
				t.Fatal("a block opens without its key")
			}
		}
	})
}
