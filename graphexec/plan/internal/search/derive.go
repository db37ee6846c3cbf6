package search

import (
	"context"
	"slices"

	"github.com/cuflume/cuflume/graphexec/plan/internal/derive"
	"github.com/cuflume/cuflume/graphexec/plan/internal/graph"
)

func (s *Search) canDerive() bool {
	return s.evicts() && slices.ContainsFunc(s.g.Program.Tasks, func(t graph.Task) bool { return t.Derives })
}

// deriveFirst is deriveAgain for a program whose arrays are quicker to derive than even to load.
// Spills could then gain nothing, and would take host memory, so they are not searched.
func (s *Search) deriveFirst(ctx context.Context, _ float64) error {
	collapsed := derive.Collapse(s.g.Program, s.fixedOrder)
	if collapsed == nil || !collapsed.Quicker {
		return nil
	}
	expanded, err := s.expand(ctx, collapsed)
	if err != nil {
		return err
	}
	s.problem, s.todo = expanded.problem, slices.DeleteFunc(s.todo, func(p pass) bool { return p.reorders })
	return s.try(ctx, append(s.asWritten(), newCandidate(ordering{}, brief)))
}

// deriveAgain plans the program with its derived arrays made again where they would be
// spilled. If that is better, the later passes work on the program with those extra runs.
func (s *Search) deriveAgain(ctx context.Context, _ float64) error {
	collapsed := derive.Collapse(s.g.Program, s.fixedOrder)
	if collapsed == nil {
		return nil
	}
	expanded, err := s.expand(ctx, collapsed)
	if err != nil {
		return err
	}
	if err := expanded.Run(ctx, Regular); err != nil {
		return err
	}
	if s.scored += expanded.scored; expanded.Best().Score < s.Best().Score {
		s.problem = expanded.problem
	}
	return nil
}

// expand plans the collapsed program, and returns a new search of the program that this expands to.
func (s *Search) expand(ctx context.Context, collapsed *derive.Collapsed) (*Search, error) {
	first := New(graph.New(collapsed.Program), s.budget, s.fixedOrder)
	if err := first.Run(ctx, Regular); err != nil {
		return nil, err
	}
	s.scored += first.scored
	w := first.layOutBest()
	return New(graph.New(collapsed.Expand(first.g, &w.schedule, w.layout)), s.budget, s.fixedOrder), nil
}
