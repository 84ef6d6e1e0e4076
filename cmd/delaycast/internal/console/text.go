package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

// active says whether a terminal would act on r rather than show it. Joiners are
// not among them, since several scripts cannot be written without.
func active(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// clean makes text one line that can neither command a terminal nor reorder what
// stands beside it. Bytes that are not UTF-8 become replacement characters.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case !active(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return -1
	}, text)
}

// jsonLine escapes what clean would remove, so that a bot still gets the true value.
func jsonLine(value any) (string, error) {
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	var line strings.Builder
	for _, r := range strings.TrimSuffix(raw.String(), "\n") {
		if active(r) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	return line.String() + "\n", nil
}
