package faf

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/internal/names"
)

// A play's details carry what a .fafreplay file tells and the replay in it does not.
const (
	idDetail    = "faf_id"
	modDetail   = "faf_mod"
	beganDetail = "began"
)

// usualMod is what FAF's client too takes a bare replay for. It lists no file without one.
const usualMod = "faf"

func (m metadata) details() map[string]string {
	details := map[string]string{"map": m.Map, modDetail: m.Mod}
	if m.ID != 0 {
		details[idDetail] = strconv.FormatUint(m.ID, 10)
	}
	if m.Began > 0 {
		details[beganDetail] = time.Unix(int64(m.Began), 0).UTC().Format(time.RFC3339)
	}
	maps.DeleteFunc(details, func(_, value string) bool { return value == "" })
	for key, value := range details {
		details[key] = fmt.Sprintf("%.64s", names.Line(value))
	}
	return details
}

func metadataOf(details map[string]string) metadata {
	m := metadata{Mod: cmp.Or(details[modDetail], usualMod)}
	if id, err := strconv.ParseUint(details[idDetail], 10, 31); err == nil { // FAF's client takes no larger
		m.ID = id
	}
	if began, err := time.Parse(time.RFC3339, details[beganDetail]); err == nil {
		m.Began = float64(began.Unix())
	}
	return m
}

func detailsOf(round games.Round) map[string]string {
	switch round := round.(type) {
	case *node.Viewer:
		return round.Progress().Details
	case *node.Archive:
		return round.Details()
	}
	return nil
}
