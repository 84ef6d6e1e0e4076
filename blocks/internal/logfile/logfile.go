package logfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/blocks/disk"
)

// Version is the format that this package reads and writes.
const Version = 1

const (
	magic = "DCSTORE\n"
	// The header is the magic, a u32 version, a u64 synced length and the CRC of
	// those two numbers.
	headerSize = int64(len(magic) + 4 + 8 + 4)
	// A frame is a u8 kind, a u32 length and their CRC, then the payload and its CRC.
	frameHead = 1 + 4 + 4
	frameTail = 4
	maxFrame  = 2 << 20
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	scratches  = sync.Pool{New: func() any { return new([]byte) }}

	// ErrDamaged reports bytes that fail their checksum.
	ErrDamaged = errors.New("the file is damaged")
)

// UnknownVersion is the error for a file of another version, which is left alone.
type UnknownVersion uint32

func (v UnknownVersion) Error() string { return fmt.Sprintf("unknown version %d", uint32(v)) }

// A Frame is one appended item. Its kind means nothing to this package.
type Frame struct {
	Kind    byte
	Payload []byte
}

// A File is an open log. Read and Flush may run beside any method; the others
// must not run beside each other.
type File struct {
	f    *os.File
	size int64
	// Damaged says that something which had been synced was lost or unreadable
	// when the file was opened.
	Damaged bool
}

// Create makes a log that appears at path with its first frame, or not at all.
func Create(path string, first Frame) error {
	frame := encode(nil, first)
	if err := disk.WriteSecret(path, append(header(headerSize+int64(len(frame))), frame...)); err != nil {
		return err
	}
	return disk.SyncFolder(filepath.Dir(filepath.Dir(path)))
}

// Open calls visit with each good frame and its offset, then repairs a torn end.
// The payload is valid only during the call.
func Open(path string, visit func(offset int64, frame Frame) error) (*File, error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	l := &File{f: f}
	if err := l.scan(visit); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return l, nil
}

func (l *File) scan(visit func(int64, Frame) error) error {
	info, err := l.f.Stat()
	if err != nil {
		return err
	}
	r := bufio.NewReader(l.f)
	head := make([]byte, headerSize)
	if _, err := io.ReadFull(r, head); err != nil {
		return ErrDamaged
	}
	numbers := head[len(magic):]
	synced := int64(order.Uint64(numbers[4:]))
	switch version := order.Uint32(numbers); {
	case !bytes.HasPrefix(head, []byte(magic)) || !intact(numbers):
		l.Damaged, synced = true, info.Size()
	case version != Version:
		return UnknownVersion(version)
	}

	var buf []byte
	for l.size = headerSize; l.size < info.Size(); {
		frame, length, err := next(r, &buf, info.Size()-l.size)
		if errors.Is(err, ErrDamaged) {
			if l.size >= synced {
				return l.f.Truncate(l.size)
			}
			l.Damaged = true
		} else if err != nil {
			return err
		} else if err := visit(l.size, frame); err != nil {
			return err
		}
		l.size += length
	}
	if l.size < synced {
		// New frames go behind a hole. It keeps the loss visible when the file has
		// grown again, and keeps a frame that was cut from swallowing them.
		l.Damaged, l.size = true, min(synced, l.size+frameHead+maxFrame+frameTail)
	}
	return nil
}

// next reads one frame from the left bytes of r. With ErrDamaged it has consumed
// the returned length, and a frame may start there.
func next(r *bufio.Reader, buf *[]byte, left int64) (Frame, int64, error) {
	head, err := r.Peek(frameHead)
	if err != nil && !errors.Is(err, io.EOF) {
		return Frame{}, 0, err
	}
	length := frameLength(head)
	if length == 0 || length > left {
		_, _ = r.Discard(1) // Peek has shown that the byte is there
		return Frame{}, 1, ErrDamaged
	}
	if int64(cap(*buf)) < length {
		*buf = make([]byte, length)
	}
	raw := (*buf)[:length]
	if _, err := io.ReadFull(r, raw); err != nil {
		return Frame{}, 0, err
	}
	frame, err := decode(raw)
	return frame, length, err
}

// Read returns the frame at an offset that Open or Append gave, in a buffer that it asks room for.
func (l *File) Read(offset int64, room func(size int) []byte) (Frame, error) {
	var head [frameHead]byte
	if _, err := l.f.ReadAt(head[:], offset); err != nil {
		return Frame{}, err
	}
	length := frameLength(head[:])
	if length == 0 {
		return Frame{}, ErrDamaged
	}
	raw := room(int(length))
	if _, err := l.f.ReadAt(raw, offset); err != nil {
		return Frame{}, err
	}
	return decode(raw)
}

// Append adds a frame and returns its offset. After an error, such as a full
// disk, the log is as it was.
func (l *File) Append(frame Frame) (int64, error) {
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	*scratch = encode(*scratch, frame)
	offset, raw := l.size, *scratch
	if _, err := l.f.WriteAt(raw, offset); err != nil {
		l.Undo(offset)
		return 0, err
	}
	l.size += int64(len(raw))
	return offset, nil
}

// Undo removes the frames from offset on, none of which may have been marked.
func (l *File) Undo(offset int64) {
	l.size = offset
	_ = l.f.Truncate(offset) // whatever stays is overwritten, or cut off as torn
}

// Size returns the offset of the next frame.
func (l *File) Size() int64 { return l.size }

// Flush puts what has been appended on the disk.
func (l *File) Flush() error { return l.f.Sync() }

// Mark records that the first size bytes have been flushed. The mark itself
// reaches the disk with the next flush; losing it only makes the check weaker.
func (l *File) Mark(size int64) error {
	_, err := l.f.WriteAt(header(size), 0)
	return err
}

// Close closes the file without flushing it.
func (l *File) Close() error { return l.f.Close() }

func header(synced int64) []byte {
	return append([]byte(magic), summed(order.AppendUint64(order.AppendUint32(nil, Version), uint64(synced)))...)
}

// encode overwrites scratch, if the frame fits in it.
func encode(scratch []byte, frame Frame) []byte {
	raw := slices.Grow(scratch[:0], frameHead+len(frame.Payload)+frameTail)
	raw = summed(order.AppendUint32(append(raw, frame.Kind), uint32(len(frame.Payload))))
	return order.AppendUint32(append(raw, frame.Payload...), crc32.Checksum(frame.Payload, castagnoli))
}

func decode(raw []byte) (Frame, error) {
	if !intact(raw[frameHead:]) {
		return Frame{}, ErrDamaged
	}
	return Frame{raw[0], raw[frameHead : len(raw)-frameTail]}, nil
}

// frameLength returns the length of the frame that starts with head, or 0.
func frameLength(head []byte) int64 {
	if len(head) < frameHead || !intact(head) || order.Uint32(head[1:]) > maxFrame {
		return 0
	}
	return frameHead + int64(order.Uint32(head[1:])) + frameTail
}

func summed(b []byte) []byte { return order.AppendUint32(b, crc32.Checksum(b, castagnoli)) }

func intact(b []byte) bool {
	end := len(b) - 4
	return crc32.Checksum(b[:end], castagnoli) == order.Uint32(b[end:])
}
