package dense

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/memory/align"
	"github.com/cuflume/cuflume/memmgr"
)

// Fit describes a solution by [LeastSquares].
type Fit[T Number] struct {
	// R is the triangular factor of A, or of Aᴴ if A is wide.
	R View[T]
	// Condition estimates R's condition number in the 1-norm. It is 0 if the call was [Unchecked].
	Condition float64
	// Report describes the run that made R and the solution.
	Report *graphexec.Report
}

// LeastSquares sets x to the solution of a x = b that has the least residual or, if a
// is wide, the least norm. It uses Householder's QR, and changes neither a nor b. A tall a
// is loaded once, as long as the budget holds R and a band of rows (see [TiledQR]); what
// does not fit, such as the factors of a wide a, is kept in host memory meanwhile.
//
// If a lacks full rank the error wraps a [*SingularError], and for a NaN or Inf a
// [*NonFiniteError]. If R is nearly singular, x is set and the Fit comes with a mat.Condition.
func LeastSquares[T Number](ctx context.Context, dev *device.Device, a, b, x Matrix[T], opts ...Option) (*Fit[T], error) {
	viewA, errA := viewOf("A", a)
	viewB, errB := viewOf("B", b)
	viewX, errX := generalResultOf("X", x)
	if err := cmp.Or(errA, errB, errX); err != nil {
		return nil, err
	}
	long, short := max(viewA.m.Rows, viewA.m.Cols), min(viewA.m.Rows, viewA.m.Cols)
	triangle, err := zeros[T](short, short)
	if err != nil {
		return nil, err
	}
	fit := &Fit[T]{R: triangle.Triangle(blas.Upper, blas.NonUnit)}
	f, err := factorise(ctx, dev, opts, loading(fitWork(long, short, viewB.m.Cols), viewA), func(c *call[T]) error {
		a, b, x, t := c.wrap("A", viewA), c.wrap("B", viewB), c.wrap("X", viewX), c.wrap("R", fit.R)
		return c.run(func(r *recorder[T]) error { return r.leastSquares(a, b, x, t) })
	})
	if err != nil {
		return nil, err
	}
	if fit.Report = f.report; f.settings.unchecked {
		return fit, nil
	}
	if fit.Condition, err = f.conditionOf(ctx, 0, fit.R); err != nil {
		return nil, err
	}
	return fit, solutionError(fit.Condition, viewX)
}

// AddLeastSquares appends the tasks of [LeastSquares], which estimate no condition.
// Unless t is nil they set it, a [Symmetric] shape, to the factor R.
func AddLeastSquares[T Number](prog graphexec.Recorder, a, b, x, t *Tiled[T]) error {
	operands := []Operand[T]{a.stored(), b.stored(), x.stored()}
	if t != nil {
		operands = append(operands, t.stored())
	}
	return record(prog, operands, func(r *recorder[T]) error { return r.leastSquares(a.stored(), b.stored(), x.stored(), t.stored()) })
}

// admitFit is admit for a solution x of a x = b by QR.
func (r *recorder[T]) admitFit(a, b, x Operand[T]) error {
	if a.v.Rows != b.v.Rows || a.v.Cols != x.v.Rows || x.v.Cols != b.v.Cols {
		return shapeError("%d x %d times %d x %d does not give %d x %d", a.v.Rows, a.v.Cols, x.v.Rows, x.v.Cols, b.v.Rows, b.v.Cols)
	}
	return cmp.Or(checkGeneral("A", a.v.Form), checkGeneral("B", b.v.Form), x.checkResult("X"), a.checkSquareTiles(),
		a.rows().matches(b.rows()), a.cols().matches(x.rows()), b.cols().matches(x.cols()),
		r.admit(3*a.tileCount()*float64(b.cols().count()+1), x, a, b))
}

// leastSquares solves for x, and sets keep to R unless it is the zero Operand.
func (r *recorder[T]) leastSquares(a, b, x, keep Operand[T]) error {
	if err := cmp.Or(r.admitFit(a, b, x), r.admit(qrTasks(a, b.cols().count()), x)); err != nil {
		return err
	}
	solve := r.solveTall
	if a.v.Rows < a.v.Cols {
		solve = r.solveWide
	} else if a.cols().count() == 1 && b.cols().count() == 1 {
		solve = r.solveNarrow
	}
	t, err := solve(a, b, x)
	if err != nil || keep.v.Store == nil {
		return err
	}
	return cmp.Or(r.admit(0, keep, a, b, x), r.copy(keep, t))
}

// factorCopy factors a temporary copy of input's matrix. It calls prepare before each
// band, and also with each set of reflectors.
func (r *recorder[T]) factorCopy(input *scanner[T], prepare func(f *TiledQR[T], band int), also func(reflectors[T])) (*TiledQR[T], error) {
	a := r.tempLike("QR", input.a)
	if r.err != nil {
		return nil, r.err
	}
	f := &TiledQR[T]{a: a, band: bandHeight(a.rows(), a.cols())}
	for band := range f.bands() {
		for k := range a.diagonal().count() {
			f.tau.parts = append(f.tau.parts, temporary[T](r, "tau", a.diagonal().length(k)))
		}
		prepare(f, band)
		f.factorBand(band, input, true, also)
	}
	return f, nil
}

// solveTall applies each band's reflectors to b at once, so that none need be kept.
func (r *recorder[T]) solveTall(a, b, x Operand[T]) (t Operand[T], err error) {
	c, input := r.tempLike("QᴴB", b), r.scanner("B", b)
	f, err := r.factorCopy(r.scanner("A", a),
		func(f *TiledQR[T], band int) { f.copyBand(r, band, c, input) },
		func(h reflectors[T]) { h.applyAll(true, false, c) })
	if err != nil {
		return t, err
	}
	return f.R(), r.backSubstitute(f.R(), c, x)
}

func (r *recorder[T]) solveWide(a, b, x Operand[T]) (t Operand[T], err error) {
	input := r.scanner("A", a.H())
	input.transposed = true
	f, err := r.factorCopy(input, func(*TiledQR[T], int) {}, func(reflectors[T]) {})
	if err != nil {
		return t, err
	}
	return f.R(), f.leastNorm(r, blas.ConjTrans, b, x)
}

// solveNarrow is solveTall for an a and a b of one column of tiles each. One task then
// factors a band with b's rows beside it, and its reflectors never leave the task.
func (r *recorder[T]) solveNarrow(a, b, x Operand[T]) (t Operand[T], err error) {
	n := a.v.Cols
	t, top := r.tempLike("R", a.leading(n, n)), r.tempLike("QᴴB", x)
	if r.err != nil {
		return t, r.err
	}
	r.setIdentity(t, 0)
	r.setIdentity(top, 0)
	inputA, inputB, band := r.scanner("A", a), r.scanner("B", b), bandHeight(a.rows(), a.cols())
	for first := 0; first < a.rows().count(); first += band {
		end := min(first+band, a.rows().count())
		r.absorb(t.tile(0, 0).As(block.Upper), top.tile(0, 0), inputA, inputB, first, end)
	}
	t = t.as(block.Upper)
	r.checkRank(t, a.v.Rows)
	return t, cmp.Or(r.copy(x, top), r.substitute(t, x))
}

// absorb factors the triangle t stacked on A's rows of tiles from first up to end, and applies
// Qᴴ to top stacked on B's. It keeps the new t and top. No other task reads those tiles of A.
func (r *recorder[T]) absorb(t, top block.Piece[T], inputA, inputB *scanner[T], first, end int) {
	n, a, b := t.Rows, inputA.a.column(0, first, end), inputB.a.column(0, first, end)
	// Columns of zeros pad the rows to a multiple of 16 bytes, which cuBLAS's fastest kernels need.
	rows, used := n+block.Height(a), n+top.Cols
	cols := align.Up(used, 4)
	task := graphexec.Task{
		Name:    "geqrf",
		Uses:    slices.Concat(using(memmgr.Update, t, top), using(memmgr.Read, a...), using(memmgr.Read, b...)),
		Flops:   panelSlowdown * float64(rows) * float64(n) * float64(cols),
		Urgent:  true,
		Scratch: block.Bytes[T](rows*cols) + block.Bytes[T](n) + r.dev.QRBytes(rows, cols),
		Needs:   needsBLAS,
	}
	inputB.scan(0, first, end)
	scan := inputA.within(&task, 0, first, end)
	r.add(task, func(w block.Worker[T]) {
		scan(w)
		panel, tau := w.Temp(rows, cols), w.Temp(n, 1)
		if padding := panel.ColsFrom(used, cols-used); used < cols {
			w.Combine(0, padding, 0, padding)
		}
		left, right := panel.ColsFrom(0, n), panel.ColsFrom(n, top.Cols)
		w.Gather(left, append([]block.Piece[T]{t}, a...))
		w.Gather(right, append([]block.Piece[T]{top}, b...))
		w.QR(panel, n, tau.Store)
		w.Scatter([]block.Piece[T]{t}, left)
		w.Scatter([]block.Piece[T]{top}, right)
	})
}
