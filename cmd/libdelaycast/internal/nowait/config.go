package nowait

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/delaycast/delaycast/node"
)

// parse reads what a player or a spectator is opened with.
func parse(ticket, config string, log *recentLog) (node.Ticket, node.Config, error) {
	if ticket == "" {
		return node.Ticket{}, node.Config{}, Invalid("there is no ticket: give the text of the one from the match's host")
	}
	t, err := node.ParseTicket(ticket)
	if err != nil {
		return t, node.Config{}, err
	}
	var c struct {
		Dir       string   `json:"dir"`
		Listen    []string `json:"listen"`
		Announce  []string `json:"announce"`
		MaxUpload int64    `json:"max_upload"`
		MapPorts  bool     `json:"map_ports"`
		LAN       bool     `json:"lan"`
	}
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(strings.TrimSpace(config), "{}")))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&c); err == nil {
		if _, rest := decoder.Token(); rest != io.EOF {
			err = errors.New("something follows its end")
		}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = errors.New(cmp.Or(wrong.Field, "it") + " cannot be a JSON " + wrong.Value)
	}
	if err != nil {
		return t, node.Config{}, Invalid(`the config is wrong (%s): give a JSON object such as {"dir": "C:\\game"}, with the keys in delaycast.h`,
			strings.TrimPrefix(err.Error(), "json: "))
	}
	return t, node.Config{
		Dir: c.Dir, Listen: c.Listen, Announce: c.Announce, MaxUpload: c.MaxUpload, MapPorts: c.MapPorts, LAN: c.LAN,
		Logger: log.logger(),
	}, nil
}
