package nowait

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/testhost"
	"github.com/delaycast/delaycast/node"
)

func TestConfig(t *testing.T) {
	ticket := testhost.Start(t, node.Settings{}).WatchTicket
	_, got, err := parse(ticket, `{"dir": "d", "listen": ["l"], "announce": ["a"], "max_upload": 5, "map_ports": true, "lan": true}`, &recentLog{})
	want := node.Config{Dir: "d", Listen: []string{"l"}, Announce: []string{"a"}, MaxUpload: 5, MapPorts: true, LAN: true, Logger: got.Logger}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	play, err := parsePlay(`{"game_id": "g", "name": "n"}`)
	if err != nil || string(play.GameID) != "g" || play.Name != "n" {
		t.Errorf("got %+v, %v", play, err)
	}
	for config, words := range map[string]string{
		`{"Folder": "d"}`:    `unknown field "Folder"`,
		`{"listen": "l"}`:    "listen cannot be a JSON string",
		`[]`:                 "it cannot be a JSON array",
		`{} {}`:              "something follows",
		`{"dir": "C:\game"}`: "escape",
	} {
		if _, _, err := parse(ticket, config, &recentLog{}); !errors.Is(err, node.ErrInvalid) || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v", config, err)
		}
	}
}

func TestLogKeepsItsLastLines(t *testing.T) {
	var log recentLog
	for i := range 100 {
		log.logger().Warn("Trouble.", "n", i)
	}
	if lines := log.lines(); len(lines) != logLines || !strings.Contains(string(lines[logLines-1]), `"n":99`) {
		t.Errorf("got %s", lines)
	}
}
