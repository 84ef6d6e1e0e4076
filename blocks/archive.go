package blocks

import (
	"bufio"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/delaycast/delaycast/blocks/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

// An archive is the magic, a u32 version, length-prefixed items, and the host's
// signature over the hash of all that. So every byte is covered.
const (
	archiveMagic    = "DCAST\r\n\x1a"
	archiveTag      = "delaycast/1/archive"
	archivePrefix   = len(archiveMagic) + 4
	maxArchiveItem  = 16 << 20
	maxArchivePlays = 1024
	maxUnknownItems = 4096
)

// An Archive is a set of plays with what it takes to read them.
type Archive struct {
	// Host signed the archive.
	Host ed25519.PublicKey
	// Manifest is the host's own account of the plays.
	Manifest []byte
	Plays    []*ArchivedPlay
}

// An ArchivedPlay is one play in an [Archive].
type ArchivedPlay struct {
	Play *Play
	// Secret is the play's, not the match's.
	Secret keys.Secret
	// Link opens every block in Have.
	Link keys.Link
	Have Set
	// Blocks yields the blocks of Have, in order.
	Blocks func(yield func(*Block, error) bool)
}

// WriteArchive writes an archive of plays, signed by host.
func WriteArchive(w io.Writer, host ed25519.PrivateKey, manifest []byte, plays ...*ArchivedPlay) error {
	hash := sha256.New()
	out := bufio.NewWriter(io.MultiWriter(w, hash))
	// A bufio.Writer keeps its first error for Flush to report.
	item := func(m *pb.ArchiveItem) { _, _ = protodelim.MarshalTo(out, m) }
	_, _ = out.Write(binary.LittleEndian.AppendUint32([]byte(archiveMagic), formatVersion))
	item(&pb.ArchiveItem{Item: &pb.ArchiveItem_Head{Head: &pb.ArchiveHead{HostKey: host[ed25519.SeedSize:], Manifest: manifest}}})
	for _, p := range plays {
		item(&pb.ArchiveItem{Item: &pb.ArchiveItem_Play{Play: &pb.ArchivePlay{
			Opening: p.Play.Bytes(), Secret: p.Secret[:], LinkNumber: p.Link.Number, Link: p.Link.Value[:],
		}}})
		for b, err := range p.Blocks {
			if err != nil {
				return err
			}
			item(&pb.ArchiveItem{Item: &pb.ArchiveItem_Block{Block: b.encoded}})
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := w.Write(ed25519.Sign(host, hash.Sum([]byte(archiveTag))))
	return err
}

// OpenArchive checks each play's opening and link, and the host's signature over
// the size bytes of r. Each block's signature is checked as it is read, so r
// must stay open while the archive is in use.
func OpenArchive(r io.ReaderAt, size int64) (*Archive, error) {
	prefix := make([]byte, archivePrefix)
	if _, err := r.ReadAt(prefix, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if err != nil || string(prefix[:len(archiveMagic)]) != archiveMagic {
		return nil, errors.New("it is not a delaycast archive")
	}
	if version := binary.LittleEndian.Uint32(prefix[len(archiveMagic):]); version != formatVersion {
		return nil, &VersionError{"archive", version, formatVersion}
	}
	end := size - ed25519.SignatureSize
	items := newItems(r, int64(archivePrefix), end)
	first, err := items.next()
	head := first.GetHead()
	if err != nil || len(head.GetHostKey()) != ed25519.PublicKeySize {
		return nil, errors.New("it is cut short or damaged at its start")
	}
	// The items come first, since a file that has been padded fails there without being read.
	a := &Archive{Host: head.HostKey, Manifest: head.Manifest}
	if err := a.list(r, items, end); err != nil {
		return nil, fmt.Errorf("it was changed or cut short, or was not written by delaycast: %w", err)
	}
	hash, signature := sha256.New(), make([]byte, ed25519.SignatureSize)
	if _, err := io.Copy(hash, io.NewSectionReader(r, 0, end)); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(io.NewSectionReader(r, end, ed25519.SignatureSize), signature); err != nil {
		return nil, err
	}
	if !ed25519.Verify(head.HostKey, hash.Sum([]byte(archiveTag)), signature) {
		return nil, errors.New("it was changed or cut short after its host signed it")
	}
	return a, nil
}

func (a *Archive) list(r io.ReaderAt, items *items, end int64) error {
	var play *ArchivedPlay
	var ranges []Range
	for unknown := 0; ; {
		item, err := items.next()
		if play != nil && (err != nil || item.GetPlay() != nil) {
			play.Have, ranges = Set{slices.Clip(ranges)}, nil
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case item.Item == nil:
			if unknown++; unknown > maxUnknownItems {
				return errors.New("it is padded")
			}
		case item.GetPlay() != nil:
			if len(a.Plays) == maxArchivePlays {
				return errors.New("it holds too many plays")
			}
			if play, err = parseArchivedPlay(item.GetPlay()); err != nil {
				return err
			}
			play.Blocks = blocksAt(play.Play, r, items.offset(), end)
			a.Plays = append(a.Plays, play)
		case item.GetBlock() != nil:
			b, _, err := decodeBlock(item.GetBlock())
			if err != nil {
				return err
			}
			highest := Set{ranges}.Max()
			if play == nil || b.Number <= highest || b.Number > play.Link.Number {
				return fmt.Errorf("block %d is out of place", b.Number)
			}
			if highest > 0 && b.Number == highest+1 {
				ranges[len(ranges)-1].Last++
			} else {
				ranges = append(ranges, Range{b.Number, b.Number})
			}
		}
	}
}

func parseArchivedPlay(m *pb.ArchivePlay) (*ArchivedPlay, error) {
	play, err := ParsePlay(m.Opening)
	if err != nil {
		return nil, err
	}
	if len(m.Secret) != 32 || len(m.Link) != 32 || m.LinkNumber > play.MaxNumber() {
		return nil, errors.New("a play's keys are malformed")
	}
	link := keys.Link{Number: m.LinkNumber, Value: [32]byte(m.Link)}
	if err := play.Chain().Extend(link, link.Number); err != nil {
		return nil, err
	}
	return &ArchivedPlay{Play: play, Secret: keys.Secret(m.Secret), Link: link}, nil
}

// blocksAt yields the blocks from start up to the next play.
func blocksAt(play *Play, r io.ReaderAt, start, end int64) func(func(*Block, error) bool) {
	return func(yield func(*Block, error) bool) {
		for items := newItems(r, start, end); ; {
			item, err := items.next()
			if errors.Is(err, io.EOF) || item.GetPlay() != nil {
				return
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if item.GetBlock() != nil && !yield(play.Verify(item.GetBlock())) {
				return
			}
		}
	}
}

// items reads an archive's items from one offset to another.
type items struct {
	start   int64
	section *io.SectionReader
	reader  *bufio.Reader
}

func newItems(r io.ReaderAt, start, end int64) *items {
	section := io.NewSectionReader(r, start, max(end-start, 0))
	return &items{start, section, bufio.NewReader(section)}
}

func (it *items) next() (*pb.ArchiveItem, error) {
	var item pb.ArchiveItem
	if err := (protodelim.UnmarshalOptions{MaxSize: maxArchiveItem}).UnmarshalFrom(it.reader, &item); err != nil {
		return nil, err
	}
	return &item, nil
}

func (it *items) offset() int64 {
	read, _ := it.section.Seek(0, io.SeekCurrent) // asking for the position cannot fail
	return it.start + read - int64(it.reader.Buffered())
}
