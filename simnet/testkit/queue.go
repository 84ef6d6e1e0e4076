package testkit

import "io"

// A Queue gives what has been made beforehand, as a round gives its records.
type Queue[T any] []T

// Next returns [io.EOF] after the last.
func (q *Queue[T]) Next() (item T, _ error) {
	if len(*q) == 0 {
		return item, io.EOF
	}
	item, *q = (*q)[0], (*q)[1:]
	return item, nil
}
