package dense

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/dense/internal/factorfile"
	"github.com/cuflume/cuflume/dense/internal/residue"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/memmgr"
)

// TiledLU is the factorisation P A = L U of a [Tiled] matrix, which holds L below its
// diagonal and U on and above it. Its methods may be recorded before the factorisation
// has run. It has a few small arrays, which live until it or the manager is closed.
//
// A column of L's tiles is final once it is factored: the interchanges of later columns
// are not applied to it, which would move half the matrix again. Solves allow for that,
// and [TiledLU.AddReorder] gives LAPACK's order of rows.
type TiledLU[T Number] struct {
	a Operand[T]
	// pivots has a part for each column of tiles, counted from the row at which that meets the diagonal.
	pivots    parted[int32]
	norms     parted[float64] // Of A's columns.
	reordered bool
}

// AddLU appends the tasks that overwrite the general matrix a, of any shape, with its
// factors by Gaussian elimination with partial pivoting: 2n³/3 operations for a square one.
// The budget must hold two columns of tiles. A pivot of zero fails the run with a
// [*SingularError], and a NaN or Inf with a [*NonFiniteError].
func AddLU[T Number](prog graphexec.Recorder, a *Tiled[T]) (*TiledLU[T], error) {
	var f *TiledLU[T]
	err := record(prog, []Operand[T]{a.stored()}, func(r *recorder[T]) (err error) {
		f, err = r.lu(a.stored())
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// diagonal returns how o's diagonal is cut, if o's tiles are square.
func (o Operand[T]) diagonal() cut { return cut{min(o.v.Rows, o.v.Cols), o.rows().step} }

// eliminationTasks returns the number of tiles that all the steps of an elimination on a touch.
func eliminationTasks[T Number](a Operand[T]) (count float64) {
	for k := range a.diagonal().count() {
		count += float64(a.rows().count()-k) * float64(a.cols().count()-k)
	}
	return count
}

func newTiledLU[T Number](mem *memmgr.Manager, a Operand[T]) (*TiledLU[T], error) {
	pivots, err := newParted[int32](mem, a, factorfile.Pivots, a.diagonal(), 1)
	if err != nil {
		return nil, err
	}
	norms, err := newParted[float64](mem, a, factorfile.Norms, a.cols(), 1)
	return &TiledLU[T]{a: a, pivots: pivots, norms: norms}, err
}

func (r *recorder[T]) lu(a Operand[T]) (*TiledLU[T], error) {
	if err := cmp.Or(a.checkResult("A"), a.checkSquareTiles(), r.admit(eliminationTasks(a)+a.tileCount(), a)); err != nil {
		return nil, err
	}
	f, err := newTiledLU(r.mem, a)
	if err != nil {
		return nil, err
	}
	rows, input := a.rows().count(), r.scanner("A", a)
	input.kept = f.norms.parts
	for k := range a.diagonal().count() {
		for j := k; j < a.cols().count(); j++ {
			if k == 0 {
				input.scan(j, 0, rows)
			}
			if j == k {
				r.getrf(a.column(k, k, rows), f.pivots.parts[k], k*a.rows().step)
			} else {
				r.laswp(f, k, a, j, false)
			}
		}
		r.eliminate(f, k, a, k+1)
	}
	return f, nil
}

// getrf factors a column of tiles whose first is on the diagonal, at the given row.
func (r *recorder[T]) getrf(column []block.Piece[T], pivots *memmgr.Array[int32], row int) {
	rows, cols := block.Height(column), column[0].Cols
	task := graphexec.Task{
		Name:    "getrf",
		Uses:    append(using(memmgr.Update, column...), pivots.Write()),
		Flops:   panelSlowdown * float64(rows) * float64(cols) * float64(cols),
		Urgent:  true,
		Scratch: block.Bytes[T](rows*cols) + r.dev.LUBytes(rows),
		Needs:   needsBLAS,
	}
	checked := !r.unchecked
	if checked {
		task.Status = diagonalError("U", row)
	}
	r.addHalving(task, residue.Inner{Rows: column[0].Rows, Cols: cols, Depth: cols, Balanced: true}, func(w block.Worker[T]) {
		panel := w.Temp(rows, cols)
		w.Gather(panel, column)
		w.LU(panel, block.MemoryOf(w, pivots))
		w.Scatter(column, panel)
		if checked {
			w.CheckDiagonal(panel, 0, block.Memory[float64]{})
		}
	})
}

// laswp applies the interchanges of step k to column j of b, or undoes them.
func (r *recorder[T]) laswp(f *TiledLU[T], k int, b Operand[T], j int, undo bool) {
	column, pivots, count := b.column(j, k, b.rows().count()), f.pivots.parts[k], f.a.diagonal().length(k)
	r.add(graphexec.Task{
		Name:    "laswp",
		Uses:    append(using(memmgr.Update, column...), pivots.Read()),
		Urgent:  true,
		Scratch: r.dev.InterchangeBytes(count, column[0].Cols),
	}, func(w block.Worker[T]) { w.Interchange(w.FindAll(column), block.MemoryOf(w, pivots), count, undo) })
}

// eliminate does step k of the forward substitution with L, on b's columns from first on.
func (r *recorder[T]) eliminate(f *TiledLU[T], k int, b Operand[T], first int) {
	end := b.cols().count()
	for j := first; j < end; j++ {
		r.trsm(f.a.tile(k, k).Square().As(block.UnitLower), byColumns, b.tile(k, j))
	}
	balance := r.weightsOf(f.a.column(k, k+1, b.rows().count()))
	for i := k + 1; i < b.rows().count(); i++ {
		for j := first; j < end; j++ {
			r.balancedGemm(-1, f.a.tile(i, k), b.tile(k, j), balance, 1, b.tile(i, j))
		}
	}
	r.releaseAll()
}

// record is record for an operation on the factor.
func (f *TiledLU[T]) record(prog graphexec.Recorder, operation func(r *recorder[T]) error, others ...Operand[T]) error {
	if f == nil {
		return errNilMatrix
	}
	return record(prog, append(others, f.a), operation)
}

// AddReorder appends the tasks that put the rows of L in their final order, so that the
// matrix is as LAPACK's getrf leaves it. What is recorded later expects them to have run.
func (f *TiledLU[T]) AddReorder(prog graphexec.Recorder) error { return f.record(prog, f.reorder) }

func (f *TiledLU[T]) reorder(r *recorder[T]) error {
	steps := f.a.diagonal().count()
	for j := 0; j < steps && !f.reordered; j++ {
		for k := j + 1; k < steps; k++ {
			r.laswp(f, k, f.a, j, false)
		}
	}
	f.reordered = true
	return nil
}

func checkSquare[S any](a block.View[S]) error {
	if a.Rows != a.Cols {
		return shapeError("this needs a square matrix, not %d x %d; for a rectangular system use QR or LeastSquares", a.Rows, a.Cols)
	}
	return nil
}

// AddSolve appends the tasks that overwrite b with the x of op(A) x = b. A NaN or Inf in
// b fails the run with a [*NonFiniteError].
func (f *TiledLU[T]) AddSolve(prog graphexec.Recorder, trans blas.Transpose, b *Tiled[T]) error {
	return f.record(prog, func(r *recorder[T]) error { return f.solve(r, trans, b.stored()) }, b.stored())
}

func (f *TiledLU[T]) solve(r *recorder[T], trans blas.Transpose, b Operand[T]) error {
	u := f.a.as(block.Upper).op(trans)
	if err := cmp.Or(checkTranspose(trans), checkSquare(f.a.v), r.admitSystem(u, b)); err != nil {
		return err
	}
	r.scanner("B", b).scanAll()
	if trans == blas.NoTrans {
		f.forward(r, b)
		return r.substitute(u, b)
	}
	if err := cmp.Or(r.substitute(u, b), r.admitSystem(u, b)); err != nil {
		return err
	}
	f.backward(r, trans, b)
	return nil
}

// interchange applies the interchanges of the steps from first up to end to b, or undoes them.
func (f *TiledLU[T]) interchange(r *recorder[T], first, end int, b Operand[T], undo bool) {
	for j := range b.cols().count() {
		for k := first; k < end; k++ {
			if undo {
				r.laswp(f, first+end-1-k, b, j, true)
			} else {
				r.laswp(f, k, b, j, false)
			}
		}
	}
}

// pending returns the end of the steps from k on whose interchanges come just before step k's elimination.
func (f *TiledLU[T]) pending(k int) int {
	switch {
	case !f.reordered:
		return k + 1
	case k == 0:
		return f.a.diagonal().count()
	}
	return k
}

// forward overwrites b with L⁻¹ P b.
func (f *TiledLU[T]) forward(r *recorder[T], b Operand[T]) {
	for k := range b.rows().count() {
		f.interchange(r, k, f.pending(k), b, false)
		r.eliminate(f, k, b, 0)
	}
}

// backward overwrites b with op(L⁻¹ P) b: forward's steps, transposed and in reverse.
func (f *TiledLU[T]) backward(r *recorder[T], trans blas.Transpose, b Operand[T]) {
	l, n := f.a.as(block.UnitLower).op(trans), b.rows().count()
	for k := n - 1; k >= 0; k-- {
		for i := n - 1; i > k; i-- {
			balance := r.weightsOf(l.column(i, k, k+1)) // Each column of L has its own order of rows.
			for j := range b.cols().count() {
				r.balancedGemm(-1, l.tile(k, i), b.tile(i, j), balance, 1, b.tile(k, j))
			}
		}
		for j := range b.cols().count() {
			r.trsm(l.tile(k, k), byColumns, b.tile(k, j))
		}
		f.interchange(r, k, f.pending(k), b, true)
	}
}

// AddLogDet appends the tasks that set the one element of logModulus to log |det A|, and
// that of phase, unless it is nil, to det A / |det A|: for real numbers, the sign.
func (f *TiledLU[T]) AddLogDet(prog graphexec.Recorder, logModulus *memmgr.Array[float64], phase *memmgr.Array[T]) error {
	return f.record(prog, func(r *recorder[T]) error {
		if logModulus == nil || logModulus.Len() != 1 || phase != nil && phase.Len() != 1 {
			return shapeError("the log-determinant needs arrays of one element")
		}
		for k, pivots := range f.pivots.parts {
			r.logDet(f.a.tile(k, k), pivots, k == 0, determinant[T]{logModulus, phase, 1})
		}
		return checkSquare(f.a.v)
	})
}

// Pivots returns P as [LUFactor.Pivots] does, once the factorisation has run.
func (f *TiledLU[T]) Pivots() ([]int, error) {
	local, err := f.pivots.values()
	pivots, step := make([]int, len(local)), f.a.rows().step
	for i, p := range local {
		pivots[i] = i/step*step + int(p)
	}
	return pivots, err
}

// norm returns the 1-norm of A, or 0 if the factorisation was not checked.
func (f *TiledLU[T]) norm() (norm float64, err error) {
	err = f.norms.whole.Host(func(norms []float64) { norm = slices.Max(norms) })
	return norm, err
}

// Condition is [TiledCondition] for A, once the factorisation has run. It runs three programs.
func (f *TiledLU[T]) Condition(ctx context.Context, opts ...Option) (float64, error) {
	norm, err := f.norm()
	if err != nil {
		return 0, err
	}
	return estimate(ctx, []Operand[T]{f.a}, opts, func(e estimator[T]) (float64, error) { return e.condition(norm, f.solve) })
}

// Close frees the pivots before their manager does, but not the matrix.
func (f *TiledLU[T]) Close() error {
	return f.a.v.Store.manager().CloseArrays(f.pivots.whole, f.norms.whole)
}
