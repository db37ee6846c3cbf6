package plan

// settleRuns is how many runs ago a place must have been used for its reuse to be
// preferred to growing the arena. It is several times the number of runs that a
// device executes at once, so that reuse does not hold any of them back.
const settleRuns = 32

// allocate returns a held block for a life, or none if the current task's other arrays are in the way.
func (p *placer) allocate(l *life, load bool) int32 {
	if p.fits && p.ownBlock[l.array] != none {
		return p.ownBlock[l.array]
	}
	needed := p.loadClock
	if !load {
		if b := p.recycled(l); b != none {
			return b
		}
		needed = p.runClock
	}
	b := p.arena.bestHole(l.room)
	for b == none {
		oldest := p.oldestCooling()
		if f := p.arena.fresh; f != none {
			if p.arena.blocks[f].room < l.room {
				b = p.ifFits(p.arena.free(f), l.room)
				continue
			}
			if oldest == none || !p.settled(&p.arena.blocks[oldest], needed) {
				b = f
				break
			}
		}
		if oldest == none {
			if b = p.clearWindow(l.room); b == none {
				return none
			}
			break
		}
		p.cooling.pop()
		b = p.ifFits(p.reclaim(oldest), l.room)
	}
	return p.arena.take(b, l.room, p.prefersEnd(b))
}

func (p *placer) ifFits(hole int32, room int64) int32 {
	if p.arena.blocks[hole].room < room {
		return none
	}
	return hole
}

// settled reports whether a cooling block can be reused by the given time at no cost at all.
func (p *placer) settled(b *block, by float64) bool {
	return b.life == none && b.idle <= by && b.lastRun <= p.position-settleRuns
}

// prefersEnd reports whether to fill a hole from its end, so that what is left of
// it lies beside the neighbour that is likely to be freed first.
func (p *placer) prefersEnd(hole int32) bool {
	b := &p.arena.blocks[hole]
	return p.arena.blocks[b.prev].state == cooling && p.arena.blocks[b.next].state == held
}

// oldestCooling returns the block at the top of the heap, or none, after dropping void entries.
func (p *placer) oldestCooling() int32 {
	for len(p.cooling) > 0 {
		top := p.cooling[0]
		if b := &p.arena.blocks[top.id]; b.state == cooling && p.reusable(b) == top.key {
			return top.id
		}
		p.cooling.pop()
	}
	return none
}

// recycled returns the latest block of the right size that the policy allows a run to overwrite, or none.
func (p *placer) recycled(l *life) int32 {
	const looks = 64
	list := p.recent[l.size]
	for i := len(list) - 1; i >= max(0, len(list)-looks); i-- {
		id := list[i]
		b := &p.arena.blocks[id]
		void := b.state != cooling || b.life != none || b.room != l.room
		if !void && (b.idle > p.runClock || b.lastRun > p.position-p.recycle) {
			continue
		}
		list = append(list[:i], list[i+1:]...)
		if p.recent[l.size] = list; !void {
			return id
		}
	}
	return none
}

// clearWindow makes a hole of at least room bytes out of the neighbouring blocks
// that are cheapest to give up, and returns it. It returns none if the current
// task's arrays are in the way of every window.
func (p *placer) clearWindow(room int64) int32 {
	first := p.cheapestWindow(room)
	if first == none {
		return none
	}
	for b := first; ; b = p.arena.blocks[b].next {
		switch block := &p.arena.blocks[b]; block.state {
		case held:
			p.evict(block.life)
			b = p.reclaim(b)
		case cooling:
			b = p.reclaim(b)
		case fresh:
			b = p.arena.free(b)
		}
		if p.arena.blocks[b].room >= room {
			p.cursor = p.arena.blocks[b].next
			return b
		}
	}
}

// cheapestWindow returns the first block of the window. In an arena of many blocks
// it settles for the best of a stretch, and the next search goes on from there.
func (p *placer) cheapestWindow(room int64) int32 {
	const stretch = 512
	blocks := p.arena.blocks
	start := p.cursor
	if len(blocks) <= stretch || blocks[start].state == spare {
		start = 0
	}
	current := p.s.slots.starts[p.position+1]
	// The cost of a block is the copying that it causes, weighted by how soon that is due.
	cost := func(b *block) float64 {
		if b.life == none {
			return 0
		}
		t, l := &p.tenants[b.life], &p.g.lives[b.life]
		seconds := l.loadSeconds
		if t.unsaved != none {
			seconds += l.storeSeconds
		}
		return seconds + seconds/float64(1+(t.next-current)/16)
	}
	var (
		best, left    = int32(none), start
		bestCost, sum float64
		size          int64
	)
	for right, looked, laps := start, 0, 0; laps < 2 && (best == none || looked < stretch); right = blocks[right].next {
		looked++
		b := &blocks[right]
		if right == 0 || b.state == held && p.tenants[b.life].next < current {
			if right == 0 {
				laps++
			}
			left, sum, size = b.next, 0, 0
			continue
		}
		sum += cost(b)
		for size += b.room; size >= room; left = blocks[left].next {
			if best == none || sum < bestCost {
				best, bestCost = left, sum
			}
			sum -= cost(&blocks[left])
			size -= blocks[left].room
		}
	}
	return best
}
