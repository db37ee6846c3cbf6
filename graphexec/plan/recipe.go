package plan

import "slices"

// family is a way to order tasks.
type family uint8

const (
	asGiven family = iota // program order, or Options.Order
	depthFirst
	inGroups
	inStrips
)

// recipe holds everything that determines a candidate plan. The numbers in this
// file only say where to look: the simulation decides.
type recipe struct {
	family   family
	bands    int32  // for depthFirst
	skew     skew   // for inStrips
	capacity int64  // for inGroups, in hundredths of the budget
	sweep    sweep  // for inGroups
	window   int    // for pace, or 0
	gap      int32  // for spread, or 0
	shuffle  uint64 // tells apart the candidates that have wishes

	slack   int64 // in hundredths of the budget
	guard   int32 // in tenths of the number of arrays that fill the budget, as a number of runs
	recycle int32
	notice  int32
}

// ordering returns r without the choices that leave the order alone.
func (r recipe) ordering() recipe {
	r.slack, r.guard, r.recycle, r.notice = 0, 0, 0, 0
	return r
}

// share returns some hundredths of the budget.
func (s *searcher) share(hundredths int64) int64 {
	return s.budget / Alignment * hundredths / 100 * Alignment
}

func (s *searcher) policy(r recipe) policy {
	usesPerRun := float64(len(s.g.uses.items)) / float64(max(1, s.g.tasks()))
	runs := float64(r.guard) / 10 * s.runsThatFit() * usesPerRun
	return policy{slack: s.share(r.slack), guard: int32(min(1<<30, runs*usesPerRun)), recycle: r.recycle, notice: r.notice}
}

// runsThatFit returns how many average runs the budget holds if they share nothing.
func (s *searcher) runsThatFit() float64 { return float64(s.budget) / max(1, s.g.meanTaskRoom) }

// gap returns a distance between dependent tasks that the budget is likely to afford.
func (s *searcher) gap() int32 {
	const streams = 6
	return int32(min(streams, s.runsThatFit()/3))
}

// plain is the recipe from which the others depart.
var plain = recipe{slack: 20, guard: 27, recycle: 8}

func (s *searcher) givenOnly() []candidate { return []candidate{{recipe: plain}} }

// large reports whether to try fewer candidates. A large workload is slow to
// score, and is also less sensitive to the exact size of its groups.
func (s *searcher) large() bool { return s.g.size() > 100_000 }

// families proposes each way of ordering, and the more promising one at many scales.
func (s *searcher) families() []candidate {
	bands, windows, capacities := []int32{1, 2, 3, 4, 6, 8, 12, 16, 24}, []int{4, 16, 64}, []int64{35, 50, 65, 80}
	accumulates := s.g.accumulates()
	switch {
	case s.large() && accumulates:
		bands, windows, capacities = []int32{1, 6}, nil, []int64{40, 55, 65, 75}
	case s.large():
		bands, windows, capacities = []int32{1, 2, 4, 8, 20}, []int{16}, []int64{60}
	case accumulates:
		bands, windows, capacities = []int32{1, 4, 12}, nil, []int64{35, 42, 48, 53, 58, 62, 66, 70, 73, 76, 79, 82}
	}
	round := s.givenOnly()
	propose := func(change func(*recipe)) {
		r := plain
		change(&r)
		round = append(round, candidate{recipe: r})
	}
	for _, capacity := range capacities {
		propose(func(r *recipe) {
			r.family, r.capacity, r.gap, r.slack = inGroups, capacity, s.gap(), 50
			r.sweep = sweep{head: 2, firstHead: 3, lastTail: 3, asJoined: true}
		})
	}
	for _, count := range bands {
		if count == 1 || count <= s.g.maxDepth/2 {
			propose(func(r *recipe) { r.family, r.bands = depthFirst, count })
		}
	}
	for _, window := range windows {
		propose(func(r *recipe) { r.family, r.bands, r.window, r.slack = depthFirst, 1, window, 50 })
	}
	return round
}

// tight is the recipe for orders that need nearly all the budget for what they reuse.
var tight = recipe{slack: 8, guard: 5, recycle: 1}

// smallGroups proposes groups that leave room for their inputs to stay as well, for chains that cannot advance together.
func (s *searcher) smallGroups() []candidate {
	const whole = 64 // as a head, runs most chains from end to end
	var round []candidate
	for _, capacity := range []int64{3, 4, 6, 9, 12, 16, 20, 25, 35, 50} {
		for _, head := range []int32{0, whole} {
			r := tight
			r.family, r.capacity, r.sweep = inGroups, capacity, sweep{head: head, firstHead: head, asJoined: true}
			round = append(round, candidate{recipe: r})
		}
	}
	return round
}

// skews proposes bands of strips in many shapes.
func (s *searcher) skews() []candidate {
	var round []candidate
	for _, strips := range []int{1, 2, 3, 4, 6} {
		for _, height := range []int32{2, 3, 4, 6, 8} {
			for _, asListed := range []bool{false, true} {
				r := tight
				r.family, r.skew = inStrips, skew{height: height, strips: strips, asListed: asListed}
				round = append(round, candidate{recipe: r})
			}
		}
	}
	return round
}

// reshapings varies the best strips, which may still be behind other orders.
func (s *searcher) reshapings() []candidate {
	var round []candidate
	few := 3
	for _, c := range s.ranking {
		if c.family != inStrips {
			continue
		}
		for _, change := range []func(*skew){
			func(k *skew) { k.turning = !k.turning },
			func(k *skew) { k.lean++ },
			func(k *skew) { k.lean += 3 },
			func(k *skew) { k.strips++ },
			func(k *skew) { k.height++ },
			func(k *skew) { k.height, k.lean, k.turning = k.height+1, k.lean+2, true },
		} {
			varied := c
			change(&varied.skew)
			round = append(round, varied)
		}
		if few--; few == 0 {
			break
		}
	}
	return round
}

// interleavings varies the order at short range.
func (s *searcher) interleavings() []candidate {
	return s.vary(2,
		func(r *recipe) { r.gap = 0 },
		func(r *recipe) { r.gap = s.gap() / 2 },
		func(r *recipe) { r.gap = s.gap() },
		func(r *recipe) { r.sweep.asJoined = false },
		func(r *recipe) { r.sweep.head, r.sweep.firstHead = 0, 0 },
		func(r *recipe) { r.sweep.head = 0 },
		func(r *recipe) { r.sweep.head = 3 },
		func(r *recipe) { r.sweep.head, r.sweep.tail = 2, 2 },
		func(r *recipe) { r.slack = r.slack * 2 / 5 },
	)
}

// policies varies the use of the arena, and last details of the order.
func (s *searcher) policies() []candidate {
	changes := []func(*recipe){
		func(r *recipe) { r.recycle = 0 },
		func(r *recipe) { r.recycle = 1 },
		func(r *recipe) { r.slack, r.guard = 20, 0 },
		func(r *recipe) { r.slack, r.guard = 100, 14 },
		func(r *recipe) { r.slack, r.guard = 100, 50 },
	}
	for _, slack := range []int64{0, 6, 12, 25, 100} {
		changes = append(changes, func(r *recipe) { r.slack = slack })
	}
	if slices.ContainsFunc(s.g.lives, func(l life) bool { return l.bulky(s.budget) }) {
		changes = append(changes, func(r *recipe) { r.notice = 1 }, func(r *recipe) { r.notice = 3 })
	}
	if s.reorder {
		changes = append(changes,
			func(r *recipe) { r.gap = s.gap()*3/2 + 1 },
			func(r *recipe) { r.sweep.firstHead = 0 },
			func(r *recipe) { r.sweep.tail = 2 },
			func(r *recipe) { r.sweep.lastTail = 5 },
		)
	}
	return s.vary(1, changes...)
}

// vary proposes changes to the best few candidates that differ in their scores.
func (s *searcher) vary(few int, changes ...func(*recipe)) []candidate {
	if s.large() {
		few = 1
	}
	var round []candidate
	for i, c := range s.ranking {
		if i > 0 && c.score == s.ranking[i-1].score {
			continue
		}
		if few--; few < 0 {
			break
		}
		for _, change := range changes {
			varied := c
			if change(&varied.recipe); varied.family != inGroups {
				varied.sweep = sweep{}
			}
			round = append(round, varied)
		}
	}
	return round
}
