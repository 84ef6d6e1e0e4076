package ticket

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
)

// CheckTitle reports what is wrong with a match's title or its best-of. Either may be left out.
func CheckTitle(title string, bestOf int) error {
	switch {
	case !utf8.ValidString(title) || names.Line(title) != title:
		return fault.Invalid("the title holds a line break or a character that cannot be shown: type it again")
	case utf8.RuneCountInString(title) > maxTitle:
		return fault.Invalid("the title is too long: use at most %d characters", maxTitle)
	case bestOf < 0 || bestOf > maxBestOf:
		return fault.Invalid("a match cannot be best of %d: choose from 1 to %d", bestOf, maxBestOf)
	}
	return nil
}

var scorePart = regexp.MustCompile(`^(\d+([.,]5|½)?|½)$`)

// ReadScore returns a score as it is shown, such as "1-0", from any way of typing it. It has a
// number for each side, or is empty.
func ReadScore(typed string) (string, error) {
	typed = strings.TrimSpace(names.Line(typed))
	parts := strings.FieldsFunc(width.Narrow.String(typed), func(r rune) bool { return r == ':' || unicode.Is(unicode.Dash, r) || unicode.IsSpace(r) })
	score := strings.Join(parts, "-")
	if typed != "" && (len(parts) < 2 || utf8.RuneCountInString(score) > maxScore || slices.ContainsFunc(parts, func(part string) bool { return !scorePart.MatchString(part) })) {
		return "", fault.Invalid("%.40q is not a score: give a number for each side, in the order of the seats, as in 1-0", typed)
	}
	return score, nil
}
