package plan

import (
	"context"
	"math/rand/v2"
	"slices"
)

// polish improves the best candidate by random local changes. It is for small, irregular
// workloads that end well above their floor, but not so far above that traffic must be the cause.
// When it is stuck and still far off, it starts again from the next best candidate.
func (s *searcher) polish(ctx context.Context, thorough bool) error {
	const (
		closeEnough, worthRestarts, hopeless = 1.05, 1.12, 1.6
		perRound, maxRounds                  = 8, 2048
		maxSize, maxEffort                   = 10_000, 1e7
	)
	if !thorough && s.ranking[0].seconds > hopeless*s.floor || s.g.size() > maxSize {
		return nil
	}
	effort := maxEffort
	if !thorough {
		effort = min(effort, s.worthwhileEffort()/4)
	}
	rounds, patience := int(min(maxRounds, effort/float64(perRound*s.g.size()))), min(64, 1+s.g.tasks()/2)
	starts := slices.CompactFunc(s.ranking, func(a, b candidate) bool { return a.score == b.score })
	best, random := starts[0], dice{rand.NewPCG(1, 1)}
	for _, start := range starts[:min(len(starts), 1+s.g.tasks()/8)] {
		s.ranking = []candidate{start}
		for idle := 0; rounds > 0 && idle < patience && s.ranking[0].seconds > closeEnough*s.floor; rounds-- {
			before := s.ranking[0].score
			if err := s.try(ctx, s.shuffles(random, perRound)); err != nil {
				return err
			}
			if idle++; s.ranking[0].score < before*(1-1e-4) {
				idle = 0
			}
			// Of equals it goes on from the latest, so as to cross level ground.
			for len(s.ranking) > 1 && s.ranking[1].score == s.ranking[0].score {
				s.ranking = s.ranking[1:]
			}
			s.ranking = s.ranking[:1]
		}
		if s.ranking[0].score < best.score {
			best = s.ranking[0]
		}
		if best.seconds <= worthRestarts*s.floor {
			break
		}
	}
	s.ranking = []candidate{best}
	return nil
}

// shuffles proposes changes to the best candidate. Most swap two neighbouring stretches
// of its order as far as is legal, and some change its use of the arena.
func (s *searcher) shuffles(d dice, count int) []candidate {
	best := s.ranking[0]
	order, n := s.order(&orderer{graph: s.g}, &best), s.g.tasks()
	loaded := s.g.firstLoads(order)
	// A task that loads much tends to begin a stretch that belongs together.
	landmark := func() int {
		position, _ := slices.BinarySearch(loaded, 1+int64(d.Uint64()%uint64(1+loaded[n-1]/8*9)))
		return position
	}
	round := make([]candidate, count)
	for i := range round {
		c := &round[i]
		*c = best.following(order, d)
		middle := 1 + d.below(n-1)
		cuts := []int{max(0, middle-d.length(n)), middle, min(n, middle+d.length(n))}
		for range d.below(4) {
			cuts[d.below(3)] = landmark()
		}
		slices.Sort(cuts)
		switch from, to, end := cuts[0], cuts[1], cuts[2]; d.below(8) {
		case 0:
		case 1, 2:
			c.wishes = s.g.postpone(order, from, to, end)
		case 3:
			c.wishes = s.g.postpone(order, from, from+1, end)
		default:
			c.wishes = slices.Concat(order[:from], order[to:end], order[from:to], order[end:])
		}
		if d.below(4) == 0 {
			c.slack, c.guard = oneOf[int64](d, 0, 6, 12, 25, 50, 100), oneOf[int32](d, 0, 5, 14, 27, 50)
			c.recycle, c.notice = oneOf[int32](d, 0, 1, 8), oneOf[int32](d, 0, 1, 2, 4)
		}
	}
	return round
}

// firstLoads returns, for each position, the room of the lives that have begun with a load by then.
func (g *graph) firstLoads(order []int32) []int64 {
	loaded, seen := make([]int64, len(order)), make([]bool, len(g.lives))
	var sum int64
	for position, t := range order {
		for _, u := range g.uses.row(t) {
			if u.reads && !seen[u.life] {
				sum += g.lives[u.life].room / Alignment
			}
			seen[u.life] = true
		}
		loaded[position] = sum
	}
	return loaded
}

// postpone moves the tasks from one position up to another, and whatever depends on them, behind the others before end.
func (g *graph) postpone(order []int32, from, to, end int) []int32 {
	late := make([]bool, len(order))
	moved, held := append(make([]int32, 0, len(order)), order[:from]...), []int32(nil)
	for i, t := range order[from:end] {
		if late[t] = from+i < to || slices.ContainsFunc(g.preds.row(t), func(pred int32) bool { return late[pred] }); late[t] {
			held = append(held, t)
		} else {
			moved = append(moved, t)
		}
	}
	return append(append(moved, held...), order[end:]...)
}
