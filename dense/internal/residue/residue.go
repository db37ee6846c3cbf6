package residue

import (
	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/internal/memory/align"
)

const (
	// padding is the multiple to which planes are padded each way. cuBLAS's int8 product
	// requires 4, and its tensor-core kernels want rows that are aligned to 16 bytes.
	padding = 16
	// MostDepth is the greatest depth of a [Layout] for which no sum overflows an int32.
	MostDepth = 1 << 16
	// slab is the multiple to which the depth of planes is padded for [Hopper].
	slab = 128
)

// Multiplier is what multiplies the planes on a GPU. The results do not depend on it.
type Multiplier int

const (
	// CuBLAS works on every card, and stores each sum as an int32.
	CuBLAS Multiplier = iota
	// Hopper is the kernel in hopper.cu, which reduces each sum to a byte.
	Hopper
)

// SumBytes returns the size of a sum in scratch memory.
func (m Multiplier) SumBytes() int {
	if m == Hopper {
		return 1
	}
	return 4
}

// Padded returns the depth that a segment of so many columns takes.
func Padded(n int) int { return align.Up(n, padding) }

// Layout is the size of a split matrix. Depth is the sum of its segments' [Padded] widths.
type Layout struct{ Rows, Depth int }

// Words returns the length of the array that holds a split matrix: its planes, and a word for each row.
func Words[T block.Number](m Multiplier, l Layout) int {
	return Padded(l.Rows) * (Planes[T]()*m.depth(l)/8 + 1)
}

// depth returns the columns that the planes of l take.
func (m Multiplier) depth(l Layout) int {
	if m == Hopper {
		return align.Up(l.Depth, slab)
	}
	return l.Depth
}

// Split is a matrix that has been scaled and split. What Store holds depends on the kind of device.
type Split struct {
	Layout
	Store block.Memory[int64]
}

// Segment is some columns of a matrix that is to be split. It is general.
type Segment[T block.Number] struct {
	block.Matrix[T]
	// Unless Power is 0, column k is first multiplied by that power, 1 or -1, of weight k.
	// Opposite powers in the two operands leave the product as it is, but not its errors.
	Weights block.Memory[int32]
	Power   int
}

// Ops is the steps of a product of float64 or complex128.
type Ops[T block.Number] interface {
	// Weigh raises each weight to the least power of two above the finite parts of a's column.
	// If first is set, the old weights are not read.
	Weigh(a block.Matrix[T], first bool, weights block.Memory[int32])
	// Split sets dst to the segments side by side.
	Split(dst Split, segments ...Segment[T])
	// Multiply sets c, which is stored by rows, to alpha a bᴴ + beta c. If beta is 0, c is not
	// read. If c is a triangle it sets that, with a real diagonal. It overwrites [SumWords] of sums.
	Multiply(alpha T, a, b Split, beta T, c block.Matrix[T], sums block.Memory[int64])
}

// bandRows returns how many rows of c are multiplied at a time. Bands save scratch
// memory, and most of the work on the side of a triangle that is not stored.
func bandRows[S any](m Multiplier, c block.View[S]) int {
	bands, most := 2, 1024
	if c.Structure() != block.General {
		bands = 4
	} else if m == Hopper {
		bands, most = 1, 2048
	}
	return min(Padded(align.Count(c.Rows, bands)), most)
}

// band returns the part of c that is computed with the rows from first on, and its first column.
func band[S any](m Multiplier, c block.View[S], first int) (part block.View[S], left int) {
	rows, right := min(bandRows(m, c), c.Rows-first), c.Cols
	if c.Has(block.NoLower) {
		left = first
	} else if c.Has(block.NoUpper) {
		right = first + rows
	}
	return c.Part(first, left, rows, right-left), left
}

// sumCols returns the sums that a row of so many takes in one plane.
func (m Multiplier) sumCols(cols int) int {
	if m == Hopper {
		return align.Up(cols, 64)
	}
	return Padded(cols)
}

// SumWords returns the scratch memory that Multiply needs for the result c.
func SumWords[T block.Number, S any](m Multiplier, c block.View[S]) int {
	return Planes[T]() * bandRows(m, c) * m.sumCols(c.Cols) * m.SumBytes() / 8
}

// Computed returns the number of elements that Multiply computes for the result c.
func Computed[S any](m Multiplier, c block.View[S]) (elements int) {
	for first := 0; first < c.Rows; first += bandRows(m, c) {
		part, _ := band(m, c, first)
		elements += part.Len()
	}
	return elements
}
