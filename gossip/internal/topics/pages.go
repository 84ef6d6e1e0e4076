package topics

import (
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

const (
	// pageQueue messages may wait for one page, which is above the chat's own burst.
	pageQueue = 128
	// chatPerNews of the longest leave a third of a frame for other news.
	chatPerNews = 16
)

// Pages joins a match's [Chat] to those of its neighbours that are web pages. They have no
// GossipSub, so their messages ride in the news. The zero value is ready, and it is safe for
// concurrent use.
type Pages struct {
	chat atomic.Pointer[Chat]
	all  sync.Map // its keys are each a *pageChat
}

type pageChat struct {
	pages  *Pages
	with   *neighbour.Neighbour
	outbox chan []byte // nil unless the neighbour is a page
}

// Greet starts the exchange of messages with a new neighbour, if it is a page.
func (p *Pages) Greet(n *neighbour.Neighbour) neighbour.Conversation {
	c := &pageChat{pages: p, with: n}
	if n.Page {
		c.outbox = make(chan []byte, pageQueue)
		p.all.Store(c, nil)
	}
	return c
}

// send gives a message to each page but the one that it came from, and returns how many had no room.
func (p *Pages) send(box []byte, from peer.ID) (dropped uint64) {
	for key := range p.all.Range {
		if c, ok := key.(*pageChat); ok && c.with.ID != from {
			select {
			case c.outbox <- box:
				c.with.Wake()
			default:
				dropped++
			}
		}
	}
	return dropped
}

func (c *pageChat) Hear(news *pb.News) error {
	chat := c.pages.chat.Load()
	if chat == nil || !c.with.Page {
		return nil
	}
	for _, box := range news.Chat {
		if err := chat.hearPage(box, c.with.ID); err != nil {
			return err
		}
	}
	return nil
}

func (c *pageChat) Tell(news *pb.News, _ bool) bool {
	for range min(len(c.outbox), chatPerNews) {
		news.Chat = append(news.Chat, <-c.outbox)
	}
	if len(c.outbox) > 0 {
		c.with.Wake()
	}
	return len(news.Chat) > 0
}

func (c *pageChat) End() { c.pages.all.Delete(c) }
