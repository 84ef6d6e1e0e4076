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
	// Seconds of play were measured.
	Seconds int `json:"seconds"`
	// Payload is the game's own bytes a second, each second compressed by itself.
	Payload int `json:"payload"`

	Delaycast *Cost `json:"delaycast,omitempty"`
	// GossipSub is stock GossipSub carrying the same blocks and keys.
	GossipSub *Cost `json:"gossipsub,omitempty"`
	// Central is a host that holds the same blocks for the delay, and then sends
	// them to every spectator itself.
	Central *Cost `json:"central,omitempty"`
}

// A Cost is one system's figures. Rates are in bytes a second on the wire, with IP
// headers, averaged over the measured play.
type Cost struct {
	// Download and Upload are the mean over spectators.
	Download    int `json:"download"`
	DownloadP99 int `json:"download_p99"`
	Upload      int `json:"upload"`
	UploadMax   int `json:"upload_max"`
	// PlayerUpload is that of the player who sent most.
	PlayerUpload int `json:"player_upload"`
	HostUpload   int `json:"host_upload"`
	HostDownload int `json:"host_download"`
	// A key's lateness is from a delay after its block was sealed until it reached
	// a spectator.
	KeyLateP50Ms int `json:"key_late_p50_ms"`
	KeyLateP99Ms int `json:"key_late_p99_ms"`
	// A spectator's stall is its longest pause beyond the game's own.
	StallP99Ms int `json:"stall_p99_ms"`
	StallMaxMs int `json:"stall_max_ms"`
	// Whole is how many spectators got every byte.
	Whole int `json:"whole"`
}

func round(v float64) int { return int(math.Round(v)) }

func costOf(f trial.Figures) *Cost {
	return &Cost{
		Download: round(trial.Mean(f.Download)), DownloadP99: round(trial.Percentile(f.Download, 99)),
		Upload: round(trial.Mean(f.Upload)), UploadMax: round(slices.Max(f.Upload)),
		PlayerUpload: round(slices.Max(f.PlayerUpload)), HostUpload: round(f.HostUpload), HostDownload: round(f.HostDownload),
		KeyLateP50Ms: round(trial.Percentile(f.KeyLate, 50)), KeyLateP99Ms: round(trial.Percentile(f.KeyLate, 99)),
		StallP99Ms: round(trial.Percentile(f.Stall, 99)), StallMaxMs: round(slices.Max(f.Stall)),
		Whole: f.Whole,
	}
}
