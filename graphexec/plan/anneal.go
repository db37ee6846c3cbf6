package plan

import (
	"context"
	"slices"
)

// grain is the number of keys to a position.
const grain = 256

// annealer moves single tasks about an order, and judges each move by prices alone.
// A task moves by taking a key between those of others, so a move touches only its own arrays.
type annealer struct {
	prices
	g      *graph
	dice   dice
	succs  table[int32] // by task
	loaded []bool       // by life, whether it begins with a load

	order []int32      // as of the last follow or settle
	key   []int32      // by task
	keys  table[int32] // by life, those of its uses, rising
}

func newAnnealer(g *graph, budget int64, order []int32, d dice) *annealer {
	a := &annealer{
		prices: newPrices(g, budget), g: g, dice: d, succs: transpose(g.preds, g.tasks()),
		loaded: make([]bool, len(g.lives)), key: make([]int32, g.tasks()),
	}
	lives := table[int32]{starts: g.uses.starts, items: make([]int32, len(g.uses.items))}
	for i, u := range slices.Backward(g.uses.items) {
		lives.items[i], a.loaded[u.life] = u.life, u.reads
	}
	a.keys = transpose(lives, len(g.lives))
	a.follow(order)
	for range 400 {
		a.reprice()
	}
	return a
}

// anneal returns the order after some sweeps of falling heat, or fewer if the context ends.
func (a *annealer) anneal(ctx context.Context, sweeps int) []int32 {
	const hot, cold = 0.12, 0.01
	for i := 0; i < sweeps && ctx.Err() == nil; i++ {
		a.shake(hot + (cold-hot)*float64(i)/float64(sweeps))
		a.settle()
		a.reprice()
	}
	return a.order
}

// follow starts again from a legal order, which it does not change.
func (a *annealer) follow(order []int32) {
	a.order = order
	next := slices.Clone(a.keys.starts)
	for position, t := range order {
		a.key[t] = int32(position*grain + grain/2)
		for _, u := range a.g.uses.row(t) {
			a.keys.items[next[u.life]] = a.key[t]
			next[u.life]++
		}
	}
}

// settle makes a new order from the keys, and spaces them evenly again.
func (a *annealer) settle() {
	order := slices.Clone(a.order)
	for i, t := range a.order { // an insertion sort, since few tasks have gone far
		for ; i > 0 && a.key[order[i-1]] > a.key[t]; i-- {
			order[i] = order[i-1]
		}
		order[i] = t
	}
	a.follow(order)
}

func (a *annealer) reprice() {
	for i := range a.g.lives {
		l, keys := &a.g.lives[i], a.keys.row(int32(i))
		if a.loaded[i] {
			a.loading[keys[0]/grain] += l.loadSeconds
		}
		for j := 1; j < len(keys); j++ {
			a.note(l, keys[j-1]/grain, keys[j]/grain)
		}
	}
	a.adjust(a.g, a.order)
}

// shake offers each task a move. The heat is the loss, in mean loads, that is accepted half the time.
func (a *annealer) shake(heat float64) {
	for _, t := range a.order {
		old, key := a.key[t], a.propose(t)
		// Work is worth more where the device would otherwise wait.
		loss := float64(a.g.seconds[t] * (a.toll[old/grain] - a.toll[key/grain]))
		for _, u := range a.g.uses.row(t) {
			loss += a.loss(u.life, old, key)
		}
		if loss > heat*a.meanLoad*a.dice.tolerance() {
			continue
		}
		a.key[t] = key
		for _, u := range a.g.uses.row(t) {
			keys := a.keys.row(u.life)
			i, _ := slices.BinarySearch(keys, old)
			for ; i > 0 && keys[i-1] > key; i-- {
				keys[i] = keys[i-1]
			}
			for ; i+1 < len(keys) && keys[i+1] < key; i++ {
				keys[i] = keys[i+1]
			}
			keys[i] = key
		}
	}
}

// propose returns a legal key for a task, often beside another use of one of its arrays.
func (a *annealer) propose(t int32) int32 {
	const far, beside = 512 * grain, 2 * grain
	low, high := max(0, a.key[t]-far), min(int32(len(a.key)*grain-1), a.key[t]+far)
	for _, pred := range a.g.preds.row(t) {
		low = max(low, a.key[pred]+1)
	}
	for _, succ := range a.succs.row(t) {
		high = min(high, a.key[succ]-1)
	}
	if uses := a.g.uses.row(t); len(uses) > 0 && a.dice.below(2) == 0 {
		other := oneOf(a.dice, a.keys.row(oneOf(a.dice, uses...).life)...)
		if key := other - beside + int32(a.dice.below(2*beside)); low <= key && key <= high {
			return key
		}
	}
	return low + int32(a.dice.below(int(high-low+1)))
}

// loss returns what it costs to move one use of a life from an old key to another.
func (a *annealer) loss(life, old, key int32) float64 {
	keys := a.keys.row(life)
	i, _ := slices.BinarySearch(keys, old)
	before, after := i-1, i+1
	saved := a.visit(life, before, after, old/grain)
	for ; before >= 0 && keys[before] > key; before-- {
		after = before
	}
	for ; after < len(keys) && keys[after] < key; after++ {
		before = after
	}
	return a.visit(life, before, after, key/grain) - saved
}

// visit returns the added cost of using a life at a position between two of its uses, which may lie beyond its ends.
func (a *annealer) visit(life int32, before, after int, position int32) float64 {
	l, keys := &a.g.lives[life], a.keys.row(life)
	reach := func(to int32) (cost float64) {
		if before >= 0 {
			cost, _ = a.gap(l, keys[before]/grain, to)
		} else if a.loaded[life] {
			cost = a.load(l, to)
		}
		return cost
	}
	if after == len(keys) {
		return reach(position)
	}
	onward, _ := a.gap(l, position, keys[after]/grain)
	return reach(position) + onward - reach(keys[after]/grain)
}
