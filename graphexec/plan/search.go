package plan

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

type candidate struct {
	recipe
	groups *table[int32] // for inGroups, once they are formed
	wishes []int32       // an order to follow as far as is legal, or nil
	drops  []bool        // by use, whether its life then leaves the arena; or nil, to leave that to the placer
	// seconds is the reference time, and cautious is the score without its term for hidden copies.
	seconds, cautious, score float64
}

// following returns a new candidate with an order of its own, and r's use of the arena.
func (r recipe) following(wishes []int32, d dice) candidate {
	r.family, r.window, r.gap, r.shuffle = asGiven, 0, 0, d.Uint64()
	return candidate{recipe: r, wishes: wishes}
}

// searcher tries recipes in rounds, each of which varies the best of those before.
// The candidates of a round are scored in parallel, but none depends on another,
// so the outcome does not depend on timing.
type searcher struct {
	g       *graph
	budget  int64
	floor   float64
	given   []int32
	reorder bool
	chains  func() *chains

	tried   map[recipe]bool
	ranking []candidate // the best first
	workers []*worker
}

// worker holds the memory that one goroutine needs to score candidates, and the last that it laid out.
type worker struct {
	orderer  orderer
	placer   *placer
	scorer   scorer
	recipe   recipe
	schedule schedule
	layout   layout
	exposure float64
}

// newSearcher prepares a search among all orders, or within the given one if it is not nil.
func newSearcher(g *graph, budget int64, order []int32) *searcher {
	s := &searcher{
		g: g, floor: g.w.Floor(), budget: min(budget&^(Alignment-1), g.room), given: order, reorder: order == nil && g.tasks() > 1,
		chains: sync.OnceValue(func() *chains { return newChains(g) }), tried: map[recipe]bool{},
	}
	if order == nil {
		s.given = sequence(g.tasks())
	}
	return s
}

// goodEnough is the ratio to the floor at which another round would cost more time than it could save.
const goodEnough = 1.007

// search returns the best plan that it finds.
func (s *searcher) search(ctx context.Context, thorough bool) (*Plan, error) {
	rounds := []func() []candidate{s.givenOnly, s.policies}
	if s.reorder {
		rounds = []func() []candidate{s.families, s.interleavings, s.policies}
	}
	for _, round := range rounds {
		if err := s.try(ctx, round()); err != nil {
			return nil, err
		}
		if s.reorder && s.ranking[0].cautious <= goodEnough*s.floor {
			break
		}
	}
	if s.reorder {
		if err := s.widen(ctx, thorough); err != nil {
			return nil, err
		}
		if err := s.polish(ctx, thorough); err != nil {
			return nil, err
		}
		if err := s.rework(ctx, thorough); err != nil {
			return nil, err
		}
	}
	best := &s.ranking[0]
	w := s.workers[max(0, slices.IndexFunc(s.workers, func(w *worker) bool { return w.placer != nil && w.recipe == best.recipe }))]
	s.layOut(w, best)
	p := build(s.g, &w.schedule, w.layout)
	sortByStart(p, Simulate(s.g.w, p))
	return p, nil
}

// widen tries the orders that seldom win, if the usual ones have ended far above the floor.
func (s *searcher) widen(ctx context.Context, thorough bool) error {
	const farOff, fewTasks, candidates = 1.08, 32, 150
	if s.ranking[0].seconds <= farOff*s.floor || s.g.tasks() < fewTasks || s.large() || !thorough && s.worthwhileEffort() < float64(candidates*s.g.size()) {
		return nil
	}
	usual := s.ranking[0].score
	for _, round := range []func() []candidate{s.skews, s.smallGroups, s.reshapings, s.reshapings, s.reshapings} {
		if err := s.try(ctx, round()); err != nil {
			return err
		}
	}
	if s.ranking[0].score == usual {
		return nil
	}
	if err := s.try(ctx, s.interleavings()); err != nil {
		return err
	}
	return s.try(ctx, s.policies())
}

// worthwhileEffort returns how much more searching one run of the plan could repay.
// Effort is counted in tasks and uses scored, never on a clock.
func (s *searcher) worthwhileEffort() float64 {
	const perSecond, savable = 2e7, 0.5 // of one core; of the time above the floor
	return (s.ranking[0].seconds - s.floor) * (savable * perSecond)
}

// try scores the candidates that are new and adds them to the ranking.
func (s *searcher) try(ctx context.Context, round []candidate) error {
	round = slices.DeleteFunc(round, func(c candidate) bool {
		if s.budget == s.g.room {
			c.slack, c.guard = 0, 0 // They have no effect when everything fits.
		}
		tried := s.tried[c.recipe]
		s.tried[c.recipe] = true
		return tried
	})
	for len(s.workers) < s.parallelism(len(round)) {
		s.workers = append(s.workers, &worker{orderer: orderer{graph: s.g}})
	}
	var next atomic.Int64
	work := func(w *worker) {
		for i := next.Add(1) - 1; i < int64(len(round)) && ctx.Err() == nil; i = next.Add(1) - 1 {
			s.layOut(w, &round[i])
			end, copySeconds := w.scorer.time(s.g, &w.schedule, w.layout)
			c := &round[i]
			c.seconds, c.cautious, c.score = end.stated, end.score(0)+w.exposure, end.score(copySeconds)+w.exposure
		}
	}
	var wg sync.WaitGroup
	for _, w := range s.workers[1:] {
		wg.Go(func() { work(w) })
	}
	work(s.workers[0])
	wg.Wait()
	s.ranking = append(s.ranking, round...)
	slices.SortStableFunc(s.ranking, func(a, b candidate) int { return cmp.Compare(a.score, b.score) })
	return ctx.Err()
}

// parallelism gives a small workload one goroutine, and a huge one few, since each takes memory.
func (s *searcher) parallelism(candidates int) int {
	const leastEach, mostInAll = 256, 8 << 20
	size := s.g.size()
	return max(1, min(runtime.GOMAXPROCS(0), candidates, size/leastEach, max(2, mostInAll/(size+1))))
}

// layOut gives the worker a candidate's schedule and layout, unless it has them.
func (s *searcher) layOut(w *worker, c *candidate) {
	unused := w.placer == nil
	if unused {
		w.placer = newPlacer(s.g, s.budget)
	}
	if unused || w.recipe.ordering() != c.ordering() {
		w.schedule.lay(s.g, s.order(&w.orderer, c))
		if c.drops != nil {
			w.schedule.dropAfter(s.g, c.drops)
		}
		w.exposure = w.scorer.exposure(s.g, w.schedule.order)
	}
	if unused || w.recipe != c.recipe {
		w.recipe, w.layout = c.recipe, w.placer.place(&w.schedule, s.policy(c.recipe))
	}
}

func (s *searcher) order(o *orderer, c *candidate) []int32 {
	o.reset()
	order := s.given
	switch {
	case c.wishes != nil:
		order = o.onDemand(c.wishes)
	case c.family == depthFirst:
		order = o.depthFirst(c.bands)
	case c.family == inStrips:
		order = o.inStrips(c.skew)
	case c.family == inGroups:
		if c.groups == nil {
			groups := formGroups(s.g, s.chains(), s.share(c.capacity))
			c.groups = &groups
		}
		order = o.grouped(s.chains(), *c.groups, c.sweep)
	}
	if c.window > 0 {
		order = s.g.pace(order, c.window, s.g.w.Link.loadSeconds(s.budget/2))
	}
	if c.gap > 0 {
		order = o.spread(order, c.gap)
	}
	return o.byStage(order)
}
