package dense

import (
	"slices"
	"sync"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/dense/internal/residue"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/memmgr"
)

// The algorithms record the same products in either arithmetic. In integers a product is three
// tasks: two that split its operands into planes, and one that multiplies and joins those.
// Splits and joins are bound by memory, so the recorder makes as few as it can:
//
//   - It keeps an operand's planes for later products, until a task writes the operand. They
//     are derived arrays, which the planner may drop and make again.
//   - It holds a product back, so that the next ones into the same tile can be merged with it
//     into one deeper product. That is recorded when it is full, or before any task that uses
//     its result or writes its operands.
//
// Neither depends on the budget, so the bits do not.

// integerTask begins the name of each task that has a part in an integer product.
const integerTask = "integer "

// integerProducts is the state of a recorder whose arithmetic is [Integer].
type integerProducts[T Number] struct {
	dev   residue.Device[T]
	times times
	held  []*heldProduct[T] // In the order begun. Some have since been recorded.
	// By array: the held product that writes it, those that read it, and the splits made from it.
	writer  map[memmgr.Handle]*heldProduct[T]
	readers map[memmgr.Handle][]*heldProduct[T]
	splits  map[memmgr.Handle][]*splitOperand[T]
}

// heldProduct sets c, which is stored by rows, to alpha left rightᴴ + beta c.
type heldProduct[T Number] struct {
	alpha, beta T
	left, right []segment[T]
	c           block.Piece[T]
	recorded    bool
}

// segment is a [residue.Segment] within arrays.
type segment[T Number] struct {
	block.Piece[T]
	weights *memmgr.Array[int32]
	power   int
}

// splitOperand is some segments side by side, as planes.
type splitOperand[T Number] struct {
	segments []segment[T]
	layout   residue.Layout
	planes   *memmgr.Array[int64]
	stale    bool
}

func (s *splitOperand[T]) find(w block.Worker[T]) residue.Split {
	return residue.Split{Layout: s.layout, Store: block.MemoryOf(w, s.planes)}
}

// use sets the arithmetic, before any task is recorded.
func (r *recorder[T]) use(a Arithmetic) {
	if r.fail(a.check()); a != Integer || block.IsSingle[T]() {
		return
	}
	speeds := speedsOf(r.mem.Device())
	dev, err := residue.Open[T](r.mem.Device(), speeds.multiplier)
	r.fail(err)
	r.integer = &integerProducts[T]{
		dev: dev, times: timesOf[T](speeds), writer: map[memmgr.Handle]*heldProduct[T]{},
		readers: map[memmgr.Handle][]*heldProduct[T]{}, splits: map[memmgr.Handle][]*splitOperand[T]{},
	}
}

// inIntegers reports whether c = a b is to be computed in integers.
func (r *recorder[T]) inIntegers(a, b, c block.Piece[T]) bool {
	return r.integer != nil && (a.Form|b.Form).Structure() == block.General &&
		a.Cols <= residue.MostDepth && isWide(min(c.Rows, c.Cols), a.Cols)
}

// isWide reports whether a product of the given depth, whose result has that lesser side, saves more than its splits cost.
func isWide(side, depth int) bool { return side >= min(depth/4, 256) }

// weights returns the weights of the columns of a product's left operand, or is nil for none.
// Its first call records the tasks that find them.
type weights func() *memmgr.Array[int32]

// weightsOf returns the weights that balance products whose left operands are the given column of tiles.
//
// In LU and in substitution a graded matrix grades the two operands in opposite ways along
// their shared dimension, so that the product of their norms is far above any term's modulus.
// Dividing each column of the left by its largest element, and multiplying that row of the right, undoes that.
func (r *recorder[T]) weightsOf(column []block.Piece[T]) weights {
	if r.integer == nil {
		return nil
	}
	return sync.OnceValue(func() *memmgr.Array[int32] {
		found, mode, dev := temporary[int32](r, "weights", column[0].Cols), memmgr.Write, r.integer.dev
		for i, tile := range column {
			r.add(graphexec.Task{Name: integerTask + "weigh", Uses: []memmgr.Use{tile.Store.Read(), {Array: found, Mode: mode}}},
				func(w block.Worker[T]) { dev.Ops(w).Weigh(w.Find(tile), i == 0, block.MemoryOf(w, found)) })
			mode = memmgr.Update
		}
		return found
	})
}

// hold adds alpha a b to the product that is held for c, or begins one that also multiplies c by beta.
func (r *recorder[T]) hold(alpha T, a, b block.Piece[T], balance weights, beta T, c block.Piece[T]) {
	left, right := segment[T]{Piece: a}, segment[T]{Piece: b.H()}
	if balance != nil {
		left.weights, left.power, right.weights, right.power = balance(), -1, balance(), 1
	}
	if c.Has(block.Transposed) {
		left, right, c = right, left, c.T()
		left.Piece, right.Piece = left.Conj(), right.Conj()
	}
	if !block.IsComplex[T]() { // So that a tile has the same planes on either side.
		left.Form, right.Form = left.Form&^block.Conjugated, right.Form&^block.Conjugated
	}
	in := r.integer
	r.release(in.writer[a.Store], in.writer[b.Store])
	r.release(in.readers[c.Store]...)
	delete(in.readers, c.Store)
	p, most := in.writer[c.Store], in.times.mergedTiles(a.Cols, r.extent)
	if p == nil || p.c != c || p.alpha != alpha || beta != 1 || len(p.left) >= most {
		r.release(p)
		p = &heldProduct[T]{alpha: alpha, beta: beta, c: c}
		in.held, in.writer[c.Store] = append(in.held, p), p
	}
	p.left, p.right = append(p.left, left), append(p.right, right)
	in.readers[a.Store], in.readers[b.Store] = append(in.readers[a.Store], p), append(in.readers[b.Store], p)
	if len(p.left) >= min(in.times.mergedTiles(p.left[0].Cols, r.extent), most) {
		r.release(p)
	}
}

// makeWayFor records the held products that must precede a task with the given uses,
// and forgets the splits that the task outdates.
func (r *recorder[T]) makeWayFor(uses []memmgr.Use) {
	in := r.integer
	for _, use := range uses {
		if r.release(in.writer[use.Array]); use.Mode == memmgr.Read {
			continue
		}
		r.release(in.readers[use.Array]...)
		for _, s := range in.splits[use.Array] {
			s.stale = true
		}
		delete(in.readers, use.Array)
		delete(in.splits, use.Array)
	}
}

// releaseAll records the products that are still held. An algorithm calls it where no more can be merged
// with them, since the planner blocks a program by panels only if its tasks are in the order of its steps.
func (r *recorder[T]) releaseAll() {
	if in := r.integer; in != nil {
		r.release(in.held...)
		in.held = in.held[:0]
	}
}

// release records those of the held products that are not nil, unless they have been.
func (r *recorder[T]) release(products ...*heldProduct[T]) {
	for _, p := range products {
		if p == nil || p.recorded {
			continue
		}
		p.recorded = true
		delete(r.integer.writer, p.c.Store)
		left, right, dev := r.split(p.left), r.split(p.right), r.integer.dev
		times := r.integer.times
		words := residue.SumWords[T](times.multiplier, p.c)
		r.addTimed(graphexec.Task{
			Name:    integerTask + "gemm",
			Uses:    []memmgr.Use{left.planes.Read(), right.planes.Read(), scaling(p.beta, p.c)},
			Scratch: block.Bytes[int64](words),
			Needs:   needsBLAS,
		}, times.multiply(float64(residue.Computed(times.multiplier, p.c)), float64(left.layout.Depth)), func(w block.Worker[T]) {
			dev.Ops(w).Multiply(p.alpha, left.find(w), right.find(w), p.beta, w.Find(p.c), block.Take[int64](w, words))
		})
	}
}

// split returns the planes of the segments, and records their task unless an earlier one's still hold.
func (r *recorder[T]) split(segments []segment[T]) *splitOperand[T] {
	in, first := r.integer, segments[0]
	for _, s := range slices.Backward(in.splits[first.Store]) {
		if !s.stale && slices.Equal(s.segments, segments) {
			return s
		}
	}
	s := &splitOperand[T]{segments: segments, layout: residue.Layout{Rows: first.Rows}}
	task, dev := graphexec.Task{Name: integerTask + "split", Derives: true}, in.dev
	for _, part := range segments {
		s.layout.Depth += residue.Padded(part.Cols)
		in.splits[part.Store] = append(in.splits[part.Store], s)
		if task.Uses = append(task.Uses, part.Store.Read()); part.weights != nil {
			task.Uses = append(task.Uses, part.weights.Read())
		}
	}
	s.planes = temporary[int64](r, "planes", residue.Words[T](in.times.multiplier, s.layout))
	task.Uses = append(task.Uses, s.planes.Write())
	r.addTimed(task, in.times.split(float64(s.layout.Rows*s.layout.Depth)), func(w block.Worker[T]) {
		found := make([]residue.Segment[T], len(segments))
		for i, part := range segments {
			found[i] = residue.Segment[T]{Matrix: w.Find(part.Piece), Weights: block.MemoryOf(w, part.weights), Power: part.power}
		}
		dev.Ops(w).Split(s.find(w), found...)
	})
	return s
}

// addTimed records a task of a product that is being released, and that takes so many seconds.
func (r *recorder[T]) addTimed(task graphexec.Task, seconds float64, body func(w block.Worker[T])) {
	task.Flops = seconds * r.integer.times.FlopsPerSecond
	r.appendTask(task, body)
}

// addHalving is add for a task that works by halves on a triangle or a panel of order inner.Depth.
// It sets inner.Least, and does the task's products in integers where that pays.
func (r *recorder[T]) addHalving(task graphexec.Task, inner residue.Inner, body func(w block.Worker[T])) {
	in := r.integer
	if in != nil {
		inner.Least = in.times.leastInnerOrder()
	}
	if in == nil || min(inner.Depth/2, inner.Rows, inner.Cols) < inner.Least {
		r.add(task, body)
		return
	}
	task.Name = integerTask + task.Name
	task.Scratch += residue.InnerBytes[T](in.times.multiplier, inner)
	task.Flops *= in.times.innerShare(inner.Depth)
	dev := in.dev
	r.add(task, func(w block.Worker[T]) { body(dev.Within(w, inner)) })
}
