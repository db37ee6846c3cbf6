package dense

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
)

// Substitute overwrites b with the x of t x = b, where t is a *mat.TriDense or a
// [View.Triangle], or a transpose of one. To solve x t = b, pass the transposes of both.
//
// A zero on the diagonal gives a [*SingularError], and a NaN or Inf a [*NonFiniteError],
// with b unchanged. If t is nearly singular, b is overwritten and the error is a mat.Condition.
func Substitute[T Number](ctx context.Context, dev *device.Device, t, b Matrix[T], opts ...Option) (*graphexec.Report, error) {
	viewT, errT := viewOf("A", t)
	viewB, errB := generalResultOf("B", b)
	f, err := newFactor[T](dev, opts)
	if err := cmp.Or(errT, errB, err, checkSystem(viewT.m, viewB.m)); err != nil {
		return nil, err
	}
	var report *graphexec.Report
	err = f.checked(ctx, viewB,
		func(ctx context.Context) (float64, error) { return f.conditionOf(ctx, 0, viewT) },
		func() error { return cmp.Or(viewT.checkTriangle(ctx, "A"), viewB.checkFinite("B")) },
		func() (err error) {
			report, err = runOnce(ctx, dev, opts, loading(solveWork(viewB.Dims()), viewT, viewB), func(c *call[T]) error {
				t, b := c.wrap("A", viewT), c.wrap("B", viewB)
				return c.run(func(r *recorder[T]) error { return r.substitute(t, b) })
			})
			return err
		})
	return report, err
}

// AddSubstitute appends the tasks that overwrite b with the x of t x = b, for a
// triangular t. Like the BLAS, they look for no zero, NaN or Inf.
func AddSubstitute[T Number](prog graphexec.Recorder, t, b Operand[T]) error {
	return record(prog, []Operand[T]{t, b}, func(r *recorder[T]) error { return r.substitute(t, b) })
}

// AddSolveTriangular is [AddSubstitute] with op(a), for an a that stores one triangle.
func AddSolveTriangular[T Number](prog graphexec.Recorder, trans blas.Transpose, a, b *Tiled[T]) error {
	if err := checkTranspose(trans); err != nil {
		return err
	}
	return AddSubstitute(prog, a.stored().op(trans), b.stored())
}

func checkSystem[S any](t, b block.View[S]) error {
	if !t.IsTriangular() || t.Rows != t.Cols || t.Rows != b.Rows {
		return shapeError("a solve needs a square triangle and a general matrix with as many rows; these are %d x %d and %d x %d", t.Rows, t.Cols, b.Rows, b.Cols)
	}
	return nil
}

// admitSystem is admit for a solve or a product with the triangle t that overwrites b.
func (r *recorder[T]) admitSystem(t, b Operand[T]) error {
	return cmp.Or(checkSystem(t.v, b.v), b.checkResult("B"), t.cols().matches(b.rows()),
		r.admit(triangular(b.rows().count())*float64(b.cols().count()), b, t))
}

// solvedAt returns the row of tiles that substitution with t finishes at the given step.
func solvedAt[T Number](t Operand[T], step int) int {
	if t.v.Has(block.NoLower) {
		return t.rows().count() - 1 - step
	}
	return step
}

// substitute overwrites b with t⁻¹ b.
func (r *recorder[T]) substitute(t, b Operand[T]) error { return r.substituteGraded(t, byColumns, b) }

func (r *recorder[T]) substituteGraded(t Operand[T], graded grading, b Operand[T]) error {
	if err := r.admitSystem(t, b); err != nil {
		return err
	}
	for step := range b.rows().count() {
		k := solvedAt(t, step)
		for j := range b.cols().count() {
			r.trsm(t.tile(k, k), graded, b.tile(k, j))
		}
		r.spread(-1, t, graded, k, b)
	}
	return nil
}

// multiply overwrites b with t b.
func (r *recorder[T]) multiply(t, b Operand[T]) error {
	if err := r.admitSystem(t, b); err != nil {
		return err
	}
	for step := b.rows().count() - 1; step >= 0; step-- {
		k := solvedAt(t, step)
		r.spread(1, t, byColumns, k, b)
		for j := range b.cols().count() {
			r.gemm(1, t.tile(k, k), b.tile(k, j), 0, b.tile(k, j))
		}
	}
	return nil
}

// spread adds alpha t(i, k) b(k) to each other row of tiles b(i) for which t has that tile.
func (r *recorder[T]) spread(alpha T, t Operand[T], graded grading, k int, b Operand[T]) {
	var balance weights
	if graded == byColumns && t.v.Has(block.NoLower) {
		balance = r.weightsOf(t.column(k, 0, k))
	} else if graded == byColumns {
		balance = r.weightsOf(t.column(k, k+1, t.rows().count()))
	}
	for step := range b.rows().count() {
		if i := solvedAt(t, step); i != k && t.has(i, k) {
			for j := range b.cols().count() {
				r.balancedGemm(alpha, t.tile(i, k), b.tile(k, j), balance, 1, b.tile(i, j))
			}
		}
	}
}
