package nowait

import (
	"encoding/json"
	"testing"
)

func TestLogHasTheShapeOfTheCommands(t *testing.T) {
	var log recentLog
	log.logger().Warn("Out of touch.", "seat", "alice")
	var line map[string]any
	if err := json.Unmarshal(log.lines()[0], &line); err != nil ||
		line["message"] != "Out of touch." || line["level"] != "warn" || line["seat"] != "alice" || line["time"] == nil {
		t.Errorf("the line is %v: %v", line, err)
	}
}
