package raw

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func readAll(input []byte) (records []string, err error) {
	for r := NewFrameReader(iotest.OneByteReader(bytes.NewReader(input))); ; {
		record, err := r.Next()
		if err != nil {
			return records, err
		}
		records = append(records, string(record))
	}
}

func TestFrames(t *testing.T) {
	const good = "\x00\x00\x00\x02ab\x00\x00\x00\x00"
	for rest, want := range map[string]string{
		"":                   "EOF",
		"\x00\x00":           "inside the length at byte 10",
		"\x00\x00\x00\x03x":  "after 1 of the 3 bytes",
		"\x01\x00\x00\x00":   "after 0 of the 16777216 bytes",
		"\x01\x00\x00\x01":   "over the limit",
		"\x02\x00\x00\x00le": "big-endian",
	} {
		if got, err := readAll([]byte(good + rest)); !slices.Equal(got, []string{"ab", ""}) || !strings.Contains(err.Error(), want) {
			t.Errorf("before %q: got %q, %v; want %q", rest, got, err, want)
		}
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(AppendFrame(AppendFrame(nil, []byte("one")), nil))
	f.Fuzz(func(t *testing.T, input []byte) {
		records, err := readAll(input)
		var again []byte
		for _, record := range records {
			again = AppendFrame(again, []byte(record))
		}
		if !bytes.HasPrefix(input, again) || (err == io.EOF) != (len(again) == len(input)) {
			t.Fatalf("%q gives %q, %v", input, records, err)
		}
	})
}
