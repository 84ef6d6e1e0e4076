package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// These are the scripts' commands for matches and pages.

// "capture NAME PATTERN" puts the pattern's group, from standard output, in a variable.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], found[1])
}

// "fetch STATUS URL [SECRET-FILE]" wants that status, and prints the answer.
func fetch(ts *testscript.TestScript, _ bool, args []string) {
	request, err := http.NewRequest(http.MethodGet, args[1], nil)
	ts.Check(err)
	if len(args) > 2 {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(ts.ReadFile(args[2])))
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	ts.Check(err)
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(ts.Stdout(), response.Body)
	if ts.Check(err); strconv.Itoa(response.StatusCode) != args[0] {
		ts.Fatalf("got %s", response.Status)
	}
}

// Tickets and the pages' secrets are long runs of base 32, and a key in hexadecimal is
// longer than anything that a log abbreviates.
var secretLike = regexp.MustCompile(`[a-z2-7]{40}|[A-Z2-7]{26}|[0-9a-f]{64}|#secret`)

// "discreet FILE..." wants nothing that looks like a secret, but in a host's result.
func discreet(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		for line := range strings.Lines(ts.ReadFile(name)) {
			result := name == "stdout" && strings.HasPrefix(line, `{"event":"match",`)
			if secretLike.MatchString(line) && !result {
				ts.Fatalf("a secret in %s: %s", name, line)
			}
		}
	}
}

// "manual FILE" copies a file that comes with the manual.
func manual(ts *testscript.TestScript, _ bool, args []string) {
	code, err := os.ReadFile(filepath.Join("..", "..", "docs", args[0]))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), code, 0o600))
}
