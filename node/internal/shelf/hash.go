package shelf

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"os"
)

const (
	// MaxSize is the largest asset.
	MaxSize = 2 << 30
	// pieceSize makes the largest asset's list of hashes 1 MiB.
	pieceSize = 64 << 10
	rootTag   = "delaycast/1/asset"
)

var errNotPlain = errors.New("it is not a plain file")

// An ID names an asset's contents.
type ID struct {
	Root [32]byte
	Size int64
}

func (id ID) String() string { return hex.EncodeToString(id.Root[:]) }

// parts is how many pieces of data the asset has. An empty one has one.
func (id ID) parts() int { return int(max(id.Size+pieceSize-1, pieceSize) / pieceSize) }

func (id ID) partSize(part int) int { return int(min(id.Size-int64(part)*pieceSize, pieceSize)) }

func (id ID) matches(hashes []byte) bool {
	return len(hashes) == id.parts()*sha256.Size && identify(id.Size, hashes) == id
}

func identify(size int64, hashes []byte) ID {
	return ID{sha256.Sum256(append(binary.LittleEndian.AppendUint64([]byte(rootTag), uint64(size)), hashes...)), size}
}

// Identify returns the ID of the file at path.
func Identify(ctx context.Context, path string) (ID, error) {
	id, _, err := scanFile(ctx, path, io.Discard)
	return id, err
}

// scanFile copies a file to w, and returns its ID and its list of hashes.
func scanFile(ctx context.Context, path string, w io.Writer) (ID, []byte, error) {
	// Opening a named pipe would wait for its writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return ID{}, nil, errNotPlain
	}
	f, err := os.Open(path)
	if err != nil {
		return ID{}, nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	var hashes []byte
	for size, part := int64(0), make([]byte, pieceSize); ctx.Err() == nil; {
		n, err := io.ReadFull(f, part)
		if err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
			return ID{}, nil, err
		}
		if size += int64(n); size > MaxSize {
			return ID{}, nil, errors.New("it is over 2 GiB")
		}
		if n > 0 || size == 0 {
			sum := sha256.Sum256(part[:n])
			hashes = append(hashes, sum[:]...)
		}
		if _, err := w.Write(part[:n]); err != nil {
			return ID{}, nil, err
		}
		if n < pieceSize {
			return identify(size, hashes), hashes, nil
		}
	}
	return ID{}, nil, ctx.Err()
}

func hashOf(hashes []byte, part int) [32]byte { return [32]byte(hashes[part*sha256.Size:]) }
