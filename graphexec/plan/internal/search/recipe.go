package search

import (
	"github.com/cuflume/cuflume/graphexec/plan/internal/anneal"
	"github.com/cuflume/cuflume/graphexec/plan/internal/flat"
	"github.com/cuflume/cuflume/graphexec/plan/internal/graph"
	"github.com/cuflume/cuflume/graphexec/plan/internal/order"
	"github.com/cuflume/cuflume/graphexec/plan/internal/place"
	"github.com/cuflume/cuflume/graphexec/plan/internal/simulate"
)

// candidate is a recipe with what has been worked out for it.
type candidate struct {
	recipe
	simulate.Result
	groups    *flat.Table[int32] // for inGroups, once they are formed
	preferred []int32            // for explicit, the order to follow as far as is legal
	drops     []bool             // by use, whether its range then leaves the arena; or nil, to leave that to the placer
}

// recipe identifies a candidate.
type recipe struct {
	ordering
	policy
}

// family is a way to order tasks.
type family uint8

const (
	asWritten family = iota
	depthFirst
	inGroups
	inStrips
	leftLooking
	explicit
)

// ordering holds the arguments of the methods of package order.
type ordering struct {
	family     family
	bands      int32            // for depthFirst
	capacity   int64            // for inGroups and leftLooking, in hundredths of the budget
	interleave order.Interleave // for inGroups
	strips     order.Strips     // for inStrips
	id         uint64           // for explicit, tells the candidates apart
	window     int              // for Paced, or 0
	gap        int32            // for Spread, or 0
}

// policy is a [place.Policy] in units that suit every program.
type policy struct {
	headroom     int64 // in hundredths of the budget
	keepWithin   int32 // runs, in tenths of the number of arrays that fill the budget
	reuseAfter   int32
	reserveAhead int32
}

var (
	// usual is the policy from which the others depart.
	usual = policy{headroom: 20, keepWithin: 27, reuseAfter: 8}
	// roomy is for orders that hold little at a time but for the arrays that they are about to use.
	roomy = policy{headroom: 50, keepWithin: 27, reuseAfter: 8}
	// tight is for orders that need nearly all the budget for what they reuse.
	tight = policy{headroom: 8, keepWithin: 5, reuseAfter: 1}
	// compact is roomy for tasks whose scratch memory is large, which it keeps in one place.
	compact = policy{headroom: 50, keepWithin: 27, reuseAfter: 1}
	// brief is for expanded derivations, whose sources should load early into all the room that is not needed soon.
	brief = policy{headroom: 100, keepWithin: 27, reuseAfter: 2}
)

func newCandidate(o ordering, p policy) candidate { return candidate{recipe: recipe{o, p}} }

// explicitly returns a candidate that follows a list of all the tasks.
func explicitly(preferred []int32, p policy, rng anneal.RNG) candidate {
	return candidate{recipe: recipe{ordering{family: explicit, id: rng.Uint64()}, p}, preferred: preferred}
}

// order returns a candidate's order, which is valid until o is next used.
func (s *Search) order(o *order.Orderer, c *candidate) []int32 {
	o.Reset()
	var tasks []int32
	switch c.family {
	case asWritten:
		tasks = s.written
	case explicit:
		tasks = o.Follow(c.preferred)
	case depthFirst:
		tasks = o.DepthFirst(c.bands)
	case inStrips:
		tasks = o.InStrips(c.strips)
	case leftLooking:
		tasks = o.LeftLooking(s.share(c.capacity))
	case inGroups:
		if c.groups == nil {
			c.groups = new(o.FormGroups(s.chains(), s.share(c.capacity)))
		}
		tasks = o.Grouped(s.chains(), *c.groups, c.interleave)
	}
	if c.window > 0 {
		tasks = o.Paced(tasks, c.window, s.g.Program.Link.LoadSeconds(s.budget/2))
	}
	if c.gap > 0 {
		tasks = o.Spread(tasks, c.gap)
	}
	return o.ByStage(tasks)
}

func (s *Search) placePolicy(p policy) place.Policy {
	usesPerRun := float64(len(s.g.Uses.Items)) / float64(max(1, s.g.Tasks()))
	runs := float64(p.keepWithin) / 10 * s.runsThatFit() * usesPerRun
	return place.Policy{Headroom: s.share(p.headroom), KeepWithin: int32(min(1<<30, runs*usesPerRun)), ReuseAfter: p.reuseAfter, ReserveAhead: p.reserveAhead}
}

// share returns some hundredths of the budget.
func (s *Search) share(hundredths int64) int64 {
	return s.budget / graph.Alignment * hundredths / 100 * graph.Alignment
}

// runsThatFit returns how many average runs the budget holds if they share nothing.
func (s *Search) runsThatFit() float64 { return float64(s.budget) / max(1, s.g.MeanTaskRoom) }

// gap returns a distance between dependent tasks that the budget is likely to afford.
func (s *Search) gap() int32 {
	const streams = 6
	return int32(min(streams, s.runsThatFit()/3))
}
