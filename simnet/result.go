package simnet

import (
	"math"
	"slices"

	"github.com/delaycast/delaycast/simnet/internal/trial"
)

// A Result is what an event cost. A system that was not measured is nil.
type Result struct {
	Spectators int `json:"spectators"`
	// Stayed is how many spectators did not vanish. All figures are of those.
	Stayed int `json:"stayed"`
	Seats  int `json:"seats"`
	// Follow is how many of them each spectator followed. Its figures cover them all.
	Follow int `json:"follow"`
	// Relays is how many delaycast had.
	Relays int `json:"relays,omitempty"`
	// Seeds is how many runs each system had.
	Seeds int `json:"seeds"`
	// Seconds of play were measured.
	Seconds int `json:"seconds"`
	// Payload is one seat's own bytes a second, each second compressed by itself.
	Payload int `json:"payload"`

	Delaycast *Cost `json:"delaycast,omitempty"`
	// GossipSub is stock GossipSub carrying the same blocks and keys.
	GossipSub *Cost `json:"gossipsub,omitempty"`
	// Tuned is GossipSub set up to download least: it fetches blocks during the lead, and
	// pushes only keys.
	Tuned *Cost `json:"tuned,omitempty"`
	// TunedPush is GossipSub with one small mesh, on which keys ride with blocks.
	TunedPush *Cost `json:"tuned_push,omitempty"`
	// Central is a host that holds the same blocks for the delay, and then sends
	// them to every spectator itself.
	Central *Cost `json:"central,omitempty"`
}

// A Cost is one system's figures. Rates are in bytes a second on the wire, with IP
// headers, averaged over the measured play. With several seeds, each figure is the median of
// the runs': the lower one, if two are in the middle.
type Cost struct {
	// Download and Upload are the mean over spectators.
	Download    int `json:"download"`
	DownloadP99 int `json:"download_p99"`
	DownloadMax int `json:"download_max"`
	Upload      int `json:"upload"`
	UploadMax   int `json:"upload_max"`
	// Copies is Download over the limit for it, which is the payload of the seats followed.
	Copies float64 `json:"copies"`
	// PlayerUpload is that of the player who sent most.
	PlayerUpload int `json:"player_upload"`
	HostUpload   int `json:"host_upload"`
	HostDownload int `json:"host_download"`
	// RelayUpload is that of all relays together.
	RelayUpload    int `json:"relay_upload,omitempty"`
	RelayUploadMax int `json:"relay_upload_max,omitempty"`
	// A key's lateness is from a delay after its block was sealed until it reached
	// a spectator.
	KeyLateP50Ms int `json:"key_late_p50_ms"`
	KeyLateP99Ms int `json:"key_late_p99_ms"`
	KeyLateMaxMs int `json:"key_late_max_ms"`
	// The limit for it is the network's own latency: one way to a spectator, from the
	// nearer of the host and the player.
	NetworkP50Ms int `json:"network_p50_ms"`
	NetworkP99Ms int `json:"network_p99_ms"`
	// These are the lateness over that limit, at the same percentile of each.
	KeyLateP50Times float64 `json:"key_late_p50_times"`
	KeyLateP99Times float64 `json:"key_late_p99_times"`
	// A spectator's stall is its longest pause beyond the game's own.
	StallP50Ms int `json:"stall_p50_ms"`
	StallP99Ms int `json:"stall_p99_ms"`
	StallMaxMs int `json:"stall_max_ms"`
	// Stalled is how many spectators had one of over a second.
	Stalled int `json:"stalled"`
	// Failed is how many spectators' nodes gave up, and Failure why the first did.
	Failed  int    `json:"failed,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Whole is how many spectators got every byte.
	Whole int `json:"whole"`

	// With several seeds, Least and Most have each figure's range.
	Least *Cost `json:"least,omitempty"`
	Most  *Cost `json:"most,omitempty"`
}

func round(v float64) int { return int(math.Round(v)) }

// times returns a figure over its limit, to two places.
func times(figure, limit int) float64 {
	return math.Round(100*float64(figure)/float64(max(limit, 1))) / 100
}

func costOf(f trial.Figures, payload int) *Cost {
	c := &Cost{
		Download: round(trial.Mean(f.Download)), DownloadP99: round(trial.Percentile(f.Download, 99)),
		Upload: round(trial.Mean(f.Upload)), UploadMax: round(slices.Max(f.Upload)),
		PlayerUpload: round(slices.Max(f.PlayerUpload)), HostUpload: round(f.HostUpload), HostDownload: round(f.HostDownload),
		KeyLateP50Ms: round(trial.Percentile(f.KeyLate, 50)), KeyLateP99Ms: round(trial.Percentile(f.KeyLate, 99)),
		StallP99Ms: round(trial.Percentile(f.Stall, 99)), StallMaxMs: round(slices.Max(f.Stall)),
		DownloadMax: round(slices.Max(f.Download)), KeyLateMaxMs: round(slices.Max(f.KeyLate)), StallP50Ms: round(trial.Percentile(f.Stall, 50)),
		Failed: len(f.Failures), Whole: f.Whole,
		NetworkP50Ms: round(trial.Percentile(f.Direct, 50)), NetworkP99Ms: round(trial.Percentile(f.Direct, 99)),
	}
	c.Copies = times(c.Download, payload)
	c.KeyLateP50Times, c.KeyLateP99Times = times(c.KeyLateP50Ms, c.NetworkP50Ms), times(c.KeyLateP99Ms, c.NetworkP99Ms)
	if len(f.RelayUpload) > 0 {
		c.RelayUpload, c.RelayUploadMax = round(trial.Sum(f.RelayUpload)), round(slices.Max(f.RelayUpload))
	}
	for _, ms := range f.Stall {
		if ms > 1000 {
			c.Stalled++
		}
	}
	if c.Failed > 0 {
		c.Failure = f.Failures[0].Error()
	}
	return c
}
