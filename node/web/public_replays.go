package web

import (
	"context"
	"net/http"
	"slices"

	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web/internal/pgnfeed"
	"github.com/delaycast/delaycast/node/web/internal/replaycache"
)

const (
	// The public's downloads must leave the host's uplink to the rounds that are on the air,
	// and its connections to the page.
	publicDownloads    = 32
	publicDownloadRate = 2 << 20
	downloadPiece      = 32 << 10
)

// publicReplays bounds what the public's downloads cost the host.
type publicReplays struct {
	cache  *replaycache.Cache
	places chan struct{}
	pace   *rate.Limiter
	feeds  pgnfeed.Feeds
}

func newPublicReplays(cache *replaycache.Cache) *publicReplays {
	return &publicReplays{cache: cache, places: make(chan struct{}, publicDownloads), pace: rate.NewLimiter(publicDownloadRate, 8*downloadPiece)}
}

// errNoReplay stands for reasons that would name the host's folders.
var errNoReplay = refuse(http.StatusInternalServerError, "that replay cannot be made here: ask the organiser for it")

// inTurn answers with send, if there is a place for one more download.
func (p *publicReplays) inTurn(w http.ResponseWriter, r *http.Request, send func(http.ResponseWriter) error) {
	var err error
	select {
	case p.places <- struct{}{}:
		defer func() { <-p.places }()
		err = send(pacedWriter{patientWriter{w}, r.Context(), p.pace})
	default:
		w.Header().Set("Retry-After", "10")
		err = refuse(http.StatusServiceUnavailable, "many are downloading just now: try again in a minute")
	}
	if err != nil {
		failVisit(w, r, err)
	}
}

func (p *publicReplays) serve(w http.ResponseWriter, r *http.Request, n listedMatch) {
	p.inTurn(w, r, func(w http.ResponseWriter) error {
		var rounds []node.Round
		for _, airing := range n.whole().Rounds {
			if hasReplay(airing.Round) {
				rounds = append(rounds, airing.Round)
			}
		}
		archive, err := archiveOf(n.match, rounds, r)
		if err == nil && sendReplay(w, r, p.cache, archive) != nil {
			return errNoReplay
		}
		return err
	})
}

// A pacedWriter shares a rate with others.
type pacedWriter struct {
	http.ResponseWriter
	ctx  context.Context
	pace *rate.Limiter
}

func (w pacedWriter) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, downloadPiece) {
		if err := w.pace.WaitN(w.ctx, len(piece)); err != nil {
			return written, err
		}
		n, err := w.ResponseWriter.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
