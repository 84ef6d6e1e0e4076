package springnet

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

const (
	// maxDatagram is the most that the engine can be set to send at once.
	maxDatagram = 4096

	mtu         = 1400
	headerSize  = 6
	chunkHeader = 5
	maxChunk    = 254
)

var le = binary.LittleEndian

// A Chunk is a piece of the stream. Chunks count from 0 in each direction.
type Chunk struct {
	Number int32
	Data   []byte
}

// A Datagram carries chunks one way, and says which have come the other way.
type Datagram struct {
	// Ack is the last chunk received without a gap, at first -1.
	Ack int32
	// Nak, if negative, counts the chunks missing after Ack. Otherwise it is the length
	// of Missing, which lists them as offsets from Ack+1.
	Nak     int8
	Missing []byte
	Chunks  []Chunk
}

// Parse reads a datagram, which then shares b's memory.
func Parse(b []byte) (Datagram, error) {
	if len(b) < headerSize {
		return Datagram{}, fmt.Errorf("the datagram ends at byte %d, in its header", len(b))
	}
	d := Datagram{Ack: int32(le.Uint32(b)), Nak: int8(b[4])}
	at := headerSize + max(int(d.Nak), 0)
	if at > len(b) {
		return Datagram{}, fmt.Errorf("the datagram ends at byte %d, in its list of missing chunks", len(b))
	}
	d.Missing = b[headerSize:at]
	for at < len(b) {
		data := at + chunkHeader
		if data > len(b) || data+int(b[data-1]) > len(b) {
			return Datagram{}, fmt.Errorf("the datagram's chunk at byte %d is cut short", at)
		}
		end := data + int(b[data-1])
		d.Chunks = append(d.Chunks, Chunk{int32(le.Uint32(b[at:])), b[data:end]})
		at = end
	}
	if want := d.checksum(); b[5] != want {
		return Datagram{}, fmt.Errorf("the datagram's checksum at byte 5 is %d, and should be %d", b[5], want)
	}
	return d, nil
}

// Bytes returns the datagram as it is sent.
func (d Datagram) Bytes() []byte {
	b := le.AppendUint32(make([]byte, 0, mtu), uint32(d.Ack))
	b = append(append(b, byte(d.Nak), d.checksum()), d.Missing...)
	for _, c := range d.Chunks {
		b = append(append(le.AppendUint32(b, uint32(c.Number)), byte(len(c.Data))), c.Data...)
	}
	return b
}

// Opening returns the start of the stream, if the datagram is the first of a connection.
func (d Datagram) Opening() []byte {
	if d.Ack != -1 {
		return nil
	}
	var start []byte
	for i, c := range d.Chunks {
		if int(c.Number) != i {
			break
		}
		start = append(start, c.Data...)
	}
	return start
}

// Acknowledges tells, without parsing b, whether its sender has received anything.
func Acknowledges(b []byte) bool { return len(b) >= headerSize && int32(le.Uint32(b)) >= 0 }

// checksum covers the fields as the engine holds them, which is wider than it sends them.
func (d Datagram) checksum() byte {
	var sum uint32
	var scratch [8]byte
	add := func(a, b int32, data []byte) {
		le.PutUint32(scratch[:], uint32(a))
		le.PutUint32(scratch[4:], uint32(b))
		sum = crc32.Update(crc32.Update(sum, crc32.IEEETable, scratch[:]), crc32.IEEETable, data)
	}
	add(d.Ack, int32(d.Nak), d.Missing)
	for _, c := range d.Chunks {
		add(c.Number, int32(len(c.Data)), c.Data)
	}
	return byte(sum)
}
