package dense

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/dense/internal/factorfile"
	"github.com/cuflume/cuflume/device"
)

// LUFactor is the factorisation P A = L U. L and U are in the memory that held A, as
// LAPACK's getrf leaves them, or on disk. See [CholeskyFactor] for what all factors have in common.
type LUFactor[T Number] struct {
	factor[T]
	a        View[T] // On disk, L is as [TiledLU] describes it.
	diagonal View[T] // A matrix in memory that has a's diagonal.
	pivots   []int
	norm     float64 // Of A, or 0 if that is unknown.
}

// LU overwrites the general matrix a, of any shape, with its factors by Gaussian
// elimination with partial pivoting. If a pivot is zero the error wraps a
// [*SingularError], and for a NaN or Inf a [*NonFiniteError]; a is then left partly
// factored. With [Unchecked] the factorisation is always completed. A matrix on disk, or one
// whose factor is kept (see [Keep]), is only read.
func LU[T Number](ctx context.Context, dev *device.Device, a Matrix[T], opts ...Option) (*LUFactor[T], error) {
	view, s, err := toFactor(a, opts)
	if err != nil {
		return nil, err
	}
	if onDisk(view, s) {
		job := factorisation[T]{method: factorfile.LU, a: view, work: luWork(view.Dims()), record: func(r *recorder[T], a Operand[T]) error {
			_, err := r.lu(a)
			return err
		}}
		f, err := job.intoFile(ctx, dev, s)
		if err != nil {
			return nil, err
		}
		return keptLU(ctx, f)
	}
	f := &LUFactor[T]{a: view, diagonal: view}
	f.factor, err = factorise(ctx, dev, opts, loading(luWork(view.Dims()), view), func(c *call[T]) error {
		var tiled *TiledLU[T]
		a := c.wrap("A", view)
		err := c.run(func(r *recorder[T]) (err error) {
			if tiled, err = r.lu(a); err != nil {
				return err
			}
			return tiled.reorder(r)
		})
		if err == nil {
			f.norm, err = tiled.norm()
		}
		if err == nil {
			f.pivots, err = tiled.Pivots()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// OpenLU is [OpenCholesky] for the factor that [LU] has kept.
func OpenLU[T Number](ctx context.Context, dev *device.Device, path string, opts ...Option) (*LUFactor[T], error) {
	f, err := openFactor[T](dev, path, factorfile.LU, opts)
	if err != nil {
		return nil, err
	}
	return keptLU(ctx, f)
}

func keptLU[T Number](ctx context.Context, f factor[T]) (*LUFactor[T], error) {
	file := f.kept.file
	local, errPivots := vectorOf[int32](ctx, file, factorfile.Pivots)
	norms, errNorms := vectorOf[float64](ctx, file, factorfile.Norms)
	diagonal, err := f.kept.diagonal(ctx)
	if err := cmp.Or(errPivots, errNorms, err); err != nil {
		return nil, f.abandon(err)
	}
	pivots := make([]int, len(local))
	for i, p := range local {
		if pivots[i] = i/file.Edge*file.Edge + int(p); pivots[i] < i || pivots[i] >= file.Rows {
			return nil, f.abandon(file.Refuse(ErrDamaged, "pivot %d is row %d", i, pivots[i]))
		}
	}
	return &LUFactor[T]{factor: f, a: f.kept.view(), diagonal: diagonal, pivots: pivots, norm: slices.Max(norms)}, nil
}

// RebuildLU returns the factor that a holds, as [LU] or LAPACK's getrf leaves it. It does not copy a.
func RebuildLU[T Number](dev *device.Device, a Matrix[T], pivots []int, opts ...Option) (*LUFactor[T], error) {
	view, err := memoryOf("A", a)
	base, errFactor := newFactor[T](dev, opts)
	if err := cmp.Or(err, checkGeneral("A", view.m.Form), errFactor); err != nil {
		return nil, err
	}
	rows, cols := view.Dims()
	if len(pivots) != min(rows, cols) {
		return nil, shapeError("the factors of %d x %d have %d pivots, not %d", rows, cols, min(rows, cols), len(pivots))
	}
	for i, p := range pivots {
		if p < i || p >= rows {
			return nil, shapeError("pivot %d is %d, but must be from %d to %d: the row, counted from 0, that was swapped with row %d", i, p, i, rows-1, i)
		}
	}
	if !base.settings.unchecked {
		if err := cmp.Or(view.checkFinite("A"), view.checkDiagonal()); err != nil {
			return nil, err
		}
	}
	return &LUFactor[T]{factor: base, a: view, diagonal: view, pivots: slices.Clone(pivots)}, nil
}

// L returns a view of the unit lower triangular factor, which is trapezoidal if A is tall.
// On disk it is slow to read: each of its tiles is gathered from a column of the file's.
func (f *LUFactor[T]) L() View[T] {
	l := f.a.leading(f.a.m.Rows, len(f.pivots)).as(block.UnitLower)
	if f.kept != nil {
		l.disk = &keptTiles[T]{file: f.kept.file, pivots: f.pivots}
	}
	return l
}

// U returns a view of the upper triangular factor, which is trapezoidal if A is wide.
func (f *LUFactor[T]) U() View[T] { return f.a.leading(len(f.pivots), f.a.m.Cols).as(block.Upper) }

// Pivots returns P as gonum's lapack64.Getrf does: row i was swapped with row
// pivots[i], for each i in turn. Rows are counted from 0.
func (f *LUFactor[T]) Pivots() []int { return slices.Clone(f.pivots) }

// LogDet returns log |det A|, and det A / |det A|, which for real numbers is the sign.
// Both are NaN unless A is square.
func (f *LUFactor[T]) LogDet() (logModulus float64, phase T) {
	if checkSquare(f.a.m) != nil {
		return math.NaN(), block.FromReal[T](math.NaN())
	}
	logModulus, phase = hostDeterminant(f.diagonal, 1)
	for i, p := range f.pivots {
		if p != i {
			phase = -phase
		}
	}
	return logModulus, phase
}

// Solve overwrites b with the x of A x = b. A NaN or Inf in b gives a [*NonFiniteError],
// with b unchanged. If A is nearly singular, b is overwritten and the error is a mat.Condition.
func (f *LUFactor[T]) Solve(ctx context.Context, b Matrix[T]) error {
	return f.SolveTrans(ctx, blas.NoTrans, b)
}

// SolveTrans is [LUFactor.Solve] for op(A) x = b.
func (f *LUFactor[T]) SolveTrans(ctx context.Context, trans blas.Transpose, b Matrix[T]) error {
	view, err := generalResultOf("B", b)
	if err := cmp.Or(err, checkSquare(f.a.m), checkSystem(f.U().m, view.m)); err != nil {
		return err
	}
	return f.checked(ctx, view, f.Condition, func() error { return view.checkFinite("B") }, func() error {
		return f.onTiles(ctx, view, func(r *recorder[T], lu *TiledLU[T], b Operand[T]) error { return lu.solve(r, trans, b) })
	})
}

// InverseTo sets the general matrix dst, which shares no memory with the factor, to the
// inverse of A. If A is nearly singular, dst is set and the error is a mat.Condition.
func (f *LUFactor[T]) InverseTo(ctx context.Context, dst Matrix[T]) error {
	view, err := generalResultOf("the inverse", dst)
	if err := cmp.Or(err, checkSquare(f.a.m), checkSameSize(f.a, view)); err != nil {
		return err
	}
	return f.checked(ctx, view, f.Condition, nil, func() error {
		return f.onTiles(ctx, view, func(r *recorder[T], lu *TiledLU[T], x Operand[T]) error {
			r.setIdentity(x, 1)
			return lu.solve(r, blas.NoTrans, x)
		})
	})
}

// onTiles runs the tasks that operation records for the factor and b.
func (f *LUFactor[T]) onTiles(ctx context.Context, b View[T], operation func(r *recorder[T], lu *TiledLU[T], b Operand[T]) error) error {
	return f.perform(ctx, loading(pivotedSolveWork(b.Dims()), f.a, b), func(c *call[T]) error {
		lu, err := f.inTiles(c)
		if err != nil {
			return err
		}
		b := c.wrap("B", b)
		c.unchecked = true // The host has looked at b.
		return c.run(func(r *recorder[T]) error { return operation(r, lu, b) })
	})
}

// inTiles wraps the factor for a call.
func (f *LUFactor[T]) inTiles(c *call[T]) (*TiledLU[T], error) {
	a := c.wrap("A", f.a)
	if c.err != nil {
		return nil, c.err
	}
	lu, err := newTiledLU(c.mem, a)
	if err != nil {
		return nil, err
	}
	lu.reordered = f.kept == nil
	return lu, lu.pivots.whole.Host(func(local []int32) {
		for i, p := range f.pivots {
			local[i] = int32(p - i/c.edge*c.edge)
		}
	})
}

// Condition returns an estimate of A's condition number in the 1-norm, as [TiledCondition] makes
// it. The first call takes about as long as three solves, or six if the factor was rebuilt.
func (f *LUFactor[T]) Condition(ctx context.Context) (float64, error) {
	if err := checkSquare(f.a.m); err != nil {
		return 0, err
	}
	if f.kept == nil || f.norm == 0 {
		return f.conditionOf(ctx, f.norm, f.L(), f.U()) // P changes neither norm.
	}
	if known := f.condition.Load(); known != nil {
		return *known, nil
	}
	var condition float64
	err := f.perform(ctx, pivotedSolveWork(f.a.m.Rows, probes), func(c *call[T]) error {
		lu, err := f.inTiles(c)
		if err == nil {
			condition, err = estimator[T]{ctx, runner{mem: c.mem}, c.settings, c.operands}.condition(f.norm, lu.solve)
		}
		return err
	})
	if err == nil {
		f.condition.Store(&condition)
	}
	return condition, err
}
