package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web/internal/pages"
)

// A refusal is an error with its HTTP status, on either side of the wire.
type refusal struct {
	Message string `json:"error"`
	status  int
}

func (r refusal) Error() string { return r.Message }

// Is gives the caller's mistakes the kind that they have in package node.
func (r refusal) Is(kind error) bool {
	return kind == node.ErrInvalid && (r.status == http.StatusBadRequest || r.status == http.StatusNotFound)
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Sprintf(format, args...), status}
}

func invalid(format string, args ...any) error { return refuse(http.StatusBadRequest, format, args...) }

// forCommand returns words that name a flag, unless the asker is a page or a bot, which has none.
func forCommand(r *http.Request, words string) string {
	if rightOf(r) < owner {
		return ""
	}
	return words
}

func asRefusal(err error) refusal {
	r, ok := errors.AsType[refusal](err)
	if !ok {
		r = refusal{err.Error(), http.StatusInternalServerError}
		if errors.Is(err, node.ErrInvalid) {
			r.status = http.StatusBadRequest
		} else if errors.Is(err, node.ErrUnreachable) {
			r.status = http.StatusServiceUnavailable
		}
	}
	return r
}

func fail(w http.ResponseWriter, err error) {
	r := asRefusal(err)
	startJSON(w, r.status)
	_ = json.NewEncoder(w).Encode(r) // the asker has hung up
}

// failVisit is fail for an address that a person may have followed.
func failVisit(w http.ResponseWriter, r *http.Request, err error) {
	if refused := asRefusal(err); isVisit(r) {
		pages.Problem(w, r, refused.status, refused.Message)
	} else {
		fail(w, err)
	}
}

func isVisit(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

func startJSON(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	// A countdown must not depend on the visitor's clock, and Date has only seconds.
	w.Header().Set("Delaycast-Time", strconv.FormatInt(time.Now().UnixMilli(), 10))
	w.WriteHeader(status)
}

// An answerer is a route whose answer is one JSON value.
type answerer func(*http.Request) (any, error)

func (answer answerer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := answer(r)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTime))
	if err != nil {
		fail(w, err)
		return
	}
	startJSON(w, http.StatusOK)
	_ = json.NewEncoder(w).Encode(value)
}

// posted is a route that takes a JSON object. It refuses a field that it does not
// know: a misspelt delay would otherwise become the default, for good.
func posted[Request any](answer func(*http.Request, Request) (any, error)) answerer {
	return func(r *http.Request) (any, error) {
		var request Request
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&request)
		if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && bad.Field != "" {
			return nil, invalid("the field %q cannot be that %s: see docs/http.md", bad.Field, bad.Value)
		} else if err != nil {
			return nil, invalid("the request cannot be read (%s): send one JSON object, as in docs/http.md", strings.TrimPrefix(err.Error(), "json: "))
		}
		if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
			return nil, invalid("the request goes on after its JSON object: send one at a time")
		}
		if err := stillWanted(r); err != nil {
			return nil, err
		}
		return answer(r, request)
	}
}

// stillWanted refuses a request whose asker has given up. One that waited while the node was
// suspended is read before the news of that, so it can say when it lapses, by the node's clock.
func stillWanted(r *http.Request) error {
	if text := r.Header.Get("Delaycast-Deadline"); text != "" {
		if deadline, err := strconv.ParseInt(text, 10, 64); err != nil {
			return invalid("the deadline cannot be read: give it in milliseconds since 1970")
		} else if time.Now().UnixMilli() > deadline {
			return refuse(http.StatusServiceUnavailable, "that came too late, so nothing was done: try again")
		}
	}
	return r.Context().Err()
}

func noRoute(w http.ResponseWriter, r *http.Request) {
	if isVisit(r) {
		pages.Problem(w, r, http.StatusNotFound, "there is no page at this address")
		return
	}
	fail(w, refuse(http.StatusNotFound, "there is no route %.10s %.80q here: see docs/http.md", r.Method, r.URL.Path))
}
