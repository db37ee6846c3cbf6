package residue

import "github.com/cuflume/cuflume/dense/internal/block"

// Inner says which of the products inside a triangular solve or a panel's factorisation are done in integers.
type Inner struct {
	// Least is the size that each dimension of such a product must have.
	Least int
	// Rows, Cols and Depth bound those that are split at a time. A taller or deeper product is done in parts.
	Rows, Cols, Depth int
	// Balanced says that the left operand's columns are divided by their weights.
	Balanced bool
}

// innerWords returns the lengths of the left and right operands and of the sums.
func innerWords[T block.Number](m Multiplier, in Inner) (left, right, sums int) {
	depth := Padded(in.Depth)
	return Words[T](m, Layout{in.Rows, depth}), Words[T](m, Layout{in.Cols, depth}), SumWords[T](m, block.Packed(struct{}{}, in.Rows, in.Cols))
}

// InnerBytes returns the scratch memory that [Device.Within] adds to a task's.
func InnerBytes[T block.Number](m Multiplier, in Inner) int64 {
	left, right, sums := innerWords[T](m, in)
	return block.Bytes[int32](in.Depth) + block.Bytes[int64](left) + block.Bytes[int64](right) + block.Bytes[int64](sums)
}

// Within returns a worker for w's task whose algorithms do their large products in integers.
func (d Device[T]) Within(w block.Worker[T], in Inner) block.Worker[T] {
	left, right, sums := innerWords[T](d.multiplier, in)
	w.Ops = &innerOps[T]{
		Ops: w.Ops, integer: d.Ops(w), Inner: in,
		weights: block.Take[int32](w, in.Depth),
		left:    block.Take[int64](w, left), right: block.Take[int64](w, right), sums: block.Take[int64](w, sums),
	}
	return w
}

// innerOps replaces the Gemm of a device's own operations.
type innerOps[T block.Number] struct {
	block.Ops[T]
	Inner
	integer           Ops[T]
	weights           block.Memory[int32]
	left, right, sums block.Memory[int64]
}

func (o *innerOps[T]) Gemm(alpha T, a, b block.Matrix[T], beta T, c block.Matrix[T]) {
	switch most := min(o.Depth, MostDepth); {
	case min(c.Rows, c.Cols, a.Cols) < o.Least || c.Cols > o.Cols:
		o.Ops.Gemm(alpha, a, b, beta, c)
	case a.Cols <= most:
		o.multiply(alpha, a, b, beta, c)
	default:
		o.multiply(alpha, a.ColsFrom(0, most), b.RowsFrom(0, most), beta, c)
		o.Gemm(alpha, a.ColsFrom(most, a.Cols-most), b.RowsFrom(most, a.Cols-most), 1, c)
	}
}

func (o *innerOps[T]) multiply(alpha T, a, b block.Matrix[T], beta T, c block.Matrix[T]) {
	power, depth := 0, Padded(a.Cols)
	if o.Balanced {
		o.integer.Weigh(a, true, o.weights)
		power = 1
	}
	right := Split{Layout{c.Cols, depth}, o.right}
	o.integer.Split(right, Segment[T]{b.H(), o.weights, power})
	for first := 0; first < c.Rows; first += o.Rows {
		left := Split{Layout{min(o.Rows, c.Rows-first), depth}, o.left}
		o.integer.Split(left, Segment[T]{a.RowsFrom(first, left.Rows), o.weights, -power})
		o.integer.Multiply(alpha, left, right, beta, c.RowsFrom(first, left.Rows), o.sums)
	}
}
