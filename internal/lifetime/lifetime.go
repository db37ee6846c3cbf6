// Package lifetime ties the library's own state to a device without adding to
// the device's API: it keeps costly objects between runs, and keeps the device
// open while a run needs it.
package lifetime

import (
	"errors"
	"io"
	"slices"
	"sync"
)

var (
	// ErrClosed reports use of a closed device.
	ErrClosed = errors.New("device: the device is closed")
	// ErrBusy reports an attempt to close a device that is in use.
	ErrBusy = errors.New("device: a run is using the device; let it return before closing")
)

// State is embedded in the device. The zero value is open.
type State struct {
	mu     sync.Mutex
	users  int
	closed bool
	owned  []io.Closer
	idle   []io.Closer // Those of owned that nobody has taken.
}

// Owner is a type that embeds State.
type Owner interface{ state() *State }

func (s *State) state() *State { return s }

// Enter keeps o open until leave is called.
func Enter(o Owner) (leave func(), err error) {
	s := o.state()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	s.users++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.users--
	}, nil
}

// Take lends the T that was last put back, or else one from create. It still
// closes with o, which the caller has entered, unless it is discarded.
func Take[T io.Closer](o Owner, create func() T) T {
	s := o.state()
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, c := range slices.Backward(s.idle) {
		if kept, ok := c.(T); ok {
			s.idle = slices.Delete(s.idle, i, i+1)
			return kept
		}
	}
	made := create()
	s.owned = append(s.owned, made)
	return made
}

// PutBack keeps c, which came from Take, for a later Take.
func PutBack(o Owner, c io.Closer) {
	s := o.state()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.idle = append(s.idle, c)
	}
}

// Discard closes c, which came from Take, unless it has closed with o.
func Discard(o Owner, c io.Closer) error {
	s := o.state()
	s.mu.Lock()
	i := slices.Index(s.owned, c)
	if i >= 0 {
		s.owned = slices.Delete(s.owned, i, i+1)
	}
	s.mu.Unlock() // Closing calls the user's code, which may come back here.
	if i < 0 {
		return nil
	}
	return c.Close()
}

// End refuses later calls of Enter, closes everything that o keeps or has lent,
// and then calls last. Only the first End does so. It returns ErrBusy, and
// changes nothing, while someone has entered.
func End(o Owner, last func() error) error {
	s := o.state()
	s.mu.Lock()
	busy, ended, owned := s.users > 0, s.closed, s.owned
	if !busy {
		s.closed, s.owned, s.idle = true, nil, nil
	}
	s.mu.Unlock() // As in Discard.
	switch {
	case busy:
		return ErrBusy
	case ended:
		return nil
	}
	var errs []error
	for _, c := range owned {
		errs = append(errs, c.Close())
	}
	return errors.Join(append(errs, last())...)
}
