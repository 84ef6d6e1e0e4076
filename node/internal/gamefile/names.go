package gamefile

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Patterns say which files are games. One with a slash is matched against the path
// inside the folder, and any other against the name. Case does not count.
type Patterns []string

// ParsePatterns checks globs in the syntax of [path.Match].
func ParsePatterns(globs []string) (Patterns, error) {
	var patterns Patterns
	for _, glob := range globs {
		pattern := strings.TrimPrefix(strings.ToLower(filepath.ToSlash(glob)), "./")
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || path.IsAbs(pattern) {
			return nil, fmt.Errorf("%q is no pattern for the files to include: give one such as *.slp, or demos/*.mvd for a subfolder", glob)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// Match reports whether a path inside the folder is included, under its own name or
// under the one that it has without a temporary ending.
func (p Patterns) Match(inside string) bool {
	inside = strings.ToLower(filepath.ToSlash(inside))
	return slices.ContainsFunc(p, func(pattern string) bool {
		name := inside
		if !strings.Contains(pattern, "/") {
			name = path.Base(inside)
		}
		own, _ := path.Match(pattern, name) // ParsePatterns has checked it
		final, _ := path.Match(pattern, temporary.ReplaceAllString(name, ""))
		return own || final
	})
}

// temporary is how games and tools alike name a file that they will rename.
var temporary = regexp.MustCompile(`(?i)\.(te?mp|new)$`)
