package main

import (
	"errors"
	"strconv"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

// The library reads a zero setting as "the default", so the flags that fill one in
// refuse an explicit zero, and show no default of their own.

type durationFlag time.Duration

func (*durationFlag) Type() string { return "DURATION" }

func (f *durationFlag) String() string {
	if *f == 0 {
		return ""
	}
	return units.Duration(time.Duration(*f))
}

func (f *durationFlag) Set(text string) error {
	d, err := units.ParseDuration(text)
	if err == nil && d == 0 {
		return errors.New("it cannot be zero: give a longer time, or leave the flag out")
	}
	*f = durationFlag(d)
	return err
}

type roundFlag int

func (*roundFlag) Type() string     { return "N" }
func (f *roundFlag) String() string { return strconv.Itoa(int(*f)) }

func (f *roundFlag) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return errors.New("rounds are numbered from 1: see them with --list")
	}
	*f = roundFlag(n)
	return nil
}

// A textFlag refuses the empty string, which is what an unset shell variable gives.
type textFlag string

func (*textFlag) Type() string     { return "string" }
func (f *textFlag) String() string { return string(*f) }

func (f *textFlag) Set(text string) error {
	if text == "" {
		return errors.New("it cannot be empty: give a value, or leave the flag out")
	}
	*f = textFlag(text)
	return nil
}

type rateFlag int64

func (*rateFlag) Type() string     { return "RATE" }
func (f *rateFlag) String() string { return strconv.FormatInt(int64(*f), 10) }

func (f *rateFlag) Set(text string) error {
	n, err := units.ParseRate(text)
	*f = rateFlag(n)
	return err
}

// A namesFlag keeps its list as it was typed, since only the host knows whether that
// names seats which exist. pflag's own lists read quotes as CSV does, and a name may hold one.
type namesFlag string

func (*namesFlag) Type() string     { return "NAMES" }
func (f *namesFlag) String() string { return string(*f) }

func (f *namesFlag) Set(text string) error {
	if len(node.ReadNames(text)) == 0 {
		return errors.New("it holds no name: write them as alice,bob")
	}
	if *f != "" {
		*f += ","
	}
	*f += namesFlag(text)
	return nil
}
