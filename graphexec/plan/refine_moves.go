package plan

// farthest is the most positions that one change of the refiner spans.
const farthest = 1000

// propose puts a random change at a position on trial, if it finds one, and returns how much that adds to scatter.
func (r *refiner) propose(position int32) (scattered float64, changed bool) {
	if r.dice.below(10) == 0 {
		return 0, r.flip(position)
	}
	to, length := r.destination(position), int32(1)
	if to == none {
		return 0, false
	}
	if r.dice.below(5) == 0 {
		length += int32(r.dice.below(6))
	}
	return r.carry(position, to, length)
}

// anyUse returns one of the uses at a position, or none.
func (r *refiner) anyUse(position int32) int32 {
	t := r.order[position]
	first, end := r.g.uses.starts[t], r.g.uses.starts[t+1]
	if first == end {
		return none
	}
	return first + int32(r.dice.below(int(end-first)))
}

// flip drops an array that was kept after its use at a position, or keeps one that was dropped, often in place of another.
func (r *refiner) flip(position int32) bool {
	use := r.anyUse(position)
	if use == none || r.visits[use].next == none {
		return false
	}
	v := r.visits[use]
	gap := r.at(v.next) - position
	if !v.dropped && float64(gap) < r.fit/4 || gap > farthest {
		return false
	}
	r.drop(use, !v.dropped)
	if !v.dropped || r.dice.below(5) < 2 {
		return true
	}
	rival, longest := int32(none), int32(0)
	for range 16 {
		other := r.anyUse(max(0, position+gap/2-int32(r.dice.below(int(gap+1)))))
		if other == none || other == use || r.visits[other].leaves() {
			continue
		}
		if overlap := min(r.at(r.visits[other].next), position+gap) - max(position, r.at(other)); overlap > longest {
			rival, longest = other, overlap
		}
	}
	if rival != none {
		r.drop(rival, true)
	}
	return true
}

// destination returns another position in a task's stage, nearby or beside another use of one of its arrays, or none.
func (r *refiner) destination(from int32) int32 {
	const nearby, mostHops = 32, 8
	d := r.dice
	to := from + int32(d.length(nearby)*(2*d.below(2)-1))
	if use := r.anyUse(from); use != none && d.below(3) > 0 {
		forwards := d.below(2) == 0
		for range d.length(mostHops) {
			other := r.visits[use].prev
			if forwards {
				other = r.visits[use].next
			}
			if other == none {
				break
			}
			use = other
		}
		to = r.at(use) + int32(d.below(3)) - 1
	}
	if to < 0 || int(to) >= len(r.order) || to == from || max(to-from, from-to) > farthest {
		return none
	}
	if tasks := r.g.w.Tasks; r.g.staged && tasks[r.order[from]].Stage != tasks[r.order[to]].Stage {
		return none
	}
	return to
}

// carry moves a stretch of tasks from one position to another, with those in between that must not be passed.
func (r *refiner) carry(from, to, length int32) (scattered float64, changed bool) {
	const mostCarried = 24
	step, ties := int32(1), &r.succs
	if to < from {
		step, ties = -1, &r.g.preds
	}
	carried := r.carried[:0]
	for at := from; at != to && at != from+length*step; at += step {
		r.isCarried[at], carried = true, append(carried, at)
	}
	for i := 0; i < len(carried) && len(carried) <= mostCarried; i++ {
		for _, t := range ties.row(r.order[carried[i]]) {
			if at := r.position[t]; (to-at)*step >= 0 && !r.isCarried[at] {
				r.isCarried[at], carried = true, append(carried, at)
			}
		}
	}
	for i, at := range carried { // an insertion sort, the nearest to the destination first
		for ; i > 0 && (carried[i-1]-at)*step < 0; i-- {
			carried[i] = carried[i-1]
		}
		r.isCarried[at], carried[i] = false, at
	}
	if r.carried = carried; len(carried) > min(mostCarried, int((to-from)*step)) {
		return 0, false
	}
	patience := int32(r.dice.below(int(min(farthest, 3*r.fit)) + 1))
	for _, at := range carried {
		if t := r.order[at]; at != to {
			scattered -= r.scatter(t)
			r.move(at, to, patience)
			scattered += r.scatter(t)
			r.work += 8 + int((to-at)*step)/16
		}
		to -= step
	}
	return scattered, true
}

// scatter measures how far a task is from the other users of its arrays, in seconds of loads.
func (r *refiner) scatter(t int32) (sum float64) {
	far := func(gap int32) float64 { return float64(gap) / (float64(gap) + r.fit/2) }
	at := r.position[t]
	for use := r.g.uses.starts[t]; use < r.g.uses.starts[t+1]; use++ {
		var distance float64
		switch v := &r.visits[use]; {
		case v.prev != none && v.next != none:
			before, after := r.at(v.prev), r.at(v.next)
			distance = far(at-before) + far(after-at) - far(after-before)
		case v.prev != none:
			distance = far(at - r.at(v.prev))
		case v.next != none:
			distance = far(r.at(v.next) - at)
		}
		sum += float64(distance * r.g.lives[r.g.uses.items[use].life].loadSeconds)
	}
	return sum
}
