package blocks

import (
	"bytes"
	"testing"
	"time"

	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestVectors(t *testing.T) {
	var v struct {
		Inputs           struct{ Seed testkit.Hex }
		Derived          struct{ Play, PlaySecret testkit.Hex }
		Openings, Stores []testkit.Vector
		Bridged          struct {
			Opening, Link testkit.Hex
			Number        uint64
		}
		Blocks []struct {
			testkit.Vector
			After   int
			Payload testkit.Hex
			File    string
			Records []struct {
				Ms       int
				Data     string
				Keyframe bool
				Section  Section
				Revision bool
				Offset   uint64
			}
		}
	}
	testkit.ReadVectors(t, "..", &v)

	for _, c := range v.Openings {
		if p, err := ParsePlay(c.Bytes); c.Passes(t, err) && (!bytes.Equal(p.ID[:], v.Derived.Play) || p.Seat != "ann") {
			t.Errorf("%s: the play of %q has the id %x", c.Name, p.Seat, p.ID)
		}
	}
	bridged, err := ParsePlay(v.Bridged.Opening)
	check(t, err)
	top := keys.Link{Number: v.Bridged.Number, Value: [32]byte(v.Bridged.Link)}
	check(t, bridged.Chain().Extend(top, top.Number))
	if held, err := bridged.HolderChain([32]byte(v.Inputs.Seed)); err != nil || held.Top() != top || bridged.MaxNumber() != top.Number {
		t.Errorf("the chain with a bridge does not end at the vector's link: %v", err)
	}

	play, err := ParsePlay(v.Openings[0].Bytes)
	check(t, err)
	chain, err := play.HolderChain([32]byte(v.Inputs.Seed))
	check(t, err)
	open := func(r *Reader, encoded []byte) (records []Record, payload []byte, err error) {
		b, err := play.Verify(encoded)
		if err != nil {
			return nil, nil, err
		}
		link, _ := chain.Link(b.Number)
		key := link.Key(keys.Secret(v.Derived.PlaySecret))
		if records, err = r.Open(b, key); err != nil {
			return nil, nil, err
		}
		m, err := openBox(r.decoder, key, b.box)
		return records, marshal(m), err
	}
	for _, c := range v.Blocks {
		r := fixture{Play: play}.reader(t)
		for _, earlier := range v.Blocks[:c.After] {
			_, _, err := open(r, earlier.Bytes)
			check(t, err)
		}
		var want []Record
		for _, record := range c.Records {
			if record.Revision {
				record.Section = Revision
			}
			want = append(want, Record{time.Duration(record.Ms) * time.Millisecond, []byte(record.Data), record.Keyframe, record.Section, record.Offset, false})
		}
		got, payload, err := open(r, c.Bytes)
		if sameRecords(t, got, want...); c.Passes(t, err) && (!bytes.Equal(payload, c.Payload) || r.Name() != c.File) {
			t.Errorf("%s: the payload is %x, of the file %q", c.Name, payload, r.Name())
		}
	}

	first, err := play.Verify(v.Blocks[0].Bytes)
	check(t, err)
	for _, c := range v.Stores {
		if s, err := openFile(t, t.TempDir(), c.Bytes); c.Passes(t, err) {
			holds(t, s, []*Block{first}, Span(1, 1), false)
			check(t, s.Close())
		}
	}
}
