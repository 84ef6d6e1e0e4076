package gamefile

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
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

// kindOf returns a name's extension, without a temporary one, or "" if it has none.
func kindOf(name string) string {
	return strings.ToLower(extension.FindString(temporary.ReplaceAllString(name, "")))
}

// stemOf returns a path without its extension.
func stemOf(name string) string {
	return extension.ReplaceAllString(temporary.ReplaceAllString(name, ""), "")
}

// downloadOf returns the name that a browser or a sync tool will give a file when it has
// fetched it, or "" if it is no such file.
func downloadOf(name string) string {
	if parts := download.FindStringSubmatch(name); parts != nil {
		return parts[1] + parts[2]
	}
	return ""
}

// download leaves out .part and .tmp, which games use too.
var download = regexp.MustCompile(`(?i)^(?:[.~]syncthing[.~](.+)\.tmp|(.+)\.(?:crdownload|opdownload|filepart|!sync|!qb|!ut|bts|ffs_tmp))$`)

var extension = regexp.MustCompile(`\.[A-Za-z][A-Za-z0-9_]{0,11}$`)

// junk matches the names of what desktops, browsers, editors, sync tools and servers leave
// in a folder, and of the kinds of file that no game is saved as.
var junk = regexp.MustCompile(`(?i)^~|~$|^(eh)?thumbs\.db$|^icon\r$|\.sync-conflict-|conflicted copy|:zone\.identifier$|\.log\.\d+$|` +
	`\.(part|partial|filepart|crdownload|download|opdownload|!sync|!qb|!ut|bts|ffs_tmp|ffs_db|ffs_lock|icloud|aria2|` +
	`bak|old|orig|swp|lock|lck|pid|log|dmp|ini|cfg|conf|toml|lnk|url|desktop|exe|dll|bat|sh|md5|sha1|sha256|` +
	`png|jpe?g|gif|bmp|tga|webp|ico|mp[34]|mkv|mov|avi|webm|pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|md|nfo|ticket|key|pem)$`)

// junkFolder matches the folders in which systems keep deleted files, thumbnails and versions.
var junkFolder = regexp.MustCompile(`(?i)^(\$recycle\.bin|#recycle|#snapshot|@eadir|system volume information|lost\+found|__macosx)$`)

// document matches the kinds that are notes or statistics far more often than games.
var document = regexp.MustCompile(`^\.(txt|json|jsonl|xml|csv|tsv|html?|ya?ml|db|sqlite3?|meta|stats?|info|idx|index|cache)$`)

// replay matches the kinds that are games far more often than anything else.
var replay = regexp.MustCompile(`(rep|replay|rec|record|dem|demo|game)$|^\.(slp|mvd2?|qwd|dm_?\d+|sdfz?|pgn|sgf|kif|w3g|mg[xz]|osr|lmp|rofl|gbx)$`)

var (
	// dayInName leaves out numbers that only happen to read as a day: it has dashes, or a time after it.
	dayInName = regexp.MustCompile(`(?:^|\D)(?:((?:19|20)\d\d-\d\d-\d\d)|((?:19|20)\d{6})[T_ -]\d{4})`)
	// slippiStart is in the metadata with which a Slippi file ends.
	slippiStart = regexp.MustCompile(`U\x07startAtSU(?s:.)(\d{4}-\d\d-\d\d)`)
)

// lastDay returns the latest day that a pattern finds in a text, or zero.
func lastDay(pattern *regexp.Regexp, text string) (last time.Time) {
	for _, found := range pattern.FindAllStringSubmatch(text, -1) {
		day, err := time.Parse("20060102", strings.ReplaceAll(strings.Join(found[1:], ""), "-", ""))
		if err == nil && day.After(last) {
			last = day
		}
	}
	return last
}

// temporary is how games and tools alike name a file that they will rename.
var temporary = regexp.MustCompile(`(?i)\.(te?mp|new)$`)

// IsLitter reports whether a name is hidden, or of what desktops and tools leave in a folder.
func IsLitter(name string, isFolder bool) bool {
	return strings.HasPrefix(name, ".") || isFolder && junkFolder.MatchString(name) || !isFolder && junk.MatchString(name)
}
