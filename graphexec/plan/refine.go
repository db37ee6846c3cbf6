package plan

import (
	"context"
	"math"
	"slices"
)

// horizon is how many positions beyond a change the refiner times, at most, to see what it costs.
const horizon = 56

// refiner anneals an itinerary, and judges each change by timing the stretch that it affects.
//
// As in score.go, conversions keep products from being fused with sums.
type refiner struct {
	*itinerary
	dice     dice
	succs    table[int32] // by task
	meanLoad float64      // in seconds
	fit      float64      // the number of mean arrays that the arena holds

	// The clocks before each position and the end of each use's store, as committed
	// and with the change on trial. They are up to date as far as position timed.
	clocks, trial       []clocks
	stored, trialStored []float64
	timed               int32

	carried   []int32 // the positions that a move takes along
	isCarried []bool  // by position
	work      int     // so far, in units of timing one task
}

func newRefiner(it *itinerary, budget int64, d dice) *refiner {
	n, uses := len(it.order), len(it.visits)
	r := &refiner{
		itinerary: it, dice: d, succs: transpose(it.g.preds, n), isCarried: make([]bool, n),
		clocks: make([]clocks, n+1), trial: make([]clocks, n+1), stored: make([]float64, uses), trialStored: make([]float64, uses),
	}
	r.clocks[0].release(vacancy{room: budget})
	room, load := it.g.meanUse()
	r.meanLoad, r.fit = load, float64(budget)/room
	return r
}

// refine sweeps with falling heat until the work is done or the context ends.
// It returns the fastest order that it saw, and the drops that go with it.
func (r *refiner) refine(ctx context.Context, work int) (order []int32, drops []bool) {
	const hot, cold = 0.08, 0.006
	for best := math.Inf(1); ; r.sweep(hot + (cold-hot)*float64(r.work)/float64(work)) {
		r.timeUpTo(int32(len(r.order)))
		if seconds := r.clocks[len(r.order)].end(); seconds < best {
			best, order, drops = seconds, slices.Clone(r.order), r.drops()
		}
		if r.work >= work || ctx.Err() != nil {
			return order, drops
		}
	}
}

// sweep offers a change at each position. The heat is the loss, in mean loads, that is accepted half the time.
func (r *refiner) sweep(heat float64) {
	// Time alone would leave most changes level, so loads and the spread of an array's uses count too.
	const trafficWeight, scatterWeight = 0.35, 0.25
	// A change is not worth timing if it must gain this many mean loads beyond those that it saves.
	const unlikelyGain = 0.15
	for position := range int32(len(r.order)) {
		r.work += 4
		r.timeUpTo(min(int32(len(r.order)), position+horizon))
		scattered, changed := r.propose(position)
		if !changed {
			continue
		}
		allowed := float64(heat*r.meanLoad*r.dice.tolerance()) - float64(scatterWeight*scattered) - float64(trafficWeight*r.traffic)
		if allowed >= min(0, r.traffic)-float64(unlikelyGain*r.meanLoad) && r.accepts(allowed) {
			r.commit()
		} else {
			r.undo()
		}
	}
}

// accepts reports whether the change on trial delays the plan by no more than is allowed, and if so adopts its times.
func (r *refiner) accepts(allowed float64) bool {
	const longest = 1500
	from, to := r.affected()
	if from > to || to-from > longest {
		return false
	}
	if needed := min(int32(len(r.order)), to+horizon); r.timed < needed {
		r.rewind()
		r.timeUpTo(needed)
		r.replay()
	}
	delay, end, settled := r.timeTrial(from, to, allowed)
	r.work += int(end - from)
	if delay > allowed {
		r.copyStores(r.trialStored, r.stored, from, end)
		return false
	}
	r.copyStores(r.stored, r.trialStored, from, end)
	copy(r.clocks[from+1:end+1], r.trial[from+1:end+1])
	if delay != 0 || !settled {
		r.timed = end
	}
	return true
}

// timeTrial times the positions that a change affects, and goes on until the delay has settled or is
// plainly more than is allowed. It stops before position end. An overflow of the arena is an infinite delay.
func (r *refiner) timeTrial(from, to int32, allowed float64) (delay float64, end int32, settled bool) {
	const steadyRuns, plainly, same = 12, 0.2, 1e-6 // the last two in mean loads
	c, steady, tiny := r.clocks[from], 0, same*r.meanLoad
	for end = from; end < min(r.timed, to+horizon) && steady < steadyRuns; {
		if !c.advance(r.itinerary, end, r.trialStored) {
			return math.Inf(1), end, false
		}
		end++
		r.trial[end] = c
		old := &r.clocks[end]
		if int(end) == len(r.order) {
			return c.end() - old.end(), end, false
		}
		if end <= to {
			continue
		}
		run, load := c.run-old.run, c.load-old.load
		delay = (run + load) / 2
		if steady++; math.Abs(load-run) > tiny || math.Abs(c.end()-old.end()-run) > tiny {
			steady = 0
		}
		if min(run, load) > allowed+float64(plainly*r.meanLoad) {
			break
		}
	}
	return delay, end, steady == steadyRuns
}

// timeUpTo brings the committed times up to date. A committed itinerary never overflows the arena.
func (r *refiner) timeUpTo(position int32) {
	for ; r.timed < position; r.timed++ {
		r.clocks[r.timed+1] = r.clocks[r.timed]
		r.clocks[r.timed+1].advance(r.itinerary, r.timed, r.stored)
		r.copyStores(r.trialStored, r.stored, r.timed, r.timed+1)
		r.work++
	}
}

func (r *refiner) copyStores(dst, src []float64, from, to int32) {
	for _, t := range r.order[from:to] {
		for use := r.g.uses.starts[t]; use < r.g.uses.starts[t+1]; use++ {
			dst[use] = src[use]
		}
	}
}
