package console

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
)

// Logger returns a logger whose records become messages, from Info up.
func (c *Console) Logger() *slog.Logger { return slog.New(c.LogHandler(slog.LevelInfo)) }

// LogHandler does so from another level up.
func (c *Console) LogHandler(least slog.Level) slog.Handler { return handler{console: c, least: least} }

type handler struct {
	console *Console
	least   slog.Level
	attrs   []slog.Attr
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.least }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.console, h.least, slices.Concat(h.attrs, attrs)}
}

// WithGroup flattens: a sentence has no room for nested names.
func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) Handle(_ context.Context, record slog.Record) error {
	fields := map[string]any{}
	var details []string
	add := func(attr slog.Attr) bool {
		value := attr.Value.Resolve().Any()
		switch v := value.(type) {
		case time.Duration:
			value = v.Round(time.Millisecond).String()
		case time.Time:
			value = v.Format(time.RFC3339)
		case error, fmt.Stringer:
			value = fmt.Sprint(v)
		}
		fields[attr.Key] = value
		details = append(details, fmt.Sprintf("%s: %v", attr.Key, value))
		return true
	}
	for _, attr := range h.attrs {
		add(attr)
	}
	record.Attrs(add)
	fields["time"], fields["level"], fields["message"] = record.Time, strings.ToLower(record.Level.String()), record.Message

	line := record.Message
	if len(details) > 0 {
		line = fmt.Sprintf("%s (%s)", strings.TrimSuffix(line, "."), strings.Join(details, "; "))
	}
	if record.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	c := h.console
	c.mu.Lock()
	defer c.mu.Unlock()
	c.write(c.messages, nil, fields, record.Time.Format(time.TimeOnly)+" "+line)
	return nil
}
