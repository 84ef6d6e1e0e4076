package springmsg

import (
	"fmt"
	"math"
	"regexp"
	"strings"
)

const maxDepth = 32

// private tells the keys of a start script that lead to the server or into it.
func private(key string) bool {
	key = strings.ToLower(key)
	switch key {
	case "hostip", "hostport", "sourceport", "myplayername":
		return true
	}
	return strings.HasPrefix(key, "autohost") || strings.Contains(key, "passw")
}

// rewrite copies a start script without its comments and its private keys. At the end of
// each section it puts what add returns for the section's path, such as "game/player0".
// The order is kept, since Lua code can see it.
func rewrite(script string, add func(path string) string) (string, error) {
	var out strings.Builder
	var path []string
	for rest := script; ; {
		if rest = skipBlanks(rest); rest == "" {
			if len(path) > 0 {
				return "", fmt.Errorf("the start script ends at its byte %d, inside a section", len(script))
			}
			return out.String(), nil
		}
		at, ok := len(script)-len(rest), false
		switch rest[0] {
		case '[':
			var name string
			name, rest, _ = strings.Cut(rest[1:], "]")
			rest, ok = strings.CutPrefix(skipBlanks(rest), "{")
			ok = ok && len(path) < maxDepth && len(name) <= MaxText
			path = append(path, strings.ToLower(name))
			out.WriteString("[" + name + "]\n{\n")
		case '}':
			if ok = len(path) > 0; ok {
				out.WriteString(add(strings.Join(path, "/")) + "}\n")
				path, rest = path[:len(path)-1], rest[1:]
			}
		default:
			var pair string
			pair, rest, ok = strings.Cut(rest, ";")
			key, _, has := strings.Cut(pair, "=")
			// A brace in a key means that the engine would see other pairs than we do.
			ok = ok && has && !strings.ContainsAny(key, "{}")
			if !private(strings.TrimSpace(key)) {
				out.WriteString(pair + ";\n")
			}
		}
		if !ok {
			return "", fmt.Errorf("the start script makes no sense at its byte %d", at)
		}
	}
}

func skipBlanks(s string) string {
	for {
		switch s = strings.TrimLeft(s, " \t\r\n\x00"); {
		case strings.HasPrefix(s, "//"):
			_, s, _ = strings.Cut(s, "\n")
		case strings.HasPrefix(s, "/*"):
			_, s, _ = strings.Cut(s[2:], "*/")
		default:
			return s
		}
	}
}

func redact(script string) (string, error) {
	return rewrite(script, func(string) string { return "" })
}

// asDemo makes the engine treat the game as a demo. Otherwise the simulation would count
// the viewer's slot, and every slot below it, as a player.
func asDemo(script string) (string, error) {
	return rewrite(script, func(path string) string {
		switch {
		case path == "game":
			return "demofile=live.sdfz;\n"
		case strings.HasPrefix(path, "game/player") && strings.Count(path, "/") == 1:
			return "isfromdemo=1;\n"
		}
		return ""
	})
}

// side matches the section of a player or a team.
var side = regexp.MustCompile(`^game/(player|team)\d+$`)

// Sides counts the script's players, spectators included, and its teams.
func (s Setup) Sides() (players, teams int) {
	counts := map[string]int{}
	_, _ = rewrite(s.Script, func(path string) string { // a setup's script has been through it before
		if match := side.FindStringSubmatch(path); match != nil {
			counts[match[1]]++
		}
		return ""
	})
	return min(counts["player"], math.MaxUint8), min(counts["team"], math.MaxUint8)
}
