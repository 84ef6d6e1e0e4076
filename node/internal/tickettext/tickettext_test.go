package tickettext

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"html"
	"regexp"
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
					if _, newer := errors.AsType[*blocks.VersionError](err); !strings.HasPrefix(typed, text) && !strings.HasSuffix(typed, text) && (err == nil || newer) {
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
		text + "\n" + samples()[1]:  "more than one ticket",
		text[:14] + "0" + text[15:]: "character 15 cannot be part of one",
		strings.Replace(text, "watch", "player", 1):  "mistyped",
		"dc-watch-" + encoding.EncodeToString(later): "has version 2, and this delaycast knows version 1",
	} {
		if _, _, err := Decode(given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", given, err, want)
		}
	}
}

var long = Encode("tournamentplayer", bytes.Repeat([]byte("a payload of some length"), 6))

// settings returns texts that hold a ticket, whole or not, and no other.
func settings(ticket string) map[string]string {
	wrap := func(width, each string) string {
		return regexp.MustCompile(".{1,"+width+"}").ReplaceAllString(ticket, each)
	}
	mail := "On Monday you wrote:\r\n> The ticket is\r\n" + wrap("64", "> > $0\r\n") + "> and we start at 8.\r\n\r\nThanks"
	inJSON, _ := json.Marshal(map[string]string{"body": mail})
	return map[string]string{
		"a line of chat":      "[20:15] referee: watch with " + ticket + ", and have fun",
		"a sentence":          "Use " + ticket + " and then tell everybody that the final is on tonight",
		"a full stop":         "It is " + ticket + ".Have fun",
		"dashes":              "dc-comics-fans: " + ticket + " - see dc-watch-final.ticket",
		"Japanese":            "チケットは" + ticket + "です。",
		"a fenced block":      "Run:\n```sh\ndelaycast watch " + ticket + " -o game.rep\n```\n",
		"twice":               ticket + "\nAgain: " + ticket,
		"JSON":                `{"kind":"watch","ticket":"` + ticket + `","file":"a"}`,
		"an attribute":        `<span data-ticket="` + ticket + `">Copy</span>`,
		"HTML":                "<p>Take <code>" + wrap("50", "$0<wbr>") + "</code>&nbsp;along</p>",
		"a link":              "https://cup.example.org/?ticket=" + ticket + "&lang=en",
		"a mail":              mail,
		"a mail in JSON":      string(inJSON),
		"a mail in HTML":      strings.ReplaceAll(html.EscapeString(mail), "\r\n", "<br />"),
		"quoted-printable":    wrap("75", "$0=\r\n"),
		"a comment":           wrap("70", "// $0\n"),
		"breaks after dashes": strings.ReplaceAll(ticket, "-", "-\n> "),
		"colours":             "\x1b[1m" + ticket + "\x1b[0m",
	}
}

func TestTicketIsFoundInAnyText(t *testing.T) {
	texts := settings(long)
	texts["after a preview"] = long[:40] + "… in full: " + long
	texts["in groups"] = regexp.MustCompile(".{4}").ReplaceAllString(long, "$0 ")
	for name, text := range texts {
		if kind, payload, err := Decode(text); err != nil || Encode(kind, payload) != long || !HasPrefix(text) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDamageIsNamedInAnyText(t *testing.T) {
	for damaged, want := range map[string]string{
		long[:len(long)-9]:            "(9 of its characters are missing)",
		long[:100] + "7" + long[101:]: errMistyped.Error(),
		long[:100] + "0" + long[101:]: "character 101 cannot",
		long[:100] + "é" + long[101:]: "character 101 cannot",
	} {
		for name, text := range settings(damaged) {
			if _, _, err := Decode(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", name, err, want)
			}
		}
	}
}

func TestDamagedTicketBesideAWholeOneCounts(t *testing.T) {
	found, err := Find(samples()[0] + " or " + long[:90])
	if err != nil || len(found) != 2 || found[0].Err != nil || !errors.Is(found[1].Err, errCut) {
		t.Errorf("got %+v, %v", found, err)
	}
}

// A search that went back over the text would not end within the test's time.
func TestLargestTexts(t *testing.T) {
	for _, unit := range []string{"dc-", "dc-a-", "dc-a-ah777777", "<p ", "!", "> \n", long + " "} {
		if found, _ := Find(strings.Repeat(unit, MaxText/len(unit))); len(found) > 2 {
			t.Errorf("%q: %d tickets", unit, len(found))
		}
	}
	if _, err := Find(long + strings.Repeat(" ", MaxText)); err == nil {
		t.Error("a text that is too large is searched")
	}
}

func FuzzDecode(f *testing.F) {
	for _, text := range samples() {
		f.Add(text)
	}
	for _, text := range settings(long) {
		f.Add(text)
	}
	f.Add("\xff\xfed\x00c\x00-\x00")
	f.Fuzz(func(t *testing.T, text string) {
		kind, payload, err := Decode(text)
		if err == nil && (!strings.Contains(flatten(text).text, Encode(kind, payload)) || !HasPrefix(text)) {
			t.Fatalf("%q passes for %q", text, Encode(kind, payload))
		}
		want := []byte(text[:min(len(text), 1<<16-1)])
		if kind, payload, err = Decode(Encode("player", want)); err != nil || kind != "player" || !bytes.Equal(payload, want) {
			t.Fatalf("%x is read back as %s, %x, %v", want, kind, payload, err)
		}
	})
}
