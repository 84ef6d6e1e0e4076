package ticket_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestTournamentTicketsSayWhatTheyAre(t *testing.T) {
	for _, kind := range []ticket.Kind{ticket.Watch, ticket.Player, ticket.Relay} {
		want := tickettest.OfTournament(kind)
		got, err := ticket.Parse("Yours is “" + strings.ToUpper(want.String()) + "”.")
		if err != nil || !reflect.DeepEqual(got, want) || !strings.HasPrefix(want.String(), "dc-tournament"+string(kind)+"-") {
			t.Errorf("%.30s is read as %+v, %v", want, got.Terms, err)
		}
	}
}

func TestMatchInheritsFromItsTournament(t *testing.T) {
	cup, err := ticket.NewTournament("cup", ticket.Settings{Delay: 10 * time.Minute, CasterDelay: time.Minute, Shield: true})
	testkit.Check(t, err)
	final, err := cup.NewMatch("final", ticket.Settings{Players: []string{"ann"}})
	testkit.Check(t, err)
	if final.Delay != cup.Delay || final.CasterDelay() != time.Minute || !final.Shield || !final.InTournament() || final.Scope() != cup.ID {
		t.Errorf("the match has %+v", final)
	}
	quick, err := cup.NewMatch("quick", ticket.Settings{Players: []string{"ann"}, Delay: 20 * time.Second})
	testkit.Check(t, err)
	if quick.Lead != 10*time.Second || quick.CasterDelay() != 20*time.Second {
		t.Errorf("with a shorter delay it has a lead of %v and a caster delay of %v", quick.Lead, quick.CasterDelay())
	}
	secret := tickettest.Ticket(ticket.Watch).Secret
	if final.Admission(secret) == quick.Admission(secret) || final.Admission(secret) == cup.Admission(secret) {
		t.Error("a proof for one match is good for another")
	}
	_, err = cup.NewMatch("other", ticket.Settings{Players: []string{"ann"}, Game: "spring"})
	testkit.WantError(t, err, fault.ErrInvalid, "by itself")
}

var scores = map[string]string{
	"1-0": "1-0", " 1 – 0 ": "1-0", "2:1": "2-1", "１－０": "1-0", "3 1 0": "3-1-0", "1½-½": "1½-½", "1.5-0.5": "1.5-0.5", "": "",
}

func TestScoreAsPeopleTypeIt(t *testing.T) {
	for typed, want := range scores {
		if got, err := ticket.ReadScore(typed); err != nil || got != want {
			t.Errorf("%q is read as %q, %v", typed, got, err)
		}
	}
	for _, typed := range []string{"1", "-", "Ann wins", "1-0 <b>", strings.Repeat("1-", 200)} {
		_, err := ticket.ReadScore(typed)
		testkit.WantError(t, err, fault.ErrInvalid, "as in 1-0")
	}
}

func FuzzScore(f *testing.F) {
	for typed := range scores {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		score, err := ticket.ReadScore(typed)
		if again, _ := ticket.ReadScore(score); err == nil && (again != score || strings.Trim(score, "0123456789-.,½") != "") {
			t.Fatalf("%q is read as %q, and that as %q", typed, score, again)
		}
	})
}
