package record

import (
	"errors"
	"maps"
	"strings"

	"github.com/delaycast/delaycast/blocks"
)

// addDetail returns the details so far, with one more.
func (c *command) addDetail(text string) (map[string]string, error) {
	key, value, _ := strings.Cut(text, "=")
	if key, value = strings.TrimSpace(key), strings.TrimSpace(value); value == "" {
		return nil, errors.New("write it as KEY=VALUE, such as map=Dune")
	}
	if _, twice := c.game.Files.Details[key]; twice {
		return nil, errors.New("that key has a value already: give each once")
	}
	details := map[string]string{key: value}
	maps.Copy(details, c.game.Files.Details)
	return details, blocks.CheckDetails(details)
}
