package residue

import (
	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/cuda/cublas"
	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/internal/memory/align"
)

// The threads of each block, and the part of a matrix that a block of each kernel covers.
const (
	blockThreads         = 256
	measureRows          = 32      // By one stretch.
	splitRows, splitCols = 32, 128 // Half the rows, for complex numbers.
)

// normBytes is the size of a Norm of split.cuh.
const normBytes = 16

// kernel is the name of a kernel, less its element type.
type kernel string

const (
	weigh   kernel = "weigh"
	measure kernel = "measure"
	scale   kernel = "scale"
	split   kernel = "split"
	join    kernel = "join"
	// These two are in hopper.cu.
	joinBytes      kernel = "join_bytes"
	multiplyPlanes kernel = "multiply_planes"
)

// queue does a GPU's work in order.
type queue interface {
	clear(start cuda.Ptr, bytes int)
	launch(k kernel, grid cuda.Dim, args ...any)
	// multiply is [cublas.GemmInt8].
	multiply(m, n, k int, a, b, c cublas.Batch, count int)
	// multiplyOnHopper launches the kernel of hopper.cu.
	multiplyOnHopper(p hopperProduct)
}

// gpuOps implements Ops by enqueueing work.
type gpuOps[T block.Number] struct {
	queue
	multiplier Multiplier
}

// source is the Source of split.cuh.
type source struct {
	data, weights                                   cuda.Ptr
	rows, cols, rowStep, colStep, power, conjugated int
}

func sourceOf[T block.Number](s Segment[T]) source {
	a := source{s.Store.From(s.Offset).Ptr, s.Weights.Ptr, s.Rows, s.Cols, s.Stride, 1, s.Power, int(s.Form & block.Conjugated)}
	if s.Has(block.Transposed) {
		a.rowStep, a.colStep = 1, s.Stride
	}
	return a
}

func (gpuOps[T]) measuringGrid(a source) cuda.Dim {
	return cuda.Dim{X: align.Count(a.rows, measureRows), Y: align.Count(a.cols, stretch/parts[T]())}
}

// planes is the Planes of split.cuh: the parts of a Split on a GPU.
type planes struct {
	bytes, exponents     cuda.Ptr
	rows, depth, bySlabs int
}

func (o gpuOps[T]) planesOf(s Split) planes {
	p := planes{bytes: s.Store.Ptr, rows: Padded(s.Rows), depth: o.multiplier.depth(s.Layout)}
	p.exponents = p.bytes.Add(int64(Planes[T]() * p.rows * p.depth))
	if o.multiplier == Hopper {
		p.bySlabs = 1
	}
	return p
}

func (o gpuOps[T]) Weigh(a block.Matrix[T], first bool, weights block.Memory[int32]) {
	if first {
		o.clear(weights.Ptr, 4*a.Cols)
	}
	columns := sourceOf(Segment[T]{Matrix: a.T()})
	o.launch(weigh, o.measuringGrid(columns), columns, weights.Ptr)
}

func (o gpuOps[T]) Split(dst Split, segments ...Segment[T]) {
	// The norms of the stretches lie where the planes will, which are far larger.
	p, stretches := o.planesOf(dst), 0
	for _, s := range segments {
		grid := o.measuringGrid(sourceOf(s))
		o.launch(measure, grid, sourceOf(s), p.bytes.Add(int64(normBytes*stretches*p.rows)), p.rows)
		stretches += grid.Y
	}
	o.launch(scale, cuda.Dim{X: align.Count(p.rows, blockThreads)}, p.bytes, stretches, p, tablesOf[T]().split)
	first := 0
	for i, s := range segments {
		width := Padded(s.Cols)
		if i == len(segments)-1 {
			width = p.depth - first
		}
		grid := cuda.Dim{X: align.Count(p.rows, splitRows/parts[T]()), Y: align.Count(width, splitCols)}
		o.launch(split, grid, sourceOf(s), p, first, width, tablesOf[T]().split)
		first += width
	}
}

// sums is the Sums of join.cuh.
type sums struct {
	data               cuda.Ptr
	rowStep, planeStep int
}

// result is the Result of join.cuh.
type result struct {
	data, rowExponents, colExponents cuda.Ptr
	cols, stride, least, most        int
	alpha, beta                      [2]float64
}

// rowRange is some rows of planes.
type rowRange struct {
	planes
	first, count int
}

func (o gpuOps[T]) Multiply(alpha T, a, b Split, beta T, c block.Matrix[T], scratch block.Memory[int64]) {
	left, right := o.planesOf(a), o.planesOf(b)
	multiply := o.byCuBLAS
	if o.multiplier == Hopper {
		multiply = o.onHopper
	}
	for row := 0; row < c.Rows; row += bandRows(o.multiplier, c) {
		part, col := band(o.multiplier, c, row)
		r := result{
			part.Store.From(part.Offset).Ptr, left.exponents.Add(int64(4 * row)), right.exponents.Add(int64(4 * col)),
			part.Cols, part.Stride, -part.Rows, part.Cols, partsOf(alpha), partsOf(beta),
		}
		if c.Has(block.NoLower) {
			r.least = row - col
		} else if c.Has(block.NoUpper) {
			r.most = row - col
		}
		multiply(rowRange{left, row, part.Rows}, rowRange{right, col, part.Cols}, r, scratch.Ptr)
	}
}

// halves returns the first plane of each operand, for each batch of products. Conjugating the right one swaps its halves.
func halves[T block.Number]() [][2]int {
	if block.IsComplex[T]() {
		return [][2]int{{0, moduli[T]()}, {moduli[T](), 0}}
	}
	return [][2]int{{0, 0}}
}
