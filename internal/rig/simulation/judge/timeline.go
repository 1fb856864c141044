package judge

import (
	"slices"
	"time"
)

// timeline holds each state that something has had.
type timeline[T any] []dated[T]

type dated[T any] struct {
	at    time.Time
	value T
}

func (t *timeline[T]) add(value T) { *t = append(*t, dated[T]{time.Now(), value}) }

func (t timeline[T]) now() T { return t[len(t)-1].value }

func (t timeline[T]) at(when time.Time) T { return t.since(when)[0].value }

// since returns the state at a time, or the first if that was later, and all that followed.
func (t timeline[T]) since(when time.Time) timeline[T] {
	i := len(t) - 1
	for i > 0 && t[i].at.After(when) {
		i--
	}
	return t[i:]
}

func (t timeline[T]) ever(match func(T) bool) bool {
	return slices.ContainsFunc(t, func(d dated[T]) bool { return match(d.value) })
}

// cut returns the states that began before a time, and the rest.
func (t timeline[T]) cut(when time.Time) (before, after timeline[T]) {
	i, _ := slices.BinarySearchFunc(t, when, func(d dated[T], when time.Time) int { return d.at.Compare(when) })
	return slices.Clip(t[:i]), t[i:]
}
