package dense

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/dense/internal/factorfile"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
)

// CholeskyFactor is the factorisation A = Uᴴ U. U is in the memory that held A, or else on
// disk: if A is, or the factor is kept (see [Keep]). Like the other factors of one call it holds
// no device memory, needs closing only if it is on disk, and is safe for concurrent solves. Those
// run on the device and with the options that made it, but for any that gave its tasks' order or plan.
type CholeskyFactor[T Number] struct{ cholesky[T] }

// HermitianCholesky is [Cholesky] for any element type. It reads the triangle that a stores, and of a
// general matrix the upper one. Unless the factor is on disk it overwrites that, a lower triangle with Uᴴ.
func HermitianCholesky[T Number](ctx context.Context, dev *device.Device, a Matrix[T], opts ...Option) (*CholeskyFactor[T], error) {
	view, err := viewOf("A", a)
	u, errSide := upperSide(view)
	s, errSettings := keepingSettingsOf(opts)
	if err := cmp.Or(err, errSide, errSettings); err != nil {
		return nil, err
	}
	if !onDisk(u, s) {
		f, err := newCholesky(ctx, dev, u, opts)
		if err != nil {
			return nil, err
		}
		return &CholeskyFactor[T]{f}, nil
	}
	job := factorisation[T]{method: factorfile.Cholesky, a: u, work: choleskyWork(u.m.Rows), record: (*recorder[T]).cholesky}
	f, err := job.intoFile(ctx, dev, s)
	if err != nil {
		return nil, err
	}
	return keptCholesky(ctx, f)
}

// OpenCholesky opens the factor that [HermitianCholesky] has kept at path. The device and the options are
// those of its solves. It reads only the tiles on the diagonal: the others are checked when they are used.
func OpenCholesky[T Number](ctx context.Context, dev *device.Device, path string, opts ...Option) (*CholeskyFactor[T], error) {
	f, err := openFactor[T](dev, path, factorfile.Cholesky, opts)
	if err != nil {
		return nil, err
	}
	return keptCholesky(ctx, f)
}

func keptCholesky[T Number](ctx context.Context, f factor[T]) (*CholeskyFactor[T], error) {
	diagonal, err := f.kept.diagonal(ctx)
	if err != nil {
		return nil, f.abandon(err)
	}
	return &CholeskyFactor[T]{cholesky[T]{f, f.kept.view(), logDetOf(diagonal)}}, nil
}

// RebuildCholesky returns the factor that u holds, as [HermitianCholesky] leaves it. It copies nothing.
func RebuildCholesky[T Number](dev *device.Device, u Matrix[T], opts ...Option) (*CholeskyFactor[T], error) {
	view, err := memoryOf("U", u)
	view, errSide := upperSide(view)
	f, errFactor := newFactor[T](dev, opts)
	if err := cmp.Or(err, errSide, errFactor); err != nil {
		return nil, err
	}
	if !f.settings.unchecked {
		if err := cmp.Or(view.checkFinite("U"), view.checkDiagonal()); err != nil {
			return nil, err
		}
	}
	return &CholeskyFactor[T]{choleskyOf(f, view)}, nil
}

// U returns a view of the factor.
func (f *CholeskyFactor[T]) U() View[T] { return f.u }

// Solve overwrites b with the x of A x = b. A NaN or Inf in b gives a [*NonFiniteError],
// with b unchanged. If A is nearly singular, b is overwritten and the error is a mat.Condition.
func (f *CholeskyFactor[T]) Solve(ctx context.Context, b Matrix[T]) error {
	view, err := generalResultOf("B", b)
	if err := cmp.Or(f.check(), err, checkSystem(f.u.m, view.m)); err != nil {
		return err
	}
	return f.checked(ctx, view, f.Condition, func() error { return view.checkFinite("B") }, func() error { return f.solve(ctx, view) })
}

// cholesky is what the Cholesky factors of one call share.
type cholesky[T Number] struct {
	factor[T]
	u      View[T] // Empty once the inverse has replaced it.
	logDet func() float64
}

// upperSide returns the upper triangle of the Hermitian matrix of which v stores one side, or both.
func upperSide[T Number](v View[T]) (View[T], error) {
	if v.m.Rows != v.m.Cols {
		return v, shapeError("a symmetric matrix and its factor are square, not %d x %d", v.m.Rows, v.m.Cols)
	}
	if v.m.Has(block.Unit) {
		return v, shapeError("the diagonal of a symmetric matrix or its factor must be stored")
	}
	if v.m.Has(block.NoUpper) {
		v = v.H()
	}
	return v.as(block.Upper), nil
}

// unconjugated returns v as it is stored. The factor or the inverse of that matrix is
// the conjugate of v's, so an operation may overwrite it in v's place.
func (v View[T]) unconjugated() View[T] {
	v.m.Form &^= block.Conjugated
	return v
}

func newCholesky[T Number](ctx context.Context, dev *device.Device, a Matrix[T], opts []Option) (cholesky[T], error) {
	view, err := viewOf("A", a)
	u, errSide := upperSide(view)
	if err := cmp.Or(err, errSide); err != nil {
		return cholesky[T]{}, err
	}
	f, err := factorise(ctx, dev, opts, loading(choleskyWork(u.m.Rows), u), func(c *call[T]) error {
		a := c.wrap("A", u.unconjugated())
		return c.run(func(r *recorder[T]) error { return r.cholesky(a) })
	})
	return choleskyOf(f, u), err
}

func choleskyOf[T Number](f factor[T], u View[T]) cholesky[T] {
	return cholesky[T]{f, u, logDetOf(u)}
}

// logDetOf returns a function that reads the diagonal of the factor u when it is first called.
func logDetOf[T Number](u View[T]) func() float64 {
	return sync.OnceValue(func() float64 {
		logDet, _ := hostDeterminant(u, 2)
		return logDet
	})
}

// LogDet returns the natural logarithm of the determinant of the factored matrix.
func (f *cholesky[T]) LogDet() float64 {
	if f.logDet == nil { // The zero value.
		return 0
	}
	return f.logDet()
}

func (f *cholesky[T]) check() error {
	switch {
	case f.dev == nil:
		return missing("the device")
	case f.u.m.Rows == 0:
		return shapeError("the factor has been overwritten with the inverse")
	}
	return nil
}

func (f *cholesky[T]) solve(ctx context.Context, b Matrix[T]) error {
	view, err := generalResultOf("B", b)
	if err := cmp.Or(f.check(), err); err != nil {
		return err
	}
	return f.perform(ctx, loading(solveWork(f.u.m.Rows, view.m.Cols), f.u, view), func(c *call[T]) error {
		u, b := c.wrap("A", f.u), c.wrap("B", view)
		return c.run(func(r *recorder[T]) error { return r.choleskySolve(u, b) })
	})
}

// Condition returns an estimate of A's condition number in the 1-norm, as [TiledCondition]
// makes it. The first call takes about as long as six solves.
func (f *cholesky[T]) Condition(ctx context.Context) (float64, error) {
	if err := f.check(); err != nil {
		return 0, err
	}
	return f.conditionOf(ctx, 0, f.u.H(), f.u)
}

// InverseTo sets dst to the inverse of A: the triangle that it stores, or all of it.
// dst may be the matrix that was factored. The factor is then gone, but for its LogDet.
// If A is nearly singular, dst is set and the error is a mat.Condition.
func (f *cholesky[T]) InverseTo(ctx context.Context, dst Matrix[T]) error {
	whole, err := resultOf("the inverse", dst)
	upper, errSide := upperSide(whole)
	if err := cmp.Or(f.check(), err, errSide, checkSameSize(f.u, whole)); err != nil {
		return err
	}
	u, inPlace := f.u, upper.extent() == f.u.extent() && upper.m.Has(block.Transposed) == f.u.m.Has(block.Transposed)
	if upper.m.Has(block.Conjugated) {
		u.m, upper = u.m.Conj(), upper.unconjugated()
	}
	if inPlace = inPlace && (upper.m.Form == u.m.Form || !block.IsComplex[T]()); whole.m.Structure() == block.General {
		upper = whole
	}
	f.logDet() // While the factor is there.
	return f.checked(ctx, whole, f.Condition, nil, func() error {
		err := f.perform(ctx, loading(inverseWork(u.m.Rows), u, upper), func(c *call[T]) error {
			var source Operand[T]
			if !inPlace {
				source = c.wrap("A", u)
			}
			inverse := c.wrap("inverse", upper)
			return c.run(func(r *recorder[T]) error { return r.inverseFrom(source, inverse) })
		})
		if _, begun := errors.AsType[*graphexec.RunError](err); inPlace && (err == nil || begun) {
			f.u = View[T]{}
		}
		return err
	})
}

// inverseFrom sets inverse, which is an upper triangle or general, from the factor u.
// If u is the zero Operand, the factor is in inverse.
func (r *recorder[T]) inverseFrom(u, inverse Operand[T]) error {
	upper := inverse.as(block.Upper)
	if u.v.Store != nil {
		if err := r.copy(upper, u); err != nil {
			return err
		}
	}
	if err := r.choleskyInverse(upper); err != nil || inverse.v.Structure() != block.General {
		return err
	}
	for j := range inverse.cols().count() {
		r.copyColumn(inverse.as(block.Lower), inverse.Hermitian(blas.Upper), j, j, inverse.rows().count())
	}
	return nil
}
