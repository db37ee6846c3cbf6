package plan

import (
	"errors"
	"fmt"
)

// anotherProgram ends the messages that a plan earns when it is paired with the wrong workload.
const anotherProgram = "was the plan made for another program?"

var errNilPlan = errors.New("it is nil")

// checkDrawable makes sure that every number in p is in range for w. It need not run every task, as a loop's prologue does not.
func checkDrawable(w *Workload, p *Plan) error {
	if err := w.Validate(); err != nil {
		return err
	}
	if p == nil {
		return fmt.Errorf("%w: %w", ErrInvalidPlan, errNilPlan)
	}
	for i := range p.Steps {
		if err := checkRanges(w, p, i); err != nil {
			return fmt.Errorf("%w: step %d %w", ErrInvalidPlan, i, err)
		}
	}
	return nil
}

// checkShape makes sure that every number in p is in range, that each task runs
// once and that each run places the arrays of its task.
func checkShape(w *Workload, p *Plan) error {
	if p == nil {
		return errNilPlan
	}
	if p.ArenaBytes < 0 {
		return fmt.Errorf("the arena has a negative size, %d bytes", p.ArenaBytes)
	}
	runner := filled(len(w.Tasks), none)
	used, placed := filled(len(w.Arrays), none), filled(len(w.Arrays), none)
	for i := range p.Steps {
		s := &p.Steps[i]
		if err := checkRanges(w, p, i); err != nil {
			return fmt.Errorf("step %d %w", i, err)
		}
		if s.Op != Run {
			continue
		}
		if runner[s.Task] != none {
			return fmt.Errorf("steps %d and %d both run %s", runner[s.Task], i, w.describeTask(s.Task))
		}
		runner[s.Task] = i
		for _, place := range s.Places {
			if placed[place.Array] == i {
				return fmt.Errorf("%s places %s twice", describeStep(w, p, int32(i)), w.describeArray(place.Array))
			}
			placed[place.Array] = i
		}
		for _, list := range [2][]int{w.Tasks[s.Task].Reads, w.Tasks[s.Task].Writes} {
			for _, a := range list {
				if used[a] = i; placed[a] != i && w.Arrays[a].moves() {
					return fmt.Errorf("%s does not place %s; %s", describeStep(w, p, int32(i)), w.describeArray(a), anotherProgram)
				}
			}
		}
		for _, place := range s.Places {
			if used[place.Array] != i {
				return fmt.Errorf("%s places %s, which the task does not use; %s", describeStep(w, p, int32(i)), w.describeArray(place.Array), anotherProgram)
			}
		}
	}
	for t, step := range runner {
		if step == none {
			return fmt.Errorf("no step runs %s; %s", w.describeTask(t), anotherProgram)
		}
	}
	return nil
}

func checkRanges(w *Workload, p *Plan, step int) error {
	s := &p.Steps[step]
	switch {
	case s.Op > Store:
		return errors.New("is not a load, a run or a store")
	case s.Op == Run && (s.Task < 0 || s.Task >= len(w.Tasks)):
		return fmt.Errorf("runs task %d of only %d; %s", s.Task, len(w.Tasks), anotherProgram)
	case s.Op != Run && len(s.Places) != 1:
		return fmt.Errorf("is a %s with %d places; a copy has one", s.Op, len(s.Places))
	}
	for _, before := range s.After {
		if before < 0 || before >= step {
			return fmt.Errorf("comes after step %d, which is not an earlier step", before)
		}
	}
	for _, place := range s.Places {
		if err := checkPlace(w, place, p.ArenaBytes); err != nil {
			return err
		}
	}
	return nil
}

func checkPlace(w *Workload, place Place, arenaBytes int64) error {
	a := place.Array
	switch {
	case a < 0 || a >= len(w.Arrays):
		return fmt.Errorf("places array %d of only %d; %s", a, len(w.Arrays), anotherProgram)
	case w.Arrays[a].Resident:
		return fmt.Errorf("places %s, which is resident; %s", w.describeArray(a), anotherProgram)
	case place.Offset < 0 || place.Offset%Alignment != 0:
		return fmt.Errorf("places %s at offset %d, which is not a multiple of %d from 0 up", w.describeArray(a), place.Offset, Alignment)
	case place.Offset > arenaBytes || w.Arrays[a].Bytes > arenaBytes-place.Offset:
		return fmt.Errorf("places the %d bytes of %s at offset %d, past the end of an arena of %d; %s",
			w.Arrays[a].Bytes, w.describeArray(a), place.Offset, arenaBytes, anotherProgram)
	}
	return nil
}
