package plan

import "math"

// clocks is the state of the three queues between two runs, in an arena that is treated
// as a fluid: a life can take any free bytes. For arrays of one size that is exact.
type clocks struct {
	run, load, store float64
	count            int
	free             [8]vacancy // the earliest first
}

// A vacancy is room that is idle from some time on.
type vacancy struct {
	time float64
	room int64
}

// take removes the room that has been idle longest, and returns when all of it is. It fails if there is too little.
func (c *clocks) take(room int64) (time float64, ok bool) {
	for i := range c.count {
		if v := &c.free[i]; v.room < room {
			room -= v.room
			continue
		}
		time = c.free[i].time
		if c.free[i].room -= room; c.free[i].room == 0 {
			i++
		}
		if i > 0 {
			c.count -= i
			for j := range c.count {
				c.free[j] = c.free[j+i]
			}
		}
		return time, true
	}
	return 0, false
}

// takeLatest is take for a run's output, which leaves the longest idle room to loads if it can.
func (c *clocks) takeLatest(room int64) (time float64, ok bool) {
	for i := c.count - 1; i >= 0; i-- {
		if v := &c.free[i]; v.time <= c.run && v.room >= room {
			if v.room -= room; v.room == 0 {
				c.remove(i)
			}
			return 0, true
		}
	}
	return c.take(room)
}

func (c *clocks) release(v vacancy) {
	if c.count == len(c.free) {
		c.mergeClosest()
	}
	i := c.count
	for i > 0 && c.free[i-1].time > v.time {
		i--
	}
	if i > 0 && c.free[i-1].time == v.time {
		c.free[i-1].room += v.room
		return
	}
	for j := c.count; j > i; j-- {
		c.free[j] = c.free[j-1]
	}
	c.free[i] = v
	c.count++
}

// mergeClosest makes one vacancy of the two whose times matter least apart.
func (c *clocks) mergeClosest() {
	best, least, now := 0, math.Inf(1), min(c.load, c.run)
	for i := range c.count - 1 {
		if loss := float64(c.free[i].room) * (later(now, c.free[i+1].time) - later(now, c.free[i].time)); loss < least {
			best, least = i, loss
		}
	}
	c.free[best+1].room += c.free[best].room
	c.remove(best)
}

func (c *clocks) remove(i int) {
	for c.count--; i < c.count; i++ {
		c.free[i] = c.free[i+1]
	}
}

// advance times the task at a position with its copies. It fails if the arena overflows.
// stored holds, by use, when its store ends, and is updated.
func (c *clocks) advance(it *itinerary, position int32, stored []float64) bool {
	g, t := it.g, it.order[position]
	first := g.uses.starts[t]
	uses := g.uses.items[first:g.uses.starts[t+1]]
	visits := it.visits[first:][:len(uses)]
	for i := range uses {
		if prev := visits[i].prev; prev == none || it.visits[prev].dropped {
			l := &g.lives[uses[i].life]
			if !uses[i].reads {
				ready, ok := c.takeLatest(l.room)
				if !ok {
					return false
				}
				c.run = later(c.run, ready)
				continue
			}
			ready, ok := c.take(l.room)
			if !ok {
				return false
			}
			if prev != none && it.visits[prev].source != none {
				ready = later(ready, stored[it.visits[prev].source])
			}
			c.load = later(c.load, ready) + l.loadSeconds
			c.run = later(c.run, c.load)
		}
	}
	c.run += g.seconds[t]
	for i := range uses {
		v, idle := &visits[i], c.run
		if uses[i].deliver || v.spills > 0 {
			c.store = later(c.store, c.run) + g.lives[uses[i].life].storeSeconds
			idle, stored[first+int32(i)] = c.store, c.store
		}
		if v.leaves() {
			if s := v.source; s != none && !uses[i].writes && (it.visits[s].spills > 0 || g.uses.items[s].deliver) {
				idle = later(idle, stored[s])
			}
			c.release(vacancy{idle, g.lives[uses[i].life].room})
		}
	}
	return true
}

// end returns when all three queues are idle.
func (c *clocks) end() float64 { return later(c.run, c.store) }

// later is max without its care for NaN, which is slow.
func later(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}
