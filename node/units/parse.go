package units

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"strings"
	"time"
)

const number = `(\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})`

var (
	bareNumber   = regexp.MustCompile(`^` + number + `$`)
	durationPart = regexp.MustCompile(`^` + number + `\s*([a-z]+)\s*`)
	rateForm     = regexp.MustCompile(`^` + number + `\s*([kKmMgG][iI]?)?((?i:bytes?|bits?|b))?((?i:/s|/sec|ps))?$`)
)

func durationUnit(word string) time.Duration {
	switch word {
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	}
	return 0
}

// ParseDuration reads "3m", "3 min", "1m30s", "1.5 minutes" or "500ms"; a bare
// number is seconds. Its errors do not repeat the text.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	switch {
	case strings.Contains(text, ":"):
		return 0, errors.New("a colon is ambiguous: write 3m for minutes or 3h for hours")
	case strings.HasPrefix(text, "-"):
		return 0, errors.New("a duration cannot be negative: write one such as 90s or 3m")
	case bareNumber.MatchString(text):
		text += "s"
	}
	sum := new(big.Rat)
	// Units must shrink, so that a slip such as "1m30m" is not added up.
	for last := time.Duration(math.MaxInt64); ; {
		part := durationPart.FindStringSubmatch(text)
		if part == nil || durationUnit(part[2]) == 0 || durationUnit(part[2]) >= last {
			return 0, errors.New("not a duration: write one such as 180, 90s, 3m, 1m30s or 500ms")
		}
		last = durationUnit(part[2])
		sum.Add(sum, times(part[1], int64(last), 1))
		if text = text[len(part[0]):]; text == "" {
			break
		}
	}
	n, ok := whole(sum)
	if !ok {
		return 0, errors.New("far too long: write a duration such as 90s or 3m")
	}
	return time.Duration(n), nil
}

// ParseRate reads "500k", "2MB/s", "1MiB" or "8Mbit" as bytes a second; a bare
// number is bytes. Its errors do not repeat the text.
func ParseRate(text string) (int64, error) {
	form := rateForm.FindStringSubmatch(strings.TrimSpace(text))
	if form == nil {
		return 0, errors.New("not a rate: write one such as 500k, 2MB/s or 8Mbit")
	}
	prefix, unit, per := strings.ToLower(form[2]), form[3], strings.ToLower(form[4])
	divisor := int64(1)
	switch {
	case strings.HasPrefix(strings.ToLower(unit), "bit"), unit == "b" && per == "ps":
		divisor = 8
	case unit == "b" && prefix != "":
		return 0, errors.New("a small b may be bits or bytes: write 2MB/s for bytes or 2Mbit for bits")
	}
	scale := map[string]int64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}[prefix]
	exact := times(form[1], scale, divisor)
	n, ok := whole(exact)
	switch {
	case !ok:
		return 0, errors.New("far too fast: write 0 for no cap")
	case n == 0 && exact.Sign() != 0: // rounding must not turn a cap into none
		return 0, errors.New("less than a byte a second: write a rate such as 500k")
	}
	return n, nil
}

// times multiplies a match of number by a fraction, exactly.
func times(decimal string, numerator, denominator int64) *big.Rat {
	r, _ := new(big.Rat).SetString(decimal)
	return r.Mul(r, big.NewRat(numerator, denominator))
}

func whole(r *big.Rat) (int64, bool) {
	n := new(big.Int).Quo(r.Num(), r.Denom())
	return n.Int64(), n.IsInt64()
}
