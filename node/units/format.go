package units

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Duration writes d to the millisecond, in a form that [ParseDuration] reads.
func Duration(d time.Duration) string { return Exact(d.Truncate(time.Millisecond)) }

// Exact writes all of d, without Go's trailing zeros: 3m, not 3m0s.
func Exact(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Seconds is [Duration] for a number of seconds.
func Seconds(s float64) string {
	return Duration(time.Duration(math.Round(s*1000)) * time.Millisecond)
}

// Size writes a number of bytes to about three figures.
func Size(n uint64) string {
	if n < 1000 {
		return Count(n, "byte")
	}
	size, prefixes := float64(n)/1000, "kMGTPE"
	for size >= 999.95 {
		size, prefixes = size/1000, prefixes[1:]
	}
	return fmt.Sprintf("%.1f %cB", size, prefixes[0])
}

// Bandwidth writes bytes a second in bits, as lines are sold.
func Bandwidth(bytesPerSecond int) string {
	kilobits := float64(bytesPerSecond) * 8 / 1000
	if kilobits < 999.5 {
		return fmt.Sprintf("%.0f kbit/s", kilobits)
	}
	return fmt.Sprintf("%.1f Mbit/s", kilobits/1000)
}

// Count writes "1 block" or "2 blocks".
func Count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
