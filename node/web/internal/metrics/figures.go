package metrics

import (
	"strconv"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web/internal/live"
)

func (s sheet) node(status node.Status) {
	t := status.Traffic
	s.with("role", status.Role).gauge("info", "Always 1.", 1)
	s.gauge("neighbours", "Peers with which the node exchanges blocks.", float64(t.Neighbours))
	s.counter("log_fetches", "Times that a match log was fetched.", t.LogFetches)
	s.counter("snapshots_fetched", "Snapshots of a match log that the node fetched.", t.SnapshotsFetched)
	s.counter("snapshots_served", "Snapshots of a match log that others fetched from it.", t.SnapshotsServed)
	s.counter("duplicate_keys", "Keys that were known already.", t.DuplicateKeys)
	for reason, count := range map[string]uint64{
		"forged_block": t.ForgedBlocks, "forged_key": t.ForgedKeys, "replayed_block": t.ReplayedBlocks,
		"oversized": t.Oversized, "malformed": t.Malformed, "flood": t.Floods, "refused": t.Refused,
	} {
		s.with("reason", reason).counter("dropped_messages", "Peers' messages that were dropped.", count)
	}
	if seesPresent(status.Role) {
		s.counter("received_blocks", "Blocks received from neighbours.", t.BlocksReceived)
		s.counter("received_bytes", "Bytes of blocks received from neighbours.", t.BytesReceived)
		s.counter("sent_blocks", "Blocks sent to neighbours.", t.BlocksSent)
		s.counter("sent_bytes", "Bytes of blocks sent to neighbours.", t.BytesSent)
	}
}

func (s sheet) match(m node.MatchStatus) {
	s.gauge("match_delay_seconds", "How far spectators are behind the players.", m.DelaySeconds)
	s.gauge("match_audience", "An estimate of how many are watching.", float64(m.Audience))
	s.whether("match_closed", "1 if no new round will start.", m.Closed)
	s.whether("match_problem", "1 if the host cannot be reached or, on the host, cannot save.", m.Problem != "")
	if c := m.Chat; c != nil {
		for outcome, count := range map[string]uint64{"heard": c.Heard, "refused": c.Refused, "missed": c.Missed} {
			s.with("outcome", outcome).counter("chat_messages", "Messages of the chat.", count)
		}
	}
	rounds := map[node.RoundState]float64{node.Countdown: 0, node.OnAir: 0, node.Whole: 0, node.Incomplete: 0}
	for _, r := range m.Rounds {
		rounds[r.State]++
		// Finished rounds are only counted, or the series would grow all day.
		if live.UnderWay(r) {
			s.with("round", strconv.Itoa(r.Number)).round(r)
		}
	}
	for state, count := range rounds {
		s.with("state", string(state)).gauge("match_rounds", "Rounds in each state.", count)
	}
	for _, p := range m.Viewers {
		s.with("round", strconv.Itoa(p.Round)).with("seat", p.Seat).viewer(p)
	}
}

func (s sheet) round(r node.Round) {
	if len(r.Plays) == 0 {
		s.with("seat", r.Seat).play(r.Recording)
	}
	for _, p := range r.Plays {
		seat := s.with("seat", p.Seat)
		seat.play(p.Recording)
		seat.whether("play_followed", "1 if spectators get this seat's copy of the game.", p.Followed)
		seat.whether("play_diverged", "1 if this seat's copy parts from the round's.", p.Diverged != "")
	}
}

func (s sheet) play(r *node.Recording) {
	if r == nil {
		return
	}
	s.gauge("play_sealed_blocks", "The highest block known to exist.", float64(r.Sealed))
	s.gauge("play_spread_blocks", "The highest block that spectators may hold.", float64(r.Spread))
	s.gauge("play_released_blocks", "The highest block that spectators can read.", float64(r.Released))
	s.whether("play_connected", "1 if the player and the host are in touch.", r.Connected)
	s.whether("play_confirmed", "1 if the host has the whole play on its disk.", r.Confirmed)
	s.measured("play_repair_seconds", "The time left before a gap reaches spectators; absent while there is none.", r.RepairSeconds)
}

func (s sheet) viewer(p node.Progress) {
	s.with("phase", string(p.Phase)).gauge("viewer_phase", "1 for what the viewer is doing.", 1)
	switch p.Phase {
	case node.Waiting:
	case node.Counting:
		s.gauge("viewer_airs_in_seconds", "What is left of the countdown.", p.AirsInSeconds)
	default:
		s.gauge("viewer_position_seconds", "The play time of the last record put out.", p.PositionSeconds)
		s.gauge("viewer_released_seconds", "The play time of the newest key.", p.ReleasedSeconds)
		s.counter("viewer_output_bytes", "Bytes put out.", p.Bytes)
	}
}

func (s sheet) diagnostics(d node.Diagnostics) {
	if n := len(d.Samples); n > 0 {
		s.counter("match_received_bytes", "Bytes of blocks received from the players.", d.Samples[n-1].BytesReceived)
		s.counter("match_sent_bytes", "Bytes of blocks sent to spectators, relays and casters.", d.Samples[n-1].BytesSent)
		s.gauge("match_missing_uplink_bytes_per_second", "What the host and its relays send because the audience lacks the uplink.", float64(d.Samples[n-1].MissingUplink))
	}
	for _, seat := range d.Seats {
		if n := len(seat.Samples); n > 0 {
			s.with("seat", seat.Seat).seat(seat.Samples[n-1])
		}
	}
}

func (s sheet) seat(sample node.SeatSample) {
	if sample.Gaps != nil {
		s.gauge("seat_missing_blocks", "Blocks that the host knows of and lacks.", float64(*sample.Gaps))
	}
	s.measured("seat_round_trip_seconds", "The round trip between the host and the player.", sample.RoundTripSeconds)
	s.measured("seat_clock_offset_seconds", "The player's wall clock minus the host's.", sample.ClockOffsetSeconds)
	s.counter("seat_resends_asked", "Blocks that the host asked for.", sample.ResendsAsked)
	s.counter("seat_resends_answered", "Blocks that came when asked for.", sample.ResendsAnswered)
	s.counter("seat_resends_failed", "Blocks that were asked for in vain.", sample.ResendsFailed)
	s.counter("seat_duplicate_blocks", "Blocks that came when the host had them already.", sample.Duplicates)
}
