package topics

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

func TestPagesGetEachMessageThatPassesOnce(t *testing.T) {
	s, pages, head, judged := gossiptest.Session(t, gossiptest.Endpoint(t), session.Host), &Pages{}, uint64(1), 0
	router := NewRouter(s.Endpoint, s.Tasks, s.Role, func([16]byte) bool { return true })
	chat := &Chat{pages: pages, ledger: s.Ledger, logHead: func() uint64 { return head }, judged: newVerdicts(), judge: func(m []byte) (Verdict, error) {
		judged++
		switch {
		case string(m) == "forged":
			return Drop, errors.New("forged")
		case string(m) == "muted":
			return Drop, nil
		case string(m) == "early" && head == 1:
			return Hold, nil
		}
		return Pass, nil
	}}
	var err error
	chat.topic, err = router.Join(s, chatTopic, chat.check)
	gossiptest.Check(t, err)
	pages.chat.Store(chat)
	greet := func(id peer.ID, page bool) neighbour.Conversation {
		return pages.Greet(&neighbour.Neighbour{ID: id, Traits: neighbour.Traits{Page: page}})
	}
	ann, ben, command := greet("ann", true), greet("ben", true), greet("command", false)
	told := func(c neighbour.Conversation) (texts []string) {
		for news := new(pb.News); c.Tell(news, false); news.Reset() {
			for _, box := range news.Chat {
				plain, _ := chat.topic.unbox(box)
				texts = append(texts, string(plain))
			}
		}
		return texts
	}
	box := func(text string) []byte { return chat.topic.box([]byte(text)) }

	first, second := box("first"), box("second")
	gossiptest.Check(t, ann.Hear(&pb.News{Chat: [][]byte{first, box("muted"), box("early"), first}}))
	gossiptest.Check(t, command.Hear(&pb.News{Chat: [][]byte{box("not a page's")}}))
	for text, box := range map[string][]byte{"first": first, "second": second} {
		if pass, err := chat.check(Message{[]byte(text), "command", box}); !pass || err != nil {
			t.Errorf("the router's copy of %q: %v, %v", text, pass, err)
		}
	}
	gossiptest.Check(t, ben.Hear(&pb.News{Chat: [][]byte{second}}))
	head++
	chat.release(time.Now())
	if got, want := fmt.Sprint(told(ann), told(ben), told(command), judged), "[second] [first second early] [] 5"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	for _, bad := range [][]byte{nil, box("forged")} {
		if ann.Hear(&pb.News{Chat: [][]byte{bad}}) == nil {
			t.Errorf("%x is no offence", bad)
		}
	}
	for range pageQueue + 3 {
		gossiptest.Check(t, ann.Hear(&pb.News{Chat: [][]byte{box("more")}}))
	}
	if got, drops := len(told(ben)), s.Ledger.Stats().TopicDrops; got != pageQueue || drops != 3 {
		t.Errorf("a slow page is kept %d messages, and %d are dropped", got, drops)
	}
}
