package search

import (
	"context"
	"math"
)

// pass is one step of the search.
type pass struct {
	name string
	when condition
	// A pass either proposes candidates or has a method of its own, which is given its allowance of work.
	propose func(*Search) []candidate
	improve func(s *Search, ctx context.Context, work float64) error
	// concurrent says that the pass does not depend on the outcome of the one before. It runs
	// whenever that one does, and their candidates are scored together, which keeps more cores busy.
	concurrent bool
	// reorders says that the pass makes orders from nothing, rather than vary the best so far.
	reorders bool
	// effort is zero for a regular pass. A pass with an effort is optional.
	effort effort
}

// condition says when a pass runs. The zero value means whenever the order is free.
type condition struct {
	fixedOrder bool    // it also runs when the order is given
	above      float64 // what the best plan's time over the floor must exceed, or 0
	minTasks   int
	maxSize    int // or 0
	and        func(*Search) bool
}

// effort bounds the work of an optional pass. The unit of work is the scoring of one task or use,
// so it is the same on every machine, and one candidate takes the graph's size.
type effort struct {
	// The allowance is perSize times the graph's size, and at most limit.
	perSize, limit float64
	// Unless the search is thorough, the pass gets only this share of the work that one run of the plan could repay.
	// It is skipped if that is less than its allowance, unless it is divisible.
	share     float64
	divisible bool
}

const (
	// goodEnough is the cautious score, over the floor, at which another regular pass would cost more time than it could save.
	goodEnough = 1.007
	// largeSize is that of a graph for which the regular passes try fewer candidates.
	// It is slow to score, and less sensitive to the exact size of its groups.
	largeSize = 100_000
	// From longSize on, passes are scored one at a time, and the search ends as soon
	// as the best score is within goodEnough of a lower bound.
	longSize = 300_000
	// hugeSize is that of a graph for which they try fewer still. Each candidate then takes about a second.
	hugeSize = 1_500_000
	// A core does workPerSecond, and a search may hope to save this share of the time above the floor.
	workPerSecond, savable = 2e7, 0.5
	// localSearchAbove is the time over the floor above which the local search starts, and at which it stops.
	localSearchAbove = 1.05
	// restartAbove is the time over the floor above which a local search that is stuck starts again from another candidate.
	restartAbove = 1.12
	// Unless the search is thorough, a plan this far above the floor is taken to be bound by its traffic, which no local change cures.
	trafficBound = 1.6
)

// passes returns the search. It is a function only because the passes that derive search in turn.
func passes() []pass {
	unlimited := math.Inf(1)
	return []pass{
		{name: "derive first", improve: (*Search).deriveFirst, when: condition{fixedOrder: true, and: (*Search).canDerive}},
		{name: "as written", propose: (*Search).asWritten, when: condition{fixedOrder: true}},
		{name: "groups", propose: (*Search).groups, concurrent: true, reorders: true},
		{name: "depth first", propose: (*Search).depthFirst, concurrent: true, reorders: true},
		{name: "paced", propose: (*Search).paced, concurrent: true, reorders: true},
		{name: "left-looking", propose: (*Search).leftLooking, reorders: true, when: condition{above: 1.05, and: (*Search).hasWideTasks}},
		{name: "interleaving", propose: (*Search).interleavings, when: condition{maxSize: hugeSize, and: (*Search).improvable}},
		{name: "placement", propose: (*Search).placements, when: condition{fixedOrder: true, and: (*Search).improvable}},
		{name: "derive again", improve: (*Search).deriveAgain, when: condition{fixedOrder: true, and: (*Search).canDerive}},

		{
			name: "strips", propose: (*Search).strips, reorders: true,
			when:   condition{above: 1.08, minTasks: 32, maxSize: largeSize},
			effort: effort{perSize: 150, limit: unlimited, share: 1}, // for this pass and the next four
		},
		{name: "small groups", propose: (*Search).smallGroups, concurrent: true, reorders: true},
		{name: "strip shapes", improve: (*Search).reshapeStrips, when: condition{and: ran("strips")}},
		{name: "interleaving again", propose: (*Search).interleavings, when: condition{and: gainedSince("strips")}},
		{name: "placement again", propose: (*Search).placements, when: condition{and: gainedSince("strips")}},
		{
			name: "local search", improve: (*Search).localSearch,
			when:   condition{above: localSearchAbove, maxSize: 10_000, and: (*Search).notTrafficBound},
			effort: effort{perSize: 6000, limit: 1e7, share: 0.25, divisible: true},
		},
		{
			name: "annealing", improve: (*Search).anneal,
			when:   condition{above: 1.12, minTasks: 200, maxSize: largeSize, and: (*Search).evicts},
			effort: effort{perSize: 8000, limit: 4.3e7, share: 0.5},
		},
	}
}

func (s *Search) holds(c condition) bool {
	if s.fixedOrder && !c.fixedOrder || s.g.Tasks() < c.minTasks || c.maxSize > 0 && s.g.Size() > c.maxSize {
		return false
	}
	return (c.above == 0 || s.isAbove(c.above)) && (c.and == nil || c.and(s))
}

func (s *Search) isAbove(ratio float64) bool { return s.ranking[0].Seconds > ratio*s.floor }

// unbeatable reports whether a long search has nothing left to gain.
func (s *Search) unbeatable() bool {
	return s.g.Size() >= longSize && len(s.ranking) > 0 && s.ranking[0].Score <= goodEnough*s.leastScore()
}

// improvable is always true of a given order, which has had only one candidate.
func (s *Search) improvable() bool { return s.fixedOrder || s.ranking[0].Cautious > goodEnough*s.floor }

func (s *Search) evicts() bool { return s.budget < s.g.Room }

func (s *Search) notTrafficBound() bool { return s.level == Thorough || !s.isAbove(trafficBound) }

func ran(name string) func(*Search) bool {
	return func(s *Search) bool {
		_, ok := s.scoreBefore[name]
		return ok
	}
}

func gainedSince(name string) func(*Search) bool {
	return func(s *Search) bool { return s.ranking[0].Score < s.scoreBefore[name] }
}

// allowance returns the work that an optional pass may do, or 0 if it is not worth starting.
func (s *Search) allowance(e effort) float64 {
	work := min(e.perSize*float64(s.g.Size()), e.limit)
	repaid := (s.ranking[0].Seconds - s.floor) * (savable * workPerSecond) * e.share
	switch {
	case s.level == Thorough || repaid >= work:
		return work
	case e.divisible:
		return repaid
	}
	return 0
}
