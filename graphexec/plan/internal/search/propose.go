package search

import (
	"context"
	"slices"

	"github.com/cuflume/cuflume/graphexec/plan/internal/graph"
	"github.com/cuflume/cuflume/graphexec/plan/internal/order"
	"github.com/cuflume/cuflume/graphexec/plan/internal/place"
)

// scales holds the sizes at which the first passes try each family.
type scales struct {
	capacities []int64
	bands      []int32
	windows    []int
}

// scales gives the most candidates to the family that is most likely to win.
func (s *Search) scales() scales {
	switch size, accumulates := s.g.Size(), s.g.Accumulates(); {
	case size > hugeSize && accumulates:
		return scales{capacities: []int64{55, 75}, bands: []int32{1}}
	case size > hugeSize:
		return scales{capacities: []int64{60}, bands: []int32{1, 4, 20}, windows: []int{16}}
	case size > largeSize && accumulates:
		return scales{capacities: []int64{40, 55, 65, 75}, bands: []int32{1, 6}}
	case size > largeSize:
		return scales{capacities: []int64{60}, bands: []int32{1, 2, 4, 8, 20}, windows: []int{16}}
	case accumulates:
		return scales{capacities: []int64{35, 42, 48, 53, 58, 62, 66, 70, 73, 76, 79, 82}, bands: []int32{1, 4, 12}}
	}
	return scales{capacities: []int64{35, 50, 65, 80}, bands: []int32{1, 2, 3, 4, 6, 8, 12, 16, 24}, windows: []int{4, 16, 64}}
}

func (s *Search) asWritten() []candidate { return []candidate{newCandidate(ordering{}, usual)} }

func (s *Search) groups() (batch []candidate) {
	interleave := order.Interleave{Head: 2, FirstHead: 3, LastTail: 3, AsJoined: true}
	for _, capacity := range s.scales().capacities {
		batch = append(batch, newCandidate(ordering{family: inGroups, capacity: capacity, interleave: interleave, gap: s.gap()}, roomy))
		if s.g.Program.IgnoresScratch { // Derived inputs may be so large that only those of one side of a block can stay.
			batch = append(batch, newCandidate(ordering{family: inGroups, capacity: capacity, gap: s.gap()}, compact))
		}
	}
	return batch
}

func (s *Search) depthFirst() (batch []candidate) {
	for _, bands := range s.scales().bands {
		if bands == 1 || bands <= s.g.MaxDepth/2 {
			batch = append(batch, newCandidate(ordering{family: depthFirst, bands: bands}, usual))
		}
	}
	return batch
}

func (s *Search) paced() (batch []candidate) {
	for _, window := range s.scales().windows {
		batch = append(batch, newCandidate(ordering{family: depthFirst, bands: 1, window: window}, roomy))
	}
	return batch
}

// leftLooking proposes groups for a program whose chains cannot advance apart.
func (s *Search) leftLooking() (batch []candidate) {
	for _, capacity := range []int64{45, 55, 65, 75, 85} {
		batch = append(batch, newCandidate(ordering{family: leftLooking, capacity: capacity, gap: s.gap() / 2}, policy{headroom: 100, keepWithin: 5, reuseAfter: 1}))
	}
	return batch
}

// hasWideTasks reports whether the program mostly updates arrays in place, and some task writes many at once.
func (s *Search) hasWideTasks() bool {
	const many = 6
	return s.evicts() && s.g.Accumulates() && slices.ContainsFunc(s.g.Program.Tasks, func(t graph.Task) bool { return len(t.Writes) >= many })
}

// smallGroups proposes groups that leave room for their inputs to stay as well, for chains that cannot advance together.
func (s *Search) smallGroups() (batch []candidate) {
	const whole = 64 // as a head, runs most chains from end to end
	for _, capacity := range []int64{3, 4, 6, 9, 12, 16, 20, 25, 35, 50} {
		for _, head := range []int32{0, whole} {
			interleave := order.Interleave{Head: head, FirstHead: head, AsJoined: true}
			batch = append(batch, newCandidate(ordering{family: inGroups, capacity: capacity, interleave: interleave}, tight))
		}
	}
	return batch
}

func (s *Search) strips() (batch []candidate) {
	for _, count := range []int{1, 2, 3, 4, 6} {
		for _, height := range []int32{2, 3, 4, 6, 8} {
			for _, asListed := range []bool{false, true} {
				batch = append(batch, newCandidate(ordering{family: inStrips, strips: order.Strips{Height: height, Count: count, AsListed: asListed}}, tight))
			}
		}
	}
	return batch
}

var stripChanges = []func(*recipe){
	func(r *recipe) { r.strips.Zigzag = !r.strips.Zigzag },
	func(r *recipe) { r.strips.Taper++ },
	func(r *recipe) { r.strips.Taper += 3 },
	func(r *recipe) { r.strips.Count++ },
	func(r *recipe) { r.strips.Height++ },
	func(r *recipe) {
		r.strips.Height, r.strips.Taper, r.strips.Zigzag = r.strips.Height+1, r.strips.Taper+2, true
	},
}

// reshapeStrips climbs from the best few strips, which may still be behind other orders.
func (s *Search) reshapeStrips(ctx context.Context, _ float64) error {
	const rounds, few = 3, 3
	for range rounds {
		strips := slices.DeleteFunc(slices.Clone(s.ranking), func(c candidate) bool { return c.family != inStrips })
		if err := s.try(ctx, vary(strips[:min(few, len(strips))], stripChanges...)); err != nil {
			return err
		}
	}
	return nil
}

// interleavings varies the best orders at short range.
func (s *Search) interleavings() []candidate {
	few := 2
	if s.g.Size() > largeSize {
		few = 1
	}
	return vary(s.leaders(few),
		func(r *recipe) { r.gap = 0 },
		func(r *recipe) { r.gap = s.gap() / 2 },
		func(r *recipe) { r.gap = s.gap() },
		func(r *recipe) { r.interleave.AsJoined = false },
		func(r *recipe) { r.interleave.Head, r.interleave.FirstHead = 0, 0 },
		func(r *recipe) { r.interleave.Head = 0 },
		func(r *recipe) { r.interleave.Head = 3 },
		func(r *recipe) { r.interleave.Head, r.interleave.Tail = 2, 2 },
		func(r *recipe) { r.headroom = r.headroom * 2 / 5 },
	)
}

// placements varies the best candidate's use of the arena, and last details of its order.
func (s *Search) placements() []candidate {
	if s.g.Size() > hugeSize {
		return vary(s.leaders(1), func(r *recipe) { r.headroom = 6 }, func(r *recipe) { r.headroom = 100 })
	}
	changes := []func(*recipe){
		func(r *recipe) { r.reuseAfter = 0 },
		func(r *recipe) { r.reuseAfter = 1 },
		func(r *recipe) { r.headroom, r.keepWithin = 20, 0 },
		func(r *recipe) { r.headroom, r.keepWithin = 100, 14 },
		func(r *recipe) { r.headroom, r.keepWithin = 100, 50 },
	}
	for _, headroom := range []int64{0, 6, 12, 25, 100} {
		changes = append(changes, func(r *recipe) { r.headroom = headroom })
	}
	if slices.ContainsFunc(s.g.Ranges, func(l graph.LiveRange) bool { return place.IsLarge(&l, s.budget) }) {
		changes = append(changes, func(r *recipe) { r.reserveAhead = 1 }, func(r *recipe) { r.reserveAhead = 3 })
	}
	if !s.fixedOrder {
		changes = append(changes,
			func(r *recipe) { r.gap = s.gap()*3/2 + 1 },
			func(r *recipe) { r.interleave.FirstHead = 0 },
			func(r *recipe) { r.interleave.Tail = 2 },
			func(r *recipe) { r.interleave.LastTail = 5 },
		)
	}
	return vary(s.leaders(1), changes...)
}

// leaders returns up to n of the best candidates, with different scores.
func (s *Search) leaders(n int) []candidate {
	leaders := slices.CompactFunc(slices.Clone(s.ranking), func(a, b candidate) bool { return a.Score == b.Score })
	return leaders[:min(n, len(leaders))]
}

// vary applies each change to each candidate.
func vary(candidates []candidate, changes ...func(*recipe)) (batch []candidate) {
	for _, c := range candidates {
		for _, change := range changes {
			varied := c
			if change(&varied.recipe); varied.family != inGroups {
				varied.interleave = order.Interleave{}
			}
			batch = append(batch, varied)
		}
	}
	return batch
}
