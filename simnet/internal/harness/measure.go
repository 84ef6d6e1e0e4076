package harness

import (
	"flag"
	"testing"
)

var measure = flag.Bool("measure", false, "run the measurements, which take minutes")

// A Measurement is a benchmark that has to be a test, because virtual time exists
// only in tests. It reports figures as ratios to a baseline from the same run.
func Measurement(t *testing.T) {
	if !*measure {
		t.Skip("a measurement: run it with -measure")
	}
}
