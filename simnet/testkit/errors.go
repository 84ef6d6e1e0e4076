package testkit

import (
	"errors"
	"strings"
	"testing"
)

// Check stops the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError checks that err is one line with the given words, and of kind if that
// is not nil.
func WantError(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got %v; want one line of the kind %v, with %q", err, kind, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}
