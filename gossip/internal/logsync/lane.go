package logsync

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/matchlog"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// fetch takes what a peer has and we lack, and returns the peer's clock. A host takes the
// peer's whole log, as a branch.
func (y *Syncer) fetch(ctx context.Context, conn network.Conn) (unixMs int64, err error) {
	if y.session.Role == session.Host {
		d := y.log.DownloadBranch()
		if unixMs, err = y.download(ctx, conn, d); err == nil {
			d.KeepAsBranch()
		}
		return unixMs, err
	}
	d := y.log.Download()
	unixMs, err = y.download(ctx, conn, d)
	if d.Apply() { // even after an error, so that a slow link gets there in the end
		y.session.Ledger.Count(func(s *ledger.Stats) { s.SnapshotsFetched++ })
	}
	if d.Forked {
		y.showHost()
	}
	return unixMs, err
}

// download asks for pages for as long as each brings entries that the host has signed.
func (y *Syncer) download(ctx context.Context, conn network.Conn, d *matchlog.Download) (unixMs int64, err error) {
	for {
		reply, err := y.ask(ctx, conn, d.Tip)
		if err != nil {
			return 0, err
		}
		// A peer of the first release sends all that it holds, however much that is.
		page := reply.Entries[:min(len(reply.Entries), matchlog.PageSize)]
		moved, err := d.Add(page)
		if offends(err) {
			y.session.Ledger.Punish(conn.RemotePeer(), ledger.Malformed, err)
		}
		if more := reply.More || len(page) < len(reply.Entries); err != nil || !moved || !more {
			return reply.UnixMs, err
		}
	}
}

func (y *Syncer) ask(ctx context.Context, conn network.Conn, tip matchlog.Tip) (*pb.CalleeLog, error) {
	l, err := y.session.Open(ctx, conn, line.Log, "")
	if err != nil {
		return nil, err
	}
	defer l.Abort()
	if l.Peer() == y.session.Host.ID {
		y.shownAt.Store(new(time.Now()))
	}
	var reply pb.CalleeLog
	if err := l.Send(&pb.CallerSync{Head: tip.Head, Mark: tip.Mark, Pages: true}); err != nil {
		return nil, err
	}
	if err := l.Receive(&reply, maxReply); err != nil {
		return nil, err
	}
	l.Close()
	y.census.Take(l.Peer(), reply.Watching)
	y.session.Ledger.Count(func(s *ledger.Stats) { s.LogFetches++ })
	return &reply, nil
}

// Serve answers a call on the log lane.
func (y *Syncer) Serve(l *line.Line) {
	var request pb.CallerSync
	if l.Receive(&request, line.MaxRequest) != nil {
		return
	}
	if !request.Pages {
		y.log.KeepToOnePage()
	}
	if y.session.Role == session.Host && y.log.Lacks(matchlog.Tip{Head: request.Head, Mark: request.Mark}) {
		y.catchUp(l.Conn())
	}
	page := y.log.After(request.Head)
	if page.Snapshot {
		y.session.Ledger.Count(func(s *ledger.Stats) { s.SnapshotsServed++ })
	}
	reply := &pb.CalleeLog{Entries: page.Entries, More: page.More, UnixMs: y.session.HostTime().UnixMilli(), Watching: y.census.Given()}
	_ = l.Send(reply) // the caller asks again
}
