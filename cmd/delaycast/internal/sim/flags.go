package sim

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/simnet"
)

func listOf[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) (list []T, _ error) {
		for item := range strings.SplitSeq(text, ",") {
			value, err := parse(strings.TrimSpace(item))
			if err != nil {
				return nil, err
			}
			list = append(list, value)
		}
		return list, nil
	}
}

func parseCount(text string) (int, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 || text[0] == '0' { // "1,000" is not a list of two
		return 0, errors.New("not a count: write a whole number from 1, such as 1000")
	}
	return int(n), nil
}

func parseAudience(text string) (int, error) {
	n, err := parseCount(text)
	if n > simnet.MaxSpectators {
		return 0, fmt.Errorf("too many to simulate: choose up to %d", simnet.MaxSpectators)
	}
	return n, err
}

func parseSeed(text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("not a seed: write a whole number, such as 7")
	}
	return n, nil
}

func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		share /= 100
	}
	if inRange := share >= 0 && share <= 1; err != nil || !inRange {
		return 0, errors.New("not a share: write one from 0% to 100%, such as 20% or 0.2")
	}
	return share, nil
}

func parseSomeRate(text string) (int64, error) {
	rate, err := units.ParseRate(text)
	if err == nil && rate == 0 {
		return 0, errors.New("it cannot be zero: write a rate such as 2300, 5k or 1Mbit")
	}
	return rate, err
}
