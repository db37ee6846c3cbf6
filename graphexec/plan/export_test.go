package plan

import (
	"context"
	"math/rand/v2"
	"slices"
)

// MakeAtRandom builds the plan of one candidate among all that a search could propose, however bad it is.
func MakeAtRandom(w *Workload, budget int64, seed uint64) *Plan {
	s, d := newSearcher(newGraph(w), budget, nil), dice{rand.NewPCG(seed, 0)}
	if !s.reorder {
		s.ranking = s.givenOnly()
	} else {
		s.ranking = []candidate{oneOf(d, oneOf(d, s.families, s.skews, s.smallGroups)()...)}
		for _, round := range []func() []candidate{s.reshapings, s.reshapings, s.interleavings, s.policies, func() []candidate { return s.shuffles(d, 1) }} {
			if choices := slices.Concat(round(), s.ranking); d.below(3) > 0 {
				s.ranking[0] = oneOf(d, choices...)
			}
		}
	}
	s.ranking[0].notice = oneOf[int32](d, 0, 1, 1000)
	worker := &worker{orderer: orderer{graph: s.g}}
	c := s.ranking[0]
	if s.reorder && len(s.g.lives) > 0 && s.budget > 0 && d.below(3) == 0 {
		c = c.following(newAnnealer(s.g, s.budget, s.order(&orderer{graph: s.g}, &c), d).anneal(context.Background(), 4), d)
		if _, err := s.g.legalOrder(converted[int](c.wishes)); err != nil && !s.g.staged {
			panic(err)
		}
	}
	s.layOut(worker, &c)
	if s.reorder && 0 < s.budget && s.budget < s.g.room && d.below(2) == 0 {
		c = refineAtRandom(s, worker, d)
		s.layOut(worker, &c)
	}
	return build(s.g, &worker.schedule, worker.layout)
}

// refineAtRandom accepts nearly every change, and panics if that breaks the order or overflows the arena.
func refineAtRandom(s *searcher, w *worker, d dice) candidate {
	r := newRefiner(newItinerary(s.g, &w.schedule, w.layout), s.budget, d)
	for range 8 {
		r.sweep(4)
	}
	if _, err := s.g.legalOrder(converted[int](r.order)); err != nil {
		panic(err)
	}
	var c clocks
	c.release(vacancy{room: s.budget})
	for position := range int32(len(r.order)) {
		if !c.advance(r.itinerary, position, r.stored) {
			panic("the itinerary overflows the arena")
		}
	}
	return candidate{recipe: recipe{shuffle: d.Uint64(), recycle: oneOf[int32](d, 0, 1)}, wishes: r.order, drops: r.drops()}
}
