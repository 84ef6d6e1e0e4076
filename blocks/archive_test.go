package blocks

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/delaycast/delaycast/keys"
)

func archived(link uint64, sealed ...*Block) *ArchivedPlay {
	p := &ArchivedPlay{Play: testPlay().Play, Secret: playSecret}
	p.Link, _ = testPlay().chain.Link(link)
	p.Blocks = func(yield func(*Block, error) bool) {
		for _, b := range sealed {
			if !yield(b, nil) {
				return
			}
		}
	}
	return p
}

func archiveOf(t tester, plays ...*ArchivedPlay) []byte {
	t.Helper()
	var file bytes.Buffer
	check(t, WriteArchive(&file, hostKey, []byte("manifest"), plays...))
	return file.Bytes()
}

func openBytes(file []byte) (*Archive, error) {
	return OpenArchive(bytes.NewReader(file), int64(len(file)))
}

func unsigned(file []byte) []byte { return file[:len(file)-ed25519.SignatureSize] }

func signArchive(body []byte) []byte {
	hash := sha256.Sum256(body)
	return slices.Concat(body, ed25519.Sign(hostKey, slices.Concat([]byte(archiveTag), hash[:])))
}

func TestArchiveRoundTrip(t *testing.T) {
	sealed := wholePlay(t, "a", string(noise(10_000)), "c", "d")
	want := [][]*Block{sealed, nil, {sealed[0], sealed[2], sealed[3]}}
	a, err := openBytes(archiveOf(t, archived(4, want[0]...), archived(4), archived(4, want[2]...)))
	check(t, err)
	if !a.Host.Equal(hostKey.Public()) || string(a.Manifest) != "manifest" || len(a.Plays) != 3 {
		t.Fatalf("got %+v", a)
	}
	for i, have := range []string{"1-4", "", "1, 3-4"} {
		p := a.Plays[i]
		var got []*Block
		for b, err := range p.Blocks {
			check(t, err)
			got = append(got, b)
		}
		if p.Have.String() != have || p.Play.ID != testPlay().ID || p.Link.Key(p.Secret) != testPlay().key(4) ||
			!slices.EqualFunc(got, want[i], func(a, b *Block) bool { return bytes.Equal(a.Bytes(), b.Bytes()) }) {
			t.Errorf("play %d lists {%v} and yields %d blocks; want {%s}", i+1, p.Have, len(got), have)
		}
	}
}

func TestEveryByteOfAnArchiveIsCovered(t *testing.T) {
	file := archiveOf(t, archived(2, wholePlay(t, "a", "b")...))
	for at := range file {
		for name, changed := range map[string][]byte{
			"one bit changed":  flip(file, at, 1<<(at%8)),
			"all bits changed": flip(file, at, 0xff),
			"the rest cut off": file[:at],
			"a byte added":     slices.Insert(slices.Clone(file), at+1, 0),
		} {
			if _, err := openBytes(changed); err == nil {
				t.Errorf("accepted with %s at byte %d", name, at)
			}
		}
	}
}

func TestArchiveRefusesSignedNonsense(t *testing.T) {
	sealed, forged, beyond := wholePlay(t, "a", "b"), archived(2), archived(2)
	forged.Link.Value[0] ^= 1
	beyond.Link = keys.Link{Number: 1 << 60}
	for name, file := range map[string][]byte{
		"blocks out of order":     archiveOf(t, archived(2, sealed[1], sealed[0])),
		"a block twice":           archiveOf(t, archived(2, sealed[0], sealed[0])),
		"a block without its key": archiveOf(t, archived(1, sealed...)),
		"a forged link":           archiveOf(t, forged),
		"a link beyond any play":  archiveOf(t, beyond),
		"too many plays":          archiveOf(t, slices.Repeat([]*ArchivedPlay{archived(0)}, maxArchivePlays+1)...),
		"half an item":            signArchive(append(unsigned(archiveOf(t)), 5, 0)),
		"a block before any play": signArchive(protowire.AppendBytes(unsigned(archiveOf(t)), protowire.AppendBytes([]byte{3<<3 | 2}, sealed[0].Bytes()))),
	} {
		if a, err := openBytes(file); err == nil || a != nil {
			t.Errorf("%s: got an archive, and %v", name, err)
		}
	}
	_, err := openBytes(signArchive(flip(unsigned(archiveOf(t)), len(archiveMagic), 1^2)))
	namesVersions(t, err)
}

// A padded file is an archive followed by any number of one byte, and counts what is read.
type padded struct {
	file []byte
	with byte
	read int
}

func (p *padded) ReadAt(b []byte, at int64) (int, error) {
	p.read += len(b)
	for i := copy(b, p.file[min(at, int64(len(p.file))):]); i < len(b); i++ {
		b[i] = p.with
	}
	return len(b), nil
}

func TestPaddedArchiveIsRefusedUnread(t *testing.T) {
	file := archiveOf(t, archived(2, wholePlay(t, "a", "b")...))
	for _, p := range []*padded{{file: file}, {file: file, with: ' '}, {file: file, with: 0xff}, {file: unsigned(file)}, {file: unsigned(file), with: ' '}} {
		if _, err := OpenArchive(p, 1<<40); err == nil || p.read > 2*maxArchiveItem {
			t.Errorf("padded with %#x: %v, after %d bytes", p.with, err, p.read)
		}
	}
}

func TestHostCannotForgeABlock(t *testing.T) {
	a, err := openBytes(archiveOf(t, archived(1, testPlay().sign(hostKey, 1, 0, nil))))
	check(t, err)
	for _, err = range a.Plays[0].Blocks {
		break
	}
	if err == nil {
		t.Error("a block that the seat did not sign is accepted")
	}
}

func TestArchiveIgnoresUnknownItems(t *testing.T) {
	a, err := openBytes(signArchive(protowire.AppendBytes(unsigned(archiveOf(t, archived(1, wholePlay(t, "a")...))), unknownField)))
	check(t, err)
	if have := a.Plays[0].Have; have.String() != "1" {
		t.Errorf("got {%v}", have)
	}
}

func TestWriteArchiveReportsFailures(t *testing.T) {
	unreadable := archived(1)
	unreadable.Blocks = func(yield func(*Block, error) bool) { yield(nil, ErrDamaged) }
	if err := WriteArchive(io.Discard, hostKey, nil, unreadable); !errors.Is(err, ErrDamaged) {
		t.Errorf("a block that cannot be read: got %v", err)
	}
	r, w := io.Pipe()
	check(t, r.Close())
	if err := WriteArchive(w, hostKey, noise(10_000)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a file that cannot be written: got %v", err)
	}
}

// FuzzArchive also signs its input, as anybody can.
func FuzzArchive(f *testing.F) {
	sealed := wholePlay(f, "a", "b", "c")
	file := archiveOf(f, archived(3, sealed[0], sealed[2]), archived(1, sealed[0]))
	f.Add(file)
	f.Add(unsigned(file))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, signArchive(data)} {
			a, err := openBytes(file)
			if err != nil {
				continue
			}
			for _, p := range a.Plays {
				left := p.Have
				for b, err := range p.Blocks {
					if err != nil {
						return
					}
					if b.Number != left.Min() || b.Number > p.Link.Number {
						t.Fatalf("block %d comes where {%v} are left, under link %d", b.Number, left, p.Link.Number)
					}
					left = left.Minus(Span(1, b.Number))
				}
				if !left.Empty() {
					t.Fatalf("{%v} are listed and missing", left)
				}
			}
		}
	})
}
