package chess

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/delaycast/delaycast/node/games/internal/versions"
)

// This file reads just enough of PGN to tell a whole save from a part of one. It takes any
// encoding that has ASCII's signs, and UTF-16.

// A save is one content of a file.
type save struct {
	data  []byte
	text  []byte // without a byte-order mark, and not in UTF-16
	games []game
	// tail is the blank space at the end.
	tail []byte
}

// A game is what a save says of one.
type game struct {
	// round is the same for all boards of one. id and players are empty unless those are named.
	round, id, players string
	// marked says that its moves end with a result or a star, and over that it has a result.
	marked, over bool
}

const blank = " \t\r\n\v\f\x1a"

var (
	// A value may hold quotes, since few programs escape them.
	tagPair  = regexp.MustCompile(`^\[[ \t]*([\w+#=:-]+)[ \t]*"([^\r\n]*?)"[ \t]*\]`)
	results  = []string{"1-0", "0-1", "1/2-1/2", "½-½", "\xbd-\xbd"}
	utf8Mark = []byte("\ufeff")
)

// parse returns a [*damage] for what is cut short or no PGN.
func parse(data []byte) (*save, error) {
	if len(data) > versions.MaxSize {
		return nil, &damage{1, fmt.Sprintf("a file of over %d MiB starts, which is the limit", versions.MaxSize>>20), true}
	}
	p := parser{text: bytes.TrimPrefix(data, utf8Mark), tags: map[string]string{}}
	if wide := wideEncoding(data); wide != nil {
		p.text, _ = wide.NewDecoder().Bytes(data) // it replaces what it cannot read
		if len(data)%2 != 0 {
			return nil, p.damaged(len(p.text), "it is cut short inside a letter")
		}
	}
	if err := p.run(); err != nil {
		return nil, err
	}
	return &save{data, p.text, p.games, p.text[len(bytes.TrimRight(p.text, blank)):]}, nil
}

// wideEncoding returns nil unless a file is in UTF-16, whose first sign has a zero byte if there is no mark.
func wideEncoding(data []byte) encoding.Encoding {
	switch start := string(data[:min(len(data), 2)]); {
	case len(start) < 2 || start == "\x00\x00":
		return nil
	case start == "\xff\xfe" || start[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case start == "\xfe\xff" || start[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

type parser struct {
	text  []byte
	games []game
	// These are of the game that is being read: last is its newest word.
	tags map[string]string
	last string
}

func (p *parser) damaged(at int, what string) *damage {
	before := p.text[:at]
	return &damage{line: 1 + max(bytes.Count(before, []byte("\n")), bytes.Count(before, []byte("\r"))), what: what}
}

func (p *parser) run() error {
	zero := bytes.IndexByte(p.text, 0)
	for at := 0; at < len(p.text); {
		rest, size := p.text[at:], 1
		switch c := rest[0]; {
		case zero >= 0 && at >= zero: // room that the system has set aside, and nobody has filled
			return p.damaged(zero, "it has a zero byte")
		case strings.IndexByte(blank, c) >= 0:
		case bytes.HasPrefix(rest, utf8Mark): // files that were joined
			size = len(utf8Mark)
		case c == ';' || c == '%' && (at == 0 || p.text[at-1] == '\n' || p.text[at-1] == '\r'):
			size = upTo(rest, "\r\n")
		case c == '{':
			if size = bytes.IndexByte(rest, '}') + 1; size == 0 {
				return p.damaged(at, "a comment is not closed")
			}
		case c == '[' && !bytes.HasPrefix(rest, []byte("[%")):
			if size = p.tag(rest[:min(len(rest), maxTag)]); size == 0 {
				return p.damaged(at, `a tag is not of the form [Name "value"]`)
			}
		case len(p.games) == 0 && len(p.tags) == 0 && p.last == "" && c != '1':
			foreign := p.damaged(at, `a game should start, with a tag such as [Event "Open"]`)
			foreign.foreign = len(p.text) >= len(utf8Mark)
			return foreign
		default:
			size = 1 + upTo(rest[1:], blank+"{;[")
			p.last = string(rest[:size])
		}
		at += size
	}
	if zero >= 0 {
		return p.damaged(zero, "it has a zero byte")
	} else if p.endGame(); len(p.games) == 0 {
		return p.damaged(len(p.text), "it ends without a game")
	}
	return nil
}

// maxTag is far more than the standard's 255 letters.
const maxTag = 4096

// upTo returns how many bytes come before any of the signs.
func upTo(text []byte, signs string) int {
	if n := slices.IndexFunc(text, func(c byte) bool { return strings.IndexByte(signs, c) >= 0 }); n >= 0 {
		return n
	}
	return len(text)
}

// tag returns the length of the pair that text starts with, or 0.
func (p *parser) tag(text []byte) int {
	pair := tagPair.FindSubmatch(text[:upTo(text, "\r\n")])
	if pair == nil {
		return 0
	}
	name := strings.ToLower(string(pair[1]))
	if _, again := p.tags[name]; p.last != "" || again && (name == "event" || name == "white") {
		p.endGame()
	}
	if len(p.tags) < maxTags {
		p.tags[name] = strings.TrimSpace(string(pair[2]))
	}
	return len(pair[0])
}

// maxTags of one game are kept.
const maxTags = 256

func (p *parser) endGame() {
	if len(p.tags) == 0 && p.last == "" {
		return
	}
	t := p.tags
	round, _, _ := strings.Cut(t["round"], ".")
	said := t["result"]
	g := game{round: t["event"] + "\n" + round, over: said != "" && said != "*" && said != "?"}
	// "0-0" and "1/2" are also castling and the start of a draw, so they count only if the tag agrees.
	word := strings.TrimRight(p.last, ")")
	g.marked = strings.HasSuffix(word, "*") || word != "" && word == said || slices.Contains(results, word)
	if strings.Trim(t["white"], "?") != "" && strings.Trim(t["black"], "?") != "" {
		g.players = t["white"] + "\n" + t["black"]
		g.id = strings.Join([]string{t["event"], t["round"], t["board"], g.players}, "\n")
	}
	p.games, p.last = append(p.games, g), ""
	clear(t)
}

// bare reports whether the last game's moves lack their closing result or star.
func (s *save) bare() bool { return !s.games[len(s.games)-1].marked }

// endsWithLine reports whether a save's last line is whole.
func (s *save) endsWithLine() bool {
	return bytes.ContainsAny(s.tail, "\r\n") || bytes.HasSuffix(s.text, []byte(`"]`))
}

// checkEnd refuses a bare save, unless it ends with a line and comes from software that is seen
// to leave those out: in another of its games, or in an earlier save.
func (s *save) checkEnd(earlier *save) error {
	omits := earlier != nil && earlier.bare() || slices.ContainsFunc(s.games[:len(s.games)-1], func(g game) bool { return !g.marked })
	if !s.bare() || omits && s.endsWithLine() {
		return nil
	}
	return (&parser{text: s.text}).damaged(len(s.text)-len(s.tail), "it ends before the last game's result or star")
}

// mayBePartOf reports whether a save may be the start of one like the last, cut where nothing shows it.
func (s *save) mayBePartOf(last *save) bool {
	return len(s.games) < len(last.games) || len(s.tail) < len(last.tail) && bytes.HasPrefix(last.tail, s.tail) || s.bare() && len(s.text) < len(last.text)
}

// over reports whether every game has its result.
func (s *save) over() bool {
	return !slices.ContainsFunc(s.games, func(g game) bool { return !g.over })
}

// sharesGame reports whether two saves have a game in common, or may have.
func (s *save) sharesGame(other *save) bool {
	ids := map[string]bool{"": true}
	for _, g := range other.games {
		ids[g.id] = true
	}
	return slices.ContainsFunc(s.games, func(g game) bool { return ids[g.id] })
}

// follows reports whether a board's save is of a later round than its last, and no correction of that.
func (s *save) follows(last *save) bool {
	g, was := s.games[0], last.games[0]
	return len(s.games) == 1 && len(last.games) == 1 && g.round != was.round && (g.players != was.players || was.over && !g.over)
}
