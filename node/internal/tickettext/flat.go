package tickettext

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// brackets are what may stand around a ticket that is given by itself.
	brackets        = "()[]*_|.,;"
	longerThanAWord = 20
)

// A flat is a text without what chat programs, mail and editors put into a ticket: it is in
// lower case, and has no spaces, line breaks, quotes or markup. Each character is one byte.
type flat struct {
	text string
	// gaps says what stood before each character, and after the last.
	gaps []gap
}

type gap uint8

const (
	noGap gap = iota
	space
	lineBreak
)

var (
	// markup is the escapes of JSON, and the tags of HTML that can break a long word.
	markup = regexp.MustCompile(`\\[nrt]|\\u[[:xdigit:]]{4}|(?i:</?(wbr|br|p|div|span|font|b|i|em|strong|code|pre|tt|blockquote|td|tr|li)(\s[^<>]*)?/?>)`)
	// margin is a line break with the signs around it, such as a mail's "> " and "=".
	margin = regexp.MustCompile(`[^\pL\pN-]*[\r\n][^\pL\pN-]*`)
)

// Plain returns a file's bytes, which may be UTF-16 with a byte-order mark, as UTF-8.
func Plain(text string) string {
	// The decoder replaces what it cannot read, and so does not fail.
	text, _, _ = transform.String(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), text)
	return text
}

func unmark(found string) string {
	switch {
	case strings.Contains(found, "dc-"): // in an attribute
		return found
	case strings.HasPrefix(found, `\u`):
		code, _ := strconv.ParseUint(found[2:], 16, 16) // it has four digits
		return string(rune(code))
	}
	return "\n"
}

func flatten(text string) flat {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r) || r == 0:
			return -1
		case unicode.Is(unicode.Dash, r):
			return '-'
		}
		return unicode.ToLower(r)
	}, html.UnescapeString(markup.ReplaceAllStringFunc(Plain(text), unmark)))
	var kept []byte
	gaps := []gap{lineBreak}
	for _, r := range margin.ReplaceAllString(text, "\n") {
		switch last := &gaps[len(kept)]; {
		case r == '\n':
			*last = lineBreak
		case unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Quotation_Mark) || strings.ContainsRune("`<>", r):
			*last = max(*last, space)
		default:
			kept, gaps = append(kept, byte(min(r, unicode.MaxASCII))), append(gaps, noGap)
		}
	}
	gaps[len(kept)] = lineBreak
	return flat{string(kept), gaps}
}

// extent returns where a damaged ticket ends, and the words after it begin. It decides only
// what the error says. The body should have want characters; 0 if that is not known.
func (f flat) extent(body, want int) (end int) {
	limit := len(f.text)
	if next := strings.Index(f.text[body:], "dc-"); next >= 0 {
		limit = body + next
	}
	var last, lastButOne int // the lengths of the pieces before
	for end = body; end < limit && (want == 0 || end-body < want); {
		next := end + 1
		for next < limit && f.gaps[next] == noGap && isAlnum(f.text[next]) {
			next++
		}
		piece, before := f.text[end:next], f.gaps[end]
		switch fits := next-body == want; {
		case len(piece) >= longerThanAWord:
		case !isAlnum(piece[0]): // a slip of the finger, or the sentence's next sign
			if before != noGap || len(piece) == 1 || !fits && next-body != want+1 {
				return end
			}
		case before == noGap:
		case before == lineBreak && (fits || last == lastButOne && f.gaps[next] == lineBreak): // a wrapped ticket's last line
		case strings.ContainsAny(piece, "234567") && !strings.ContainsAny(piece, "0189") && (before == lineBreak || len(piece) > 3):
		default:
			return end
		}
		end, last, lastButOne = next, len(piece), last
	}
	return end
}

func isAlnum(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
