package web

import (
	"net/http"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
)

type seatRequest struct {
	Match string `json:"match"`
	Seat  string `json:"seat"`
}

type addRequest struct {
	seatRequest
	Caster bool `json:"caster"`
}

func (a *administration) addSeat(_ *http.Request, q addRequest) (any, error) {
	if q.Caster {
		return a.issue(q.seatRequest, (*node.Match).AddCaster)
	}
	return a.issue(q.seatRequest, (*node.Match).AddSeat)
}

func (a *administration) reissueSeat(_ *http.Request, q seatRequest) (any, error) {
	return a.issue(q, (*node.Match).ReissueSeat)
}

func (a *administration) issue(q seatRequest, change func(*node.Match, string) (node.Ticket, error)) (any, error) {
	m, err := a.find(q.Match)
	if err != nil {
		return nil, err
	}
	seat, err := oneName(q.Seat, everSeated(m))
	if err != nil {
		return nil, err
	}
	ticket, err := change(m, seat)
	if err != nil {
		return nil, err
	}
	return issued(m, ticket), nil
}

func (a *administration) removeSeat(_ *http.Request, q seatRequest) (any, error) {
	m, err := a.find(q.Match)
	if err == nil {
		q.Seat = names.Read(q.Seat, everSeated(m))
		err = m.RemoveSeat(q.Seat)
	}
	if err != nil {
		return nil, err
	}
	return map[string]any{"match": m.Name(), "seat": q.Seat, "removed": true}, nil
}
