package units

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"
)

var durations = []struct {
	text    string
	want    time.Duration
	refusal string
}{
	{"3m", 3 * time.Minute, ""},
	{"180", 3 * time.Minute, ""},
	{"180s", 3 * time.Minute, ""},
	{" 3 Min ", 3 * time.Minute, ""},
	{"1m30s", 90 * time.Second, ""},
	{"1 minute 30 seconds", 90 * time.Second, ""},
	{"1.5 minutes", 90 * time.Second, ""},
	{"500ms", 500 * time.Millisecond, ""},
	{".1", 100 * time.Millisecond, ""},
	{"4.35", 4350 * time.Millisecond, ""},
	{"6h", 6 * time.Hour, ""},
	{"0", 0, ""},
	{"3:00", 0, "ambiguous"},
	{"-3m", 0, "negative"},
	{"9999999999h", 0, "too long"},
	{"", 0, "not a duration"},
	{"m", 0, "not a duration"},
	{"1m30", 0, "not a duration"},
	{"1m30m", 0, "not a duration"},
	{"1,5m", 0, "not a duration"},
	{"1e3", 0, "not a duration"},
	{"3 months", 0, "not a duration"},
}

var rates = []struct {
	text    string
	want    int64
	refusal string
}{
	{"0", 0, ""},
	{"4000", 4000, ""},
	{"500k", 500_000, ""},
	{"2MB/s", 2_000_000, ""},
	{"1.5 MiB/s", 3 << 19, ""},
	{"8Mbit", 1_000_000, ""},
	{"8 mbit/s", 1_000_000, ""},
	{"8Mbps", 1_000_000, ""},
	{"8MBps", 8_000_000, ""},
	{"1G", 1_000_000_000, ""},
	{"2mb", 0, "bits or bytes"},
	{"1bit", 0, "less than a byte"},
	{"99999999999G", 0, "too fast"},
	{"", 0, "not a rate"},
	{"-1", 0, "not a rate"},
	{"2MB/h", 0, "not a rate"},
	{"fast", 0, "not a rate"},
}

func check[T comparable](t *testing.T, parse func(string) (T, error), text string, want T, refusal string) {
	t.Helper()
	got, err := parse(text)
	if got != want || (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		t.Errorf("%q: got %v, %v; want %v, %q", text, got, err, want, refusal)
	}
}

func TestParseDuration(t *testing.T) {
	for _, c := range durations {
		check(t, ParseDuration, c.text, c.want, c.refusal)
	}
}

func TestParseRate(t *testing.T) {
	for _, c := range rates {
		check(t, ParseRate, c.text, c.want, c.refusal)
	}
}

func TestFormat(t *testing.T) {
	for _, c := range [][2]string{
		{Seconds(180), "3m"}, {Seconds(90), "1m30s"}, {Seconds(3600), "1h"}, {Seconds(4200), "1h10m"},
		{Seconds(0.1), "100ms"}, {Seconds(0), "0s"},
		{Size(1), "1 byte"}, {Size(999), "999 bytes"}, {Size(1500), "1.5 kB"}, {Size(999_999), "1.0 MB"},
		{Size(math.MaxUint64), "18.4 EB"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, c := range durations {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if err != nil {
			return
		}
		if std, err := time.ParseDuration(text); d < 0 || err == nil && (std-d).Abs() > time.Microsecond {
			t.Fatalf("%q is %v, and %v to the standard library", text, d, std)
		}
		check(t, ParseDuration, Duration(d), d.Truncate(time.Millisecond), "")
	})
}

func FuzzParseRate(f *testing.F) {
	for _, c := range rates {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := ParseRate(text)
		if err != nil {
			return
		}
		if n < 0 || n == 0 && strings.ContainsAny(text, "123456789") {
			t.Fatalf("%q is %d", text, n)
		}
		check(t, ParseRate, strconv.FormatInt(n, 10), n, "")
	})
}
