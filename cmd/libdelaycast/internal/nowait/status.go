package nowait

import (
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/delaycast/delaycast/node"
)

// Status is what dc_status encodes.
type Status struct {
	State    string            `json:"state"`
	Error    string            `json:"error,omitempty"`
	Node     *node.Status      `json:"node,omitempty"`
	Log      []json.RawMessage `json:"log,omitempty"`
	Progress *node.Progress    `json:"progress,omitempty"`
}

// describe returns the status of an object that polls as state, on a node.
func describe[T interface{ Status() node.Status }](state error, n *opening[T], log *recentLog) Status {
	s := Status{State: "open", Log: log.lines()}
	if state == ErrAgain {
		s.State = "opening"
	} else if state != nil {
		s.State, s.Error = "failed", state.Error()
	}
	if running, err := n.poll(); err == nil {
		s.Node = new(running.Status())
	}
	return s
}

// A recentLog keeps a node's last messages, there being no callback to give them to.
type recentLog struct {
	mu   sync.Mutex
	kept []json.RawMessage
}

// logger writes lines in the shape of the command's.
func (l *recentLog) logger() *slog.Logger {
	return slog.New(slog.NewJSONHandler(l, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		switch a.Key {
		case slog.MessageKey:
			a.Key = "message"
		case slog.LevelKey:
			a.Value = slog.StringValue(strings.ToLower(a.Value.String()))
		}
		return a
	}}))
}

// Write takes one whole message, as slog gives it.
func (l *recentLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kept = append(l.kept[max(len(l.kept)+1-logLines, 0):], slices.Clone(p))
	return len(p), nil
}

func (l *recentLog) lines() []json.RawMessage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.kept)
}
