package main

import (
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/faf"
	"github.com/delaycast/delaycast/node/games/spring"
)

// bridgeFor returns nil for a match of opaque bytes.
func bridgeFor(game string) (games.Bridge, error) {
	switch game {
	case "", "raw":
		return nil, nil
	case "spring":
		return spring.Bridge{}, nil
	case "faf":
		return faf.Bridge{}, nil
	}
	return nil, usage("the match is of the game %q, which this version does not know: update delaycast", game)
}

// needsGame refuses a flag that only a bridge can carry out.
func needsGame(ticket node.Ticket, flag, instead string) error {
	return usage("match %s carries opaque bytes, so %s has no game to talk to: use %s, or have the host make a match with --game spring or --game faf",
		ticket.Match(), flag, instead)
}

type gameFlag string

func (*gameFlag) Type() string     { return "raw|spring|faf" }
func (f *gameFlag) String() string { return string(*f) }

func (f *gameFlag) Set(text string) error {
	switch text = strings.ToLower(text); text {
	case "recoil", "bar":
		*f = "spring"
	case "raw", "spring", "faf":
		*f = gameFlag(text)
	default:
		return errors.New("choose spring (also called recoil or bar), faf, or raw for any other game")
	}
	return nil
}

// An addrFlag is a game's address, which unlike a node's is no multiaddr.
type addrFlag string

func (*addrFlag) Type() string     { return "ADDR" }
func (f *addrFlag) String() string { return string(*f) }

func (f *addrFlag) Set(text string) error {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.Contains(text, "/") {
		return errors.New("write it as HOST:PORT, such as 127.0.0.1:8452")
	}
	*f = addrFlag(text)
	return nil
}

type speedFlag float64

func (*speedFlag) Type() string     { return "N" }
func (f *speedFlag) String() string { return strconv.FormatFloat(float64(*f), 'g', -1, 64) }

func (f *speedFlag) Set(text string) error {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "x"), 64)
	if err != nil || !(n >= 0.01 && n <= 1e6) {
		return errors.New("give a number from 0.01 to 1000000, such as 2 for twice the game's pace")
	}
	*f = speedFlag(n)
	return nil
}
