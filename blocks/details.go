package blocks

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// The limits of a play's details. maxDetailsText counts two bytes more for each.
const (
	maxDetails     = 16
	maxDetailKey   = 64
	maxDetailsText = 1024
)

// CheckDetails returns why a play cannot carry some details. One with an empty value is not carried.
func CheckDetails(details map[string]string) error {
	count, size := 0, 0
	for key, value := range details {
		switch {
		case key == "" || len(key) > maxDetailKey || strings.Contains(key, "=") || !isLine(key):
			return fmt.Errorf("%.64q cannot name a detail: use 1 to %d bytes of text, without = or control characters", key, maxDetailKey)
		case !isLine(value):
			return fmt.Errorf("the detail %q is not one line of text: use UTF-8, without control characters", key)
		case value != "":
			count, size = count+1, size+len(key)+len(value)+2
		}
	}
	if count > maxDetails || size > maxDetailsText {
		return fmt.Errorf("a play has at most %d details, of %d bytes in all: use fewer or shorter ones", maxDetails, maxDetailsText)
	}
	return nil
}

func isLine(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp)
	})
}

// encodeDetails never returns nil, which a payload would take for no news.
func encodeDetails(details map[string]string) []byte {
	text := []byte{}
	for _, key := range slices.Sorted(maps.Keys(details)) {
		text = fmt.Appendf(text, "%s=%s\n", key, details[key])
	}
	return text
}

// decodeDetails returns nil if a payload has none, or they break a rule.
func decodeDetails(text []byte) map[string]string {
	if text == nil || len(text) > maxDetailsText {
		return nil
	}
	details := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); value != "" {
			details[key] = value
		}
	}
	if CheckDetails(details) != nil {
		return nil
	}
	return details
}

// A detailSet hands a play's details from the game's thread to the sealer.
type detailSet struct {
	mu      sync.Mutex
	all     map[string]string // replaced, and never changed
	changed bool
}

func (d *detailSet) set(changes map[string]string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := map[string]string{}
	maps.Copy(all, d.all)
	maps.Copy(all, changes)
	if err := CheckDetails(all); err != nil {
		return err
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	d.all, d.changed = all, d.changed || !maps.Equal(all, d.all)
	return nil
}

// take returns the details, and whether they have changed since it was last called.
func (d *detailSet) take() (text []byte, changed bool) {
	d.mu.Lock()
	all, changed := d.all, d.changed
	d.changed = false
	d.mu.Unlock()
	return encodeDetails(all), changed
}
