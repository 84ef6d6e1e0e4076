package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/simnet"
)

// A simFlag reads a value of the simulator's with parse, and shows the text that it
// was given, so that a default is written as a user would write it.
type simFlag[T any] struct {
	value *T
	kind  string
	text  string
	parse func(string) (T, error)
}

// newSimFlag sets value to the default, unless that is empty.
func newSimFlag[T any](value *T, kind, byDefault string, parse func(string) (T, error)) *simFlag[T] {
	if byDefault != "" {
		*value, _ = parse(byDefault)
	}
	return &simFlag[T]{value, kind, byDefault, parse}
}

func (f *simFlag[T]) Type() string   { return f.kind }
func (f *simFlag[T]) String() string { return f.text }

func (f *simFlag[T]) Set(text string) (err error) {
	f.text = text
	*f.value, err = f.parse(text)
	return err
}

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

func parseSomeTime(text string) (time.Duration, error) {
	var d durationFlag
	err := d.Set(text)
	return time.Duration(d), err
}

func parseSomeRate(text string) (int64, error) {
	rate, err := units.ParseRate(text)
	if err == nil && rate == 0 {
		return 0, errors.New("it cannot be zero: write a rate such as 2300, 5k or 1Mbit")
	}
	return rate, err
}

func parseName(text string) (string, error) {
	var name textFlag
	err := name.Set(text)
	return string(name), err
}
