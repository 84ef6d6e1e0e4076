package tickettext

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/blocks"
)

// samples returns tickets that end at each of the five places in a base32 group.
func samples() (texts []string) {
	for extra := range 5 {
		texts = append(texts, Encode("watch", []byte("payload....")[:7+extra]))
	}
	return texts
}

func TestEveryCutIsCalledCut(t *testing.T) {
	for _, text := range samples() {
		for length := 1; length < len(text); length++ {
			if _, _, err := Decode(text[:length]); !errors.Is(err, errCut) {
				t.Errorf("%q: got %v", text[:length], err)
			}
		}
	}
}

func TestEveryMistypedCharacterIsRefused(t *testing.T) {
	for _, text := range samples() {
		for at := range len(text) {
			for _, c := range alphabet + "0189-" {
				for _, typed := range []string{text[:at] + string(c) + text[at+1:], text[:at+1] + string(c) + text[at+1:]} {
					_, _, err := Decode(typed)
					if _, newer := errors.AsType[*blocks.VersionError](err); typed != text && (err == nil || newer) {
						t.Errorf("%q for %q: got %v", typed, text, err)
					}
				}
			}
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	text, later := samples()[0], []byte{2, 0, 1, 'x'}
	later = binary.BigEndian.AppendUint32(later, checksum("watch", later))
	for given, want := range map[string]string{
		" \n":                       "is empty",
		"watch.ticket":              "not a ticket",
		text[5:]:                    "its start is cut off",
		text[:len(text)-3]:          "3 of its characters are missing",
		text + "\n" + text:          "more than one ticket",
		text[:14] + "0" + text[15:]: "character 15 cannot be part of one",
		strings.Replace(text, "watch", "player", 1):  "mistyped",
		"dc-watch-" + encoding.EncodeToString(later): "has version 2, and this delaycast knows version 1",
	} {
		if _, _, err := Decode(given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", given, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, text := range samples() {
		f.Add(text)
	}
	f.Add("\xff\xfed\x00c\x00-\x00")
	f.Fuzz(func(t *testing.T, text string) {
		kind, payload, err := Decode(text)
		if err == nil && (Encode(kind, payload) != clean(text) || !HasPrefix(text)) {
			t.Fatalf("%q passes for %q", text, Encode(kind, payload))
		}
		want := []byte(text[:min(len(text), 1<<16-1)])
		if kind, payload, err = Decode(Encode("player", want)); err != nil || kind != "player" || !bytes.Equal(payload, want) {
			t.Fatalf("%x is read back as %s, %x, %v", want, kind, payload, err)
		}
	})
}
