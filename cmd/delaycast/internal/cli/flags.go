package cli

import (
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/delaycast/delaycast/node/units"
)

// A value shows the text that it was given, so that a default is written as a user would write it.
type value[T any] struct {
	to         *T
	kind, text string
	parse      func(string) (T, error)
}

// Value returns a flag that parse reads into to. The help calls its value kind. It sets the
// default, unless that is empty.
func Value[T any](to *T, kind, byDefault string, parse func(string) (T, error)) pflag.Value {
	if byDefault != "" {
		*to, _ = parse(byDefault)
	}
	return &value[T]{to, kind, byDefault, parse}
}

func (v *value[T]) Type() string   { return v.kind }
func (v *value[T]) String() string { return v.text }

func (v *value[T]) Set(text string) (err error) {
	v.text = text
	*v.to, err = v.parse(text)
	return err
}

// Text is a flag that [ParseText] reads.
func Text(to *string) pflag.Value { return Value(to, "string", "", ParseText) }

// Duration is a flag that [ParseDuration] reads.
func Duration(to *time.Duration) pflag.Value { return Value(to, "DURATION", "", ParseDuration) }

// Rate is a flag in bytes a second.
func Rate(to *int64) pflag.Value { return Value(to, "RATE", "", units.ParseRate) }

// Addr is a flag that [ParseAddr] reads.
func Addr(to *string) pflag.Value { return Value(to, "ADDR", "", ParseAddr) }

// ParseText refuses the empty string, which is what an unset shell variable gives.
func ParseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("it cannot be empty: give a value, or leave the flag out")
	}
	return text, nil
}

// ParseDuration refuses zero, which the library would read as "the default".
func ParseDuration(text string) (time.Duration, error) {
	d, err := units.ParseDuration(text)
	if err == nil && d == 0 {
		return 0, errors.New("it cannot be zero: give a longer time, or leave the flag out")
	}
	return d, err
}

// ParseAddr reads a game's address, which unlike a node's is no multiaddr.
func ParseAddr(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.Contains(text, "/") {
		return "", errors.New("write it as HOST:PORT, such as 127.0.0.1:8452")
	}
	return text, nil
}

// ParseRound reads a round's number.
func ParseRound(text string) (int, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return 0, errors.New("rounds are numbered from 1: see them with --list")
	}
	return int(n), nil
}
