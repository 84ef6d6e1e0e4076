package rogue

import "google.golang.org/protobuf/encoding/protowire"

// A Message is an encoded protocol buffer, built and read by field number. Reading
// stops quietly at the first byte that makes no sense.
type Message []byte

// Bytes appends a field of bytes, a string or a message.
func (m Message) Bytes(field protowire.Number, value []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// Int appends a varint.
func (m Message) Int(field protowire.Number, value uint64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

// Fixed appends a fixed64.
func (m Message) Fixed(field protowire.Number, value uint64) Message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), value)
}

// Span appends the packed set of the blocks first to last.
func (m Message) Span(field protowire.Number, first, last uint64) Message {
	if last < first {
		return m
	}
	return m.Bytes(field, protowire.AppendVarint(protowire.AppendVarint(nil, first-1), last-first+1))
}

// All returns each value of a field; a number's is its encoding.
func (m Message) All(field protowire.Number) []Message {
	var values []Message
	for len(m) > 0 {
		number, kind, n := protowire.ConsumeTag(m)
		if n < 0 {
			break
		}
		size := protowire.ConsumeFieldValue(number, kind, m[n:])
		if size < 0 {
			break
		}
		value := m[n : n+size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if m = m[n+size:]; number == field {
			values = append(values, value)
		}
	}
	return values
}

// Get returns a field's last value, or nil.
func (m Message) Get(field protowire.Number) Message {
	if all := m.All(field); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// Uint reads a varint field.
func (m Message) Uint(field protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(m.Get(field))
	return value
}

// Tag reads the fixed64 that names a play, which is field 1 wherever it appears.
func (m Message) Tag() uint64 {
	value, _ := protowire.ConsumeFixed64(m.Get(1))
	return value
}

// Highest reads the highest block of a packed set.
func (m Message) Highest(field protowire.Number) (sum uint64) {
	for packed := m.Get(field); len(packed) > 0; {
		value, n := protowire.ConsumeVarint(packed)
		if n < 0 {
			break
		}
		sum, packed = sum+value, packed[n:]
	}
	return sum
}
