package nowait

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks"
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
		BehindMs  int32    `json:"behind_ms"`
	}
	err = decode(config, &c, `{"dir": "C:\\game"}`)
	return t, node.Config{
		Dir: c.Dir, Listen: c.Listen, Announce: c.Announce, MaxUpload: c.MaxUpload, MapPorts: c.MapPorts, LAN: c.LAN,
		Behind: time.Duration(c.BehindMs) * time.Millisecond, Logger: log.logger(),
	}, err
}

// parsePlay reads what a recorder is opened with.
func parsePlay(config string) (node.PlayConfig, error) {
	var c struct {
		GameID  string            `json:"game_id"`
		Name    string            `json:"name"`
		Details map[string]string `json:"details"`
	}
	err := decode(config, &c, `{"game_id": "lobby 7"}`)
	if err == nil && len(c.GameID) > maxGameID {
		err = Invalid("game_id has %d bytes: use at most %d", len(c.GameID), maxGameID)
	}
	return node.PlayConfig{GameID: []byte(c.GameID), Name: c.Name, Details: c.Details}, cmp.Or(err, checkDetails(c.Details))
}

func checkDetails(details map[string]string) error {
	if err := blocks.CheckDetails(details); err != nil {
		return Invalid("%v", err)
	}
	return nil
}

// decode refuses unknown keys: a mistyped one would otherwise pass for its default.
func decode(config string, into any, example string) error {
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(strings.TrimSpace(config), "{}")))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = errors.New(cmp.Or(wrong.Field, "it") + " cannot be a JSON " + wrong.Value)
	} else if err == nil {
		if _, rest := decoder.Token(); rest == io.EOF {
			return nil
		}
		err = errors.New("something follows its end")
	}
	return Invalid("the config is wrong (%s): give a JSON object such as %s, with the keys in delaycast.h",
		strings.TrimPrefix(err.Error(), "json: "), example)
}
