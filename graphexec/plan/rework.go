package plan

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

// An attempt is one try at reworking an order: the effort of annealing it against prices, and then of refining it.
type attempt struct{ annealing, refining int }

// reworkRounds are made in turn until one succeeds. An attempt's outcome depends on luck, so two do better than one of twice the length.
var reworkRounds = []struct {
	hopeless float64 // the ratio to the floor above which the round is not worth making
	attempts [2]attempt
}{
	{math.Inf(1), [2]attempt{{annealing: 3e6, refining: 2e7}, {annealing: 1e7, refining: 1e7}}},
	{1.6, [2]attempt{{annealing: 1e7, refining: 8e7}, {annealing: 3e7, refining: 6e7}}},
	{1.2, [2]attempt{{annealing: 1e7, refining: 8e7}, {annealing: 3e7, refining: 6e7}}},
}

// rework is the last resort, for arenas that hold too few arrays for any regular order to do well.
// It moves single tasks, and keeps a result only if both its score and its time are better.
func (s *searcher) rework(ctx context.Context, thorough bool) error {
	const closeEnough, fewTasks = 1.14, 200
	if s.g.tasks() < fewTasks || s.large() || s.budget == s.g.room {
		return nil
	}
	start, affordable := s.ranking[0], s.worthwhileEffort()/2
	best := start
	for i, round := range reworkRounds {
		for _, a := range round.attempts {
			affordable -= float64(a.annealing + a.refining)
		}
		if best.seconds <= closeEnough*s.floor || best.seconds > round.hopeless*s.floor || !thorough && affordable < 0 {
			break
		}
		var found [len(round.attempts)][]candidate
		var wg sync.WaitGroup
		for j, a := range round.attempts {
			wg.Go(func() { found[j] = s.branch().attempt(ctx, start, a, dice{rand.NewPCG(uint64(2+i), uint64(j))}) })
		}
		wg.Wait()
		for _, c := range slices.Concat(found[:]...) {
			if c.score < start.score && c.seconds < best.seconds {
				best = c
			}
		}
	}
	s.ranking = []candidate{best}
	return ctx.Err()
}

// branch returns a searcher of the same problem that has tried nothing.
func (s *searcher) branch() *searcher {
	branch := *s
	branch.tried, branch.ranking, branch.workers = map[recipe]bool{}, nil, nil
	return &branch
}

// attempt returns the candidates that it has scored, or none if the context ends.
func (s *searcher) attempt(ctx context.Context, start candidate, a attempt, d dice) []candidate {
	// A small program needs less than the whole effort.
	const mostSweeps, mostRefiningEach = 12_000, 40_000
	size := s.g.size()
	annealer := newAnnealer(s.g, s.budget, s.order(&orderer{graph: s.g}, &start), d)
	annealed := start.following(annealer.anneal(ctx, min(mostSweeps, a.annealing/size)), d)
	round := []candidate{start}
	for _, annealed.slack = range []int64{3, 6, 9, 12, 16, 25, 50} {
		for _, annealed.guard = range []int32{0, 5, 14, 27} {
			round = append(round, annealed)
		}
	}
	if s.try(ctx, round) != nil {
		return nil
	}
	w := s.workers[0]
	s.layOut(w, &s.ranking[0])
	refined := recipe{}.following(nil, d)
	refined.wishes, refined.drops = newRefiner(newItinerary(s.g, &w.schedule, w.layout), s.budget, d).refine(ctx, min(a.refining, mostRefiningEach*size))
	recycling := refined
	recycling.recycle = 1
	if s.try(ctx, []candidate{refined, recycling}) != nil {
		return nil
	}
	return s.ranking
}
