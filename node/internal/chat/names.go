package chat

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/delaycast/delaycast/node/internal/names"
)

const maxName = 32

// NamesakeMark follows the name of a member who had it before a seat or a caster did. No name can hold it.
const NamesakeMark = ": spectator"

// CheckName says what is wrong with a member's name, as the end of a sentence about it.
func CheckName(name string) error {
	if utf8.RuneCountInString(name) > maxName {
		return fmt.Errorf("is too long: use at most %d characters", maxName)
	}
	if err := names.Check(name); err != nil {
		return err
	}
	switch {
	case strings.ContainsAny(norm.NFKC.String(name), "<>:"):
		return errors.New("holds <, > or :, which set a name apart from its line")
	case strings.HasPrefix(name, "-"):
		return errors.New("starts with a dash, so a command to mute it would take it for a flag")
	case Outline(name) == "":
		return errors.New("has no letter or digit")
	}
	return nil
}

// twins maps letters to the Latin ones that they are taken for. Capitals are listed where
// their small letters look different.
var twins = func() map[rune]rune {
	m := map[rune]rune{}
	for latin, others := range map[rune]string{
		'a': "аαɑ", 'b': "вΒь", 'c': "сϲ", 'd': "ԁ", 'e': "еΕ", 'g': "ɡ", 'h': "нһΗ", 'j': "јϳ", 'k': "кκ",
		'l': "i1ıіιӏǀł", 'm': "мΜ", 'n': "Νη", 'o': "0оοօø", 'p': "рρ", 'q': "ԛ", 's': "ѕ", 't': "тτ",
		'u': "υս", 'v': "νѵ", 'w': "ԝ", 'x': "хχ", 'y': "уΥγү", 'z': "Ζ",
	} {
		for _, r := range others {
			m[r] = latin
		}
	}
	return m
}()

// Outline returns what is left of a name at a glance: no case, accents, spaces or
// punctuation, and no difference between the commonest look-alike letters. Names with
// one outline count as the same.
func Outline(name string) string {
	return strings.Map(func(r rune) rune {
		const lastAccent = 0x36f // the marks above it spell words, in Indic scripts for one
		if unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) ||
			!unicode.In(r, unicode.L, unicode.N) && (r <= lastAccent || !unicode.IsMark(r)) {
			return -1
		}
		if twins[r] == 0 {
			r = unicode.ToLower(r)
		}
		if latin := twins[r]; latin != 0 {
			return latin
		}
		return r
	}, norm.NFKD.String(name))
}
