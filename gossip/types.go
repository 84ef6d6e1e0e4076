package gossip

import (
	"github.com/delaycast/delaycast/gossip/internal/assets"
	"github.com/delaycast/delaycast/gossip/internal/feed"
	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/matchlog"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/topics"
)

type (
	// A Role is what a node does in a match.
	Role = session.Role
	// A Peer is a node whose key and addresses are known from a ticket or the log.
	Peer = session.Peer
	// A Line carries messages between two nodes of a match, on one lane.
	Line = line.Line
	// A Refusal is a peer's answer that it will not do what was asked.
	Refusal = line.Refusal
	// Stats counts what a node has moved and what it has dropped.
	Stats = ledger.Stats

	// A Fact is the host's word on one key of the match log.
	Fact = matchlog.Fact
	// An Entry is a step of the log, as the host stores it. A snapshot replaces all before it.
	Entry = matchlog.Entry
	// A Branch is a log that the host has signed, and has lost in a restore.
	Branch = matchlog.Branch

	// A Feed is one play in a swarm.
	Feed = feed.Feed
	// FeedConfig describes a play that a node serves or follows.
	FeedConfig = feed.Config
	// FeedState is what a feed has at one moment.
	FeedState = feed.State

	// An AssetStore holds a match's assets as pieces.
	AssetStore = assets.Store

	// A Topic carries live messages to every node of a match but its players.
	Topic = topics.Chat
	// A Verdict is what becomes of a message on a [Topic].
	Verdict = topics.Verdict
)

// The roles.
const (
	// Spectator takes blocks and keys, and passes them on.
	Spectator = session.Spectator
	// Player is a source that serves live blocks to two spectators, and nothing else.
	Player = session.Player
	// Host is the source of last resort, introduces peers and writes the log.
	Host = session.Host
	// Relay is a spectator with room for many, which also introduces peers.
	Relay = session.Relay
	// Caster talks to the host alone, and serves nothing.
	Caster = session.Caster
	// Front is in no match. It carries connections to hosts that cannot be dialled.
	Front = session.Front
)

// The verdicts.
const (
	// Drop is for a message that an honest peer may have sent.
	Drop = topics.Drop
	// Pass sends it on to other peers.
	Pass = topics.Pass
	// Hold has it judged again if the match log changes in the next few seconds.
	Hold = topics.Hold
)

// ErrUnreachable reports a peer that none of its addresses led to.
var ErrUnreachable = line.ErrUnreachable

// RelayFact returns the fact that lists a relay, or with no address removes it.
func RelayFact(relay Peer) Fact { return session.RelayFact(relay) }
