package web

import (
	"net/http"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestNameInUseIsRefusedForEverySetting(t *testing.T) {
	c := newCup(t, time.Hour)
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"plain","players":["a"]}`, `"hold_pauses":true`, `"listing":"private"`)
	for name, setting := range map[string]string{
		"delay": `"delay_seconds":60`, "lead": `"lead_seconds":5`, "interval": `"interval_seconds":2`, "grace": `"grace_seconds":9`,
		"caster delay": `"caster_delay_seconds":9`, "casters": `"casters":["c"]`, "game": `"game":"faf"`, "same game": `"same_game":true`,
		"shield": `"shield":true`, "direct": `"direct":true`,
	} {
		with := `POST /api/match/new {"match":"` + name + `","players":["a"],` + setting + `}`
		c.admin.expect(http.StatusOK, with)
		c.admin.expect(http.StatusOK, with)
		c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"`+name+`","players":["a"],"if_exists":"resume"}`)
		c.admin.expect(http.StatusBadRequest, `POST /api/match/new {"match":"`+name+`","players":["a"]}`, "exists with", name)
		c.admin.expect(http.StatusBadRequest, `POST /api/match/new {"match":"plain","players":["a"],`+setting+`}`, "exists with")
	}
	c.admin.expect(http.StatusBadRequest, `POST /api/match/new {"match":"plain","players":["a"],"hold_pauses":false}`, "pauses that are held")
	c.admin.expect(http.StatusBadRequest, `POST /api/match/new {"match":"plain","players":["a"],"if_exists":"refuse"}`, "already")
	c.admin.expect(http.StatusOK, `POST /api/match/publish {"match":"plain"}`, `"listing":"listed"`)
	c.admin.expect(http.StatusBadRequest, `POST /api/match/new {"match":"plain","players":["a"],"public":false}`, "is public")
	must(t, c.host.CloseMatch("plain"))
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"plain","players":["a"]}`, `"closed":true`)
}

func TestTypedNames(t *testing.T) {
	c := newCup(t, time.Hour)
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"“final” ","players":"“alice”，bob\u200b;","casters":["‘cy’"]}`, `"match":"final"`)
	c.admin.expect(http.StatusOK, `POST /api/match/seat/add {"match":"final\u200b","seat":"“dan”,"}`, `"seat":"dan"`)
	c.admin.expect(http.StatusOK, `GET /api/match/show?match=final`, `"players":["alice","bob","dan"]`, `"casters":["cy"]`)
	c.admin.expect(http.StatusBadRequest, `POST /api/match/seat/add {"match":"final","seat":"eve;fay"}`, "looks like a list")
	c.admin.expect(http.StatusBadRequest, `POST /api/match/new {"match":"other","players":["eve;fay"]}`, "looks like a list")

	// An earlier version stored names as they were typed, and counted pauses.
	_, err := c.host.OpenMatch("“old”", node.Settings{Players: []string{"a;b", "“c”"}, CountPauses: true})
	must(t, err)
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"“old”","players":"a;b, “c”"}`, `"hold_pauses":false`)
	c.admin.expect(http.StatusBadRequest, `POST /api/match/new {"match":"old","players":"a,b,c"}`, "exists with players")
	c.admin.expect(http.StatusOK, `POST /api/match/seat/reissue {"match":"old","seat":"a;b"}`, `"seat":"a;b"`)
	c.admin.expect(http.StatusOK, `POST /api/match/seat/remove {"match":"old","seat":"c"}`, `"seat":"“c”"`)
}

func TestNewMatchIsHeldBackByEveryRule(t *testing.T) {
	c := newCup(t, time.Hour)
	c.record(t)
	testkit.Eventually(t, time.Minute, "the play", func() bool {
		rounds := c.match.Status().Rounds
		return len(rounds) > 0 && rounds[0].Recording != nil
	})
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"cup-final","players":["alice"]}`, `"listing":"held back"`)
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"show","players":["alice"],"public":true}`, `"listing":"held back"`)
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"named","players":["alice"]}`)
	b := &publicCache{publisher: newPublisher(Config{Host: c.host, PublicAddr: anyPort, PublicPrefix: "cup-", PublicMatch: "named"})}
	if matches := b.build().matches; len(matches) != 1 || matches[0].brief.Name != "cup-1" {
		t.Errorf("%d matches are on the page", len(matches))
	}
	must(t, c.host.DeleteMatch("cup-1"))
	testkit.Eventually(t, time.Minute, "all three, with nothing left to spoil", func() bool { return len(b.build().matches) == 3 })
}
