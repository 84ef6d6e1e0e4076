package names

import (
	"fmt"
	"strings"
)

// Some lists the first few of many things.
func Some(things []string, between string) string {
	const shown = 3
	if len(things) > shown {
		return fmt.Sprintf("%s%sand %d more", strings.Join(things[:shown], between), between, len(things)-shown)
	}
	return strings.Join(things, between)
}
