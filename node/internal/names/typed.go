package names

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file reads names as people type and paste them.

const (
	separators   = ",;，；、､﹐﹔،؛\n\r\t"
	doubleQuotes = `"“”„‟«»＂`
	singleQuotes = "'‘’‚‛‹›＇"
	joiners      = "\u200c\u200d"
)

var (
	// A joiner belongs to a word in some scripts, and to some emoji, but never beside ASCII.
	strayJoiner = regexp.MustCompile(`(^|[[:ascii:]])[` + joiners + `]+|[` + joiners + `]+([[:ascii:]]|$)`)
	// An apostrophe between letters is no quote.
	apostrophe = regexp.MustCompile(`\pL[` + singleQuotes + `]\pL`)
)

// Read returns the known name that typed stands for or, if there is none, typed
// without what came along with it: quotes, spaces and invisible characters.
func Read(typed string, known []string) string {
	if name, ok := Find(typed, known); ok {
		return name
	}
	return tidy(typed)
}

// Find is [Read] for a name that must be known. One that is spelt as typed wins, so
// that two stored names which differ only by such marks can each be chosen.
func Find(typed string, known []string) (string, bool) {
	i := slices.IndexFunc(known, func(name string) bool { return Same(name, strings.TrimSpace(typed)) })
	if i < 0 {
		meant := plain(typed)
		i = slices.IndexFunc(known, func(name string) bool { return meant != "" && Same(plain(name), meant) })
	}
	if i < 0 {
		return "", false
	}
	return known[i], true
}

// ReadList is [Read] for a list, with any script's commas or semicolons between the names.
func ReadList(typed string, known []string) (list []string) {
	// A stored name may hold a semicolon, and the list that made it must still mean it.
	for name := range strings.SplitSeq(typed, ",") {
		list = append(list, strings.TrimSpace(name))
	}
	if !slices.ContainsFunc(list, func(name string) bool { return !slices.Contains(known, name) }) {
		return list
	}
	list = nil
	for item := range strings.FieldsFuncSeq(tidy(typed), func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if name := tidy(item); name != "" {
			list = append(list, name)
		}
	}
	return list
}

// IsList reports whether [ReadList] would split a name.
func IsList(name string) bool { return strings.ContainsAny(name, separators) }

func tidy(text string) string {
	if !utf8.ValidString(text) {
		return text // for Check to refuse
	}
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\u00a0' || r == '\u202f':
			return ' '
		case strings.ContainsRune(joiners, r), r >= 0xe0020 && r <= 0xe007f: // the tags spell some flags
			return r
		case unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point):
			return -1
		}
		return r
	}, text)
	text = strings.TrimFunc(strayJoiner.ReplaceAllString(text, "$1$2"), isPadding)
	return strings.TrimFunc(unquote(text), isPadding)
}

func isPadding(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(separators+joiners, r)
}

// unquote leaves quotes that are part of a name, as in Ann "Ace" and Lil’.
func unquote(text string) string {
	if inner := strings.Trim(text, doubleQuotes); !strings.ContainsAny(inner, doubleQuotes) {
		text = inner
	}
	left, right := strings.TrimLeft(text, singleQuotes), strings.TrimRight(text, singleQuotes)
	inner := strings.TrimRight(left, singleQuotes)
	if left != text && right != text && !strings.ContainsAny(apostrophe.ReplaceAllString(inner, ""), singleQuotes) {
		return inner
	}
	return text
}

// plain also straightens the quotes within a name, which a keyboard may have curled.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune(doubleQuotes, r):
			return '"'
		case strings.ContainsRune(singleQuotes, r):
			return '\''
		}
		return r
	}, tidy(name))
}
