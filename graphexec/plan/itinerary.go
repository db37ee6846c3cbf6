package plan

import "slices"

// An itinerary is an order of the tasks that also says when each array leaves the arena.
// It can be changed a little at a time, and the changes can be taken back.
type itinerary struct {
	g        *graph
	order    []int32
	position []int32 // by task
	visits   []visit // by use

	// The changes since the last commit, and the seconds of loads that they add.
	edits   []edit
	shifts  []shift
	traffic float64
}

// A visit is a use's place among the uses of its life.
type visit struct {
	task       int32
	source     int32 // the use that wrote the value which this one leaves, or none
	prev, next int32 // or none
	spills     int32 // for a write, how often its value is dropped
	dropped    bool  // the life leaves the arena before the next use
}

func (v *visit) leaves() bool { return v.dropped || v.next == none }

type edit struct {
	use int32
	old visit
}

// A shift takes a task from one position to another.
type shift struct{ from, to int32 }

// newItinerary follows a schedule and its layout.
func newItinerary(g *graph, s *schedule, l layout) *itinerary {
	it := &itinerary{g: g, order: slices.Clone(s.order), position: make([]int32, g.tasks()), visits: make([]visit, len(g.uses.items))}
	last, stays := filled[int32](len(g.lives), none), l.stays
	for position, t := range s.order {
		it.position[t] = int32(position)
		var arrivals []int32 // for each stay that begins here, the use before
		for ; len(stays) > 0 && stays[0].slot < s.slots.starts[position+1]; stays = stays[1:] {
			arrivals = append(arrivals, last[s.slots.items[stays[0].slot].life])
		}
		for i := g.uses.starts[t]; i < g.uses.starts[t+1]; i++ {
			u := &g.uses.items[i]
			v := visit{task: t, source: none, prev: last[u.life], next: none}
			if v.prev != none {
				v.source, it.visits[v.prev].next = it.visits[v.prev].source, i
			}
			if u.writes {
				v.source = i
			}
			it.visits[i], last[u.life] = v, i
		}
		for _, before := range arrivals {
			if before != none {
				it.drop(before, true)
			}
		}
	}
	it.commit()
	return it
}

// at returns the position of a use.
func (it *itinerary) at(use int32) int32 { return it.position[it.visits[use].task] }

// drops returns, by use, whether its life then leaves the arena before it is used again.
func (it *itinerary) drops() []bool {
	drops := make([]bool, len(it.visits))
	for use, v := range it.visits {
		drops[use] = v.dropped
	}
	return drops
}

func (it *itinerary) commit() { it.edits, it.shifts, it.traffic = it.edits[:0], it.shifts[:0], 0 }

// rewind takes back the changes since the last commit. Either replay or commit must follow.
func (it *itinerary) rewind() {
	for i := len(it.edits) - 1; i >= 0; i-- {
		e := &it.edits[i]
		it.visits[e.use], e.old = e.old, it.visits[e.use]
	}
	for _, s := range slices.Backward(it.shifts) {
		it.shift(s.to, s.from)
	}
}

func (it *itinerary) replay() {
	for i := range it.edits {
		e := &it.edits[i]
		it.visits[e.use], e.old = e.old, it.visits[e.use]
	}
	for _, s := range it.shifts {
		it.shift(s.from, s.to)
	}
}

func (it *itinerary) undo() {
	it.rewind()
	it.commit()
}

func (it *itinerary) edit(use int32) *visit {
	it.edits = append(it.edits, edit{use, it.visits[use]})
	return &it.visits[use]
}

// drop says whether a life leaves the arena between a use and the next.
func (it *itinerary) drop(use int32, dropped bool) {
	if it.visits[use].dropped == dropped {
		return
	}
	v, l, change := it.edit(use), &it.g.lives[it.g.uses.items[use].life], int32(-1)
	if v.dropped = dropped; dropped {
		change = 1
	}
	it.traffic += float64(float64(change) * l.loadSeconds)
	if v.source != none {
		it.edit(v.source).spills += change
	}
}

func (it *itinerary) shift(from, to int32) {
	t, step := it.order[from], int32(1)
	if to < from {
		step = -1
	}
	for i := from; i != to; i += step {
		it.order[i] = it.order[i+step]
		it.position[it.order[i]] = i
	}
	it.order[to], it.position[t] = t, to
}

// move takes the task at one position to another, which must be legal. Each of its arrays
// then stays for the nearer of its neighbouring uses, if that is at most patience away.
func (it *itinerary) move(from, to, patience int32) {
	t := it.order[from]
	it.shift(from, to)
	it.shifts = append(it.shifts, shift{from, to})
	for use := it.g.uses.starts[t]; use < it.g.uses.starts[t+1]; use++ {
		v := it.visits[use]
		prev, next := v.prev, v.next
		for ; prev != none && it.at(prev) > to; prev = it.visits[prev].prev {
			next = prev
		}
		for ; next != none && it.at(next) < to && next != prev; next = it.visits[next].next {
			prev = next
		}
		// Whether the life stays in the arena before this use, and after it.
		before, after := v.prev != none && !it.visits[v.prev].dropped, v.next != none && !v.dropped
		if prev != v.prev {
			it.drop(use, false)
			it.link(v.prev, v.next, before && after)
			before = prev != none && next != none && !it.visits[prev].dropped
			after = before
		} else if before && after || patience == 0 {
			continue
		}
		if !before || !after {
			back, ahead := patience+1, patience+1
			if prev != none {
				back = to - it.at(prev)
			}
			if next != none {
				ahead = it.at(next) - to
			}
			before, after = back <= min(ahead, patience), ahead < back && ahead <= patience
		}
		it.link(prev, use, before)
		it.link(use, next, after)
	}
}

// link makes two uses neighbours. Either may be none.
func (it *itinerary) link(prev, next int32, kept bool) {
	if next != none {
		it.edit(next).prev = prev
	}
	if prev != none {
		it.edit(prev).next = next
		it.drop(prev, !kept && next != none)
	}
}

// affected returns the first and last position whose steps differ since the last commit.
// If none does, from is greater than to.
func (it *itinerary) affected() (from, to int32) {
	from, to = int32(len(it.order)), 0
	affect := func(position int32) { from, to = min(from, position), max(to, position) }
	for _, s := range it.shifts {
		affect(s.from)
		affect(s.to)
	}
	for i := range it.edits {
		e := &it.edits[i]
		old, v := &e.old, &it.visits[e.use]
		storeDiffers := (old.spills == 0) != (v.spills == 0) && !it.g.uses.items[e.use].deliver
		if storeDiffers || old.leaves() != v.leaves() || (old.prev == none) != (v.prev == none) {
			affect(it.at(e.use))
		}
		if old.dropped != v.dropped || old.dropped && old.next != v.next {
			for _, next := range [2]int32{old.next, v.next} {
				if next != none {
					affect(it.at(next))
				}
			}
		}
	}
	return from, to
}
