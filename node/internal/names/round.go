package names

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"
)

// maxStem and maxExtension are in bytes, and leave room for the round's number.
const (
	maxStem      = 160
	maxExtension = 24
)

// active matches the kinds of file that a desktop runs at a double click, or acts on
// as soon as it shows their folder. No player gets to put one on a spectator's disk.
var active = regexp.MustCompile(`(?i)^\.(app|appimage|application|appref-ms|bat|chm|cmd|com|command|cpl|desktop|dll|exe|hta|inf|jar|jse?|` +
	`library-ms|lnk|ms[cip]|pif|ps1|pyw?|reg|sc[frt]|search-ms|searchconnector-ms|sh|terminal|theme|url|vb[es]|website|ws[fh])$`)

// Round returns a path with slashes for a round whose game called its file name,
// which may be anything. Different rounds give different paths.
func Round(seat string, number int, name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.M, unicode.N) || strings.ContainsRune(" -_.,+()[]#@", r) {
			return r
		}
		return '_'
	}, name[strings.LastIndexAny(name, `/\`)+1:])
	name = strings.Trim(name, ". ")
	extension := path.Ext(name)
	if len(extension) > maxExtension {
		extension = ""
	}
	stem := strings.TrimSuffix(name, extension)
	name = strings.TrimRight(strings.ToValidUTF8(stem[:min(len(stem), maxStem)], "")+extension, ". ")
	if active.MatchString(path.Ext(name)) {
		name += ".bin"
	}
	if name != "" {
		name = "-" + name
	}
	if seat == "" {
		return fmt.Sprintf("round-%03d%s", number, name)
	}
	return fmt.Sprintf("%s/%03d%s", File(seat), number, name)
}
