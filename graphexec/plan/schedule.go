package plan

// schedule is an order of the tasks with their uses laid out in that order.
// A position counts tasks along it, and a slot counts uses.
type schedule struct {
	order []int32
	slots table[slot] // by position
}

type slot struct {
	use
	next int32 // the next slot with the same life, or none
}

// lay fills s, reusing its memory.
func (s *schedule) lay(g *graph, order []int32) {
	s.order = order
	s.slots.starts = resized(s.slots.starts, len(order)+1)
	s.slots.items = resized(s.slots.items, len(g.uses.items))
	next := filled[int32](len(g.lives), none)
	i := int32(len(s.slots.items))
	for position := len(order) - 1; position >= 0; position-- {
		s.slots.starts[position+1] = i
		for _, u := range g.uses.row(order[position]) {
			i--
			s.slots.items[i] = slot{use: u, next: next[u.life]}
			next[u.life] = i
		}
	}
}

// dropAfter makes lives leave the arena after some of their uses, with their values at home.
func (s *schedule) dropAfter(g *graph, dropped []bool) {
	needed := make([]bool, len(g.lives)) // whether a later use loads the present value
	for position := len(s.order) - 1; position >= 0; position-- {
		for k, u := range g.uses.row(s.order[position]) {
			slot := &s.slots.items[s.slots.starts[position+1]-1-int32(k)]
			if dropped[int(g.uses.starts[s.order[position]])+k] && slot.next != none {
				slot.next, needed[u.life] = none, true
			}
			if u.writes {
				slot.deliver, needed[u.life] = u.deliver || needed[u.life], false
			}
		}
	}
}

// resized returns a slice of length n with any contents, in the memory of s if that is enough.
func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}
