package dense

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
)

// Product sets c to alpha a b + beta c. a and b may be general, triangular or
// Hermitian. If alpha is 0 they are not read, and if beta is 0, c is not.
func Product[T Number](ctx context.Context, dev *device.Device, alpha T, a, b Matrix[T], beta T, c Matrix[T], opts ...Option) (*graphexec.Report, error) {
	viewA, errA := viewOf("A", a)
	viewB, errB := viewOf("B", b)
	viewC, errC := generalResultOf("C", c)
	if err := cmp.Or(errA, errB, errC); err != nil {
		return nil, err
	}
	return runOnce(ctx, dev, opts, loading(productWork(viewA, viewC), viewA, viewB), func(c *call[T]) error { return c.product(alpha, viewA, viewB, beta, viewC) })
}

func (c *call[T]) product(alpha T, a, b View[T], beta T, result View[T]) error {
	tiledA, tiledB, tiledC := c.wrap("A", a), c.wrap("B", b), c.wrap("C", result)
	return c.run(func(r *recorder[T]) error { return r.product(alpha, tiledA, tiledB, beta, tiledC) })
}

// AddProduct appends the tasks of [Product]. Tiles may be rectangular, as long as each
// dimension that two of the matrices share is cut alike in both.
//
// Like the other Add functions, it appends nothing if it returns an error.
func AddProduct[T Number](prog graphexec.Recorder, alpha T, a, b Operand[T], beta T, c *Tiled[T]) error {
	return record(prog, []Operand[T]{a, b, c.stored()}, func(r *recorder[T]) error { return r.product(alpha, a, b, beta, c.stored()) })
}

// AddMul is [AddProduct] of op(a) and op(b), which are general.
func AddMul[T Number](prog graphexec.Recorder, tA, tB blas.Transpose, alpha T, a, b *Tiled[T], beta T, c *Tiled[T]) error {
	if err := cmp.Or(checkTranspose(tA), checkTranspose(tB)); err != nil {
		return err
	}
	return AddProduct(prog, alpha, a.Op().op(tA), b.Op().op(tB), beta, c)
}

func (r *recorder[T]) product(alpha T, a, b Operand[T], beta T, c Operand[T]) error {
	if a.v.Cols != b.v.Rows || a.v.Rows != c.v.Rows || b.v.Cols != c.v.Cols {
		return shapeError("%d x %d times %d x %d does not give %d x %d", a.v.Rows, a.v.Cols, b.v.Rows, b.v.Cols, c.v.Rows, c.v.Cols)
	}
	depth := a.cols().count()
	if err := cmp.Or(c.checkResult("C"), a.cols().matches(b.rows()), a.rows().matches(c.rows()), b.cols().matches(c.cols()),
		r.admit(float64(depth)*c.tileCount(), c, a, b)); err != nil {
		return err
	}
	for i := range c.rows().count() {
		for j := range c.cols().count() {
			tile, scale, empty := c.tile(i, j), beta, true
			for k := range depth {
				if alpha != 0 && a.has(i, k) && b.has(k, j) {
					r.gemm(alpha, a.tile(i, k), b.tile(k, j), scale, tile)
					scale, empty = 1, false
				}
			}
			if empty {
				r.scale(beta, tile, 0)
			}
		}
	}
	return nil
}

// Gram sets c to alpha xᴴ x + beta c, in half the operations of a [Product]. c is a
// *mat.SymDense or a [View.Hermitian], or else a general matrix, of which it sets
// the upper triangle. x is loaded once if that triangle fits the budget with room to spare.
func Gram[T Number](ctx context.Context, dev *device.Device, alpha float64, x Matrix[T], beta float64, c Matrix[T], opts ...Option) (*graphexec.Report, error) {
	viewX, errX := viewOf("X", x)
	viewC, errC := resultOf("C", c)
	if err := cmp.Or(errX, errC); err != nil {
		return nil, err
	}
	if viewC.m.Structure() == block.General {
		viewC = viewC.Hermitian(blas.Upper)
	}
	return runOnce(ctx, dev, opts, loading(gramWork(viewX.Dims()), viewX), func(c *call[T]) error {
		x, result := c.wrap("X", viewX), c.wrap("C", viewC)
		return c.run(func(r *recorder[T]) error { return r.gram(alpha, x, beta, result) })
	})
}

// AddGram appends the tasks of [Gram], for a c that stores one triangle.
func AddGram[T Number](prog graphexec.Recorder, alpha float64, x Operand[T], beta float64, c *Tiled[T]) error {
	return record(prog, []Operand[T]{x, c.stored()}, func(r *recorder[T]) error { return r.gram(alpha, x, beta, c.stored()) })
}

func (r *recorder[T]) gram(alpha float64, x Operand[T], beta float64, c Operand[T]) error {
	if c.v.Structure() == block.General || c.v.Rows != x.v.Cols || c.v.Cols != x.v.Cols {
		return shapeError("the Gram matrix of %d columns is a triangle of that order, such as dense.Symmetric gives; this is %d x %d", x.v.Cols, c.v.Rows, c.v.Cols)
	}
	n, depth := c.rows().count(), x.rows().count()
	if err := cmp.Or(checkGeneral("X", x.v.Form), x.cols().matches(c.cols()), r.admit(float64(depth)*triangular(n), c, x)); err != nil {
		return err
	}
	if alpha == 0 {
		depth = 1
	}
	c = c.as(c.v.Structure() | block.Hermitian)
	for k := range depth {
		for i := range n {
			for j := range n {
				switch {
				case !c.v.Holds(i, j):
				case alpha == 0:
					r.scale(block.FromReal[T](beta), c.tile(i, j), 0)
				case i == j:
					r.syrk(alpha, x.tile(k, i), beta, c.tile(i, i))
				default:
					r.gemm(block.FromReal[T](alpha), x.tile(k, i).H(), x.tile(k, j), block.FromReal[T](beta), c.tile(i, j))
				}
			}
		}
		beta = 1
	}
	return nil
}

// triangular returns the number of tiles in a triangle of n tiles a side.
func triangular(n int) float64 { return float64(n) * float64(n+1) / 2 }

// AddCopy appends the tasks that set dst, or the triangle that it stores, to src.
func AddCopy[T Number](prog graphexec.Recorder, src Operand[T], dst *Tiled[T]) error {
	return record(prog, []Operand[T]{src, dst.stored()}, func(r *recorder[T]) error { return r.copy(dst.stored(), src) })
}

func (r *recorder[T]) copy(dst, src Operand[T]) error {
	if err := cmp.Or(checkSameSize(src, dst), src.rows().matches(dst.rows()), src.cols().matches(dst.cols()), r.admit(dst.tileCount(), dst, src)); err != nil {
		return err
	}
	for j := range dst.cols().count() {
		r.copyColumn(dst, src, j, 0, dst.rows().count())
	}
	return nil
}

// copyColumn is copy for the tiles of column j from row first up to row end.
func (r *recorder[T]) copyColumn(dst, src Operand[T], j, first, end int) {
	for i := first; i < end; i++ {
		switch {
		case !dst.v.Holds(i, j):
		case src.has(i, j):
			r.geadd(1, src.tile(i, j), 0, dst.tile(i, j))
		default:
			r.scale(0, dst.tile(i, j), 0)
		}
	}
}

// setIdentity sets the general matrix c to the identity times diagonal, which is 0 unless c's tiles are square.
func (r *recorder[T]) setIdentity(c Operand[T], diagonal T) {
	for j := range c.cols().count() {
		for i := range c.rows().count() {
			if i == j {
				r.scale(0, c.tile(i, j), diagonal)
			} else {
				r.scale(0, c.tile(i, j), 0)
			}
		}
	}
}
