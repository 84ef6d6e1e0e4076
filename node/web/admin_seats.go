package web

import (
	"net/http"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
)

type seatRequest struct {
	target
	Seat string `json:"seat"`
}

type addRequest struct {
	seatRequest
	Caster bool `json:"caster"`
}

func (a *administration) addSeat(r *http.Request, q addRequest) (any, error) {
	if q.Caster {
		return a.issue(r, q.seatRequest, hosted.AddCaster)
	}
	return a.issue(r, q.seatRequest, hosted.AddSeat)
}

func (a *administration) reissueSeat(r *http.Request, q seatRequest) (any, error) {
	return a.issue(r, q, hosted.ReissueSeat)
}

func (a *administration) issue(r *http.Request, q seatRequest, change func(hosted, string) (node.Ticket, error)) (any, error) {
	m, err := a.target(r, q.target)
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

func (a *administration) removeSeat(r *http.Request, q seatRequest) (any, error) {
	m, err := a.target(r, q.target)
	if err == nil {
		q.Seat = names.Read(q.Seat, everSeated(m))
		err = m.RemoveSeat(q.Seat)
	}
	if err != nil {
		return nil, err
	}
	return map[string]any{a.collectionOf(r).noun: m.Name(), "seat": q.Seat, "removed": true}, nil
}
