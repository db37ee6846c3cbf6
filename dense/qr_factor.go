package dense

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/dense/internal/factorfile"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/internal/memory/align"
)

// QRFactor is the factorisation A = Q R, in the memory that held A or on disk, in the form
// that [TiledQR] describes. See [CholeskyFactor] for what all factors have in common.
type QRFactor[T Number] struct {
	factor[T]
	a          View[T]
	reflectors Reflectors[T]
}

// Reflectors is what a [QRFactor] needs beside its matrix.
type Reflectors[T Number] struct {
	// Tau has the factor τ of each reflector I - τ v vᴴ: min(m, n) for each band in turn.
	Tau []T
	// BandRows is the number of rows in a band. If it is 0 there is one band, and the
	// matrix and Tau are those of LAPACK's geqrf.
	BandRows int
}

// QR overwrites the general matrix a, of any shape, with its factors by Householder
// reflections. For a NaN or Inf the error wraps a [*NonFiniteError], and a is left partly
// factored. Dependent columns are no error until a solve. A matrix on disk, or one whose
// factor is kept (see [Keep]), is only read.
func QR[T Number](ctx context.Context, dev *device.Device, a Matrix[T], opts ...Option) (*QRFactor[T], error) {
	view, s, err := toFactor(a, opts)
	if err != nil {
		return nil, err
	}
	rows, cols := view.Dims()
	w := qrWork(rows, cols)
	if s.oneBand {
		w.footprint = panelFootprint(rows, cols)
	}
	bandRows := func(edge int) int {
		if band := bandHeight(cut{rows, edge}, cut{cols, edge}); band < align.Count(rows, edge) && !s.oneBand {
			return band * edge
		}
		return 0
	}
	if onDisk(view, s) {
		job := factorisation[T]{method: factorfile.QR, a: view, work: w, bandRows: bandRows, record: func(r *recorder[T], a Operand[T]) error {
			_, err := r.qr(a, bandOf(a, a.v.Store.file.BandRows))
			return err
		}}
		f, err := job.intoFile(ctx, dev, s)
		if err != nil {
			return nil, err
		}
		return keptQR(ctx, f)
	}
	f := &QRFactor[T]{a: view}
	f.factor, err = factorise(ctx, dev, opts, loading(w, view), func(c *call[T]) error {
		var tiled *TiledQR[T]
		a := c.wrap("A", view)
		err := c.run(func(r *recorder[T]) (err error) {
			f.reflectors.BandRows = bandRows(c.edge)
			tiled, err = r.qr(a, bandOf(a, f.reflectors.BandRows))
			return err
		})
		if err != nil {
			return err
		}
		f.reflectors.Tau, err = tiled.tau.values()
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// bandOf returns the rows of a's tiles in a band, given [Reflectors.BandRows].
func bandOf[T Number](a Operand[T], bandRows int) int {
	return cmp.Or(bandRows/a.rows().step, a.rows().count())
}

// OpenQR is [OpenCholesky] for the factor that [QR] has kept.
func OpenQR[T Number](ctx context.Context, dev *device.Device, path string, opts ...Option) (*QRFactor[T], error) {
	f, err := openFactor[T](dev, path, factorfile.QR, opts)
	if err != nil {
		return nil, err
	}
	return keptQR(ctx, f)
}

func keptQR[T Number](ctx context.Context, f factor[T]) (*QRFactor[T], error) {
	tau, err := vectorOf[T](ctx, f.kept.file, factorfile.Tau)
	if err != nil {
		return nil, f.abandon(err)
	}
	return &QRFactor[T]{f, f.kept.view(), Reflectors[T]{tau, f.kept.file.BandRows}}, nil
}

// RebuildQR returns the factor that a holds, as [QR] or LAPACK's geqrf leaves it. It does not copy a.
func RebuildQR[T Number](dev *device.Device, a Matrix[T], h Reflectors[T], opts ...Option) (*QRFactor[T], error) {
	view, err := memoryOf("A", a)
	base, errFactor := newFactor[T](dev, opts)
	if err := cmp.Or(err, checkGeneral("A", view.m.Form), errFactor); err != nil {
		return nil, err
	}
	rows, cols := view.Dims()
	if h.BandRows != 0 && (h.BandRows < cols || h.BandRows >= rows) {
		return nil, shapeError("a band of %d x %d has %d rows, but must have at least its columns and less than its rows; give 0 for one band", rows, cols, h.BandRows)
	}
	if want := align.Count(rows, cmp.Or(h.BandRows, rows)) * min(rows, cols); len(h.Tau) != want {
		return nil, shapeError("the factors of %d x %d have %d reflectors, not %d", rows, cols, want, len(h.Tau))
	}
	if !base.settings.unchecked {
		if err := cmp.Or(view.checkFinite("A"), NewView(len(h.Tau), 1, h.Tau, 1).checkFinite("Tau")); err != nil {
			return nil, err
		}
	}
	return &QRFactor[T]{base, view, Reflectors[T]{slices.Clone(h.Tau), h.BandRows}}, nil
}

// R returns a view of the triangular factor: square unless A is wide.
func (f *QRFactor[T]) R() View[T] {
	return f.a.leading(min(f.a.m.Rows, f.a.m.Cols), f.a.m.Cols).as(block.Upper)
}

// Reflectors returns what [RebuildQR] needs.
func (f *QRFactor[T]) Reflectors() Reflectors[T] {
	return Reflectors[T]{slices.Clone(f.reflectors.Tau), f.reflectors.BandRows}
}

// MulQ overwrites b, which has as many rows as A, with op(Q) b. Q is square. Applied to the
// leading columns of the identity, it gives a basis of A's range.
func (f *QRFactor[T]) MulQ(ctx context.Context, trans blas.Transpose, b Matrix[T]) error {
	view, err := generalResultOf("B", b)
	if err != nil {
		return err
	}
	return f.onTiles(ctx, view.m.Cols, func(c *call[T], qr *TiledQR[T]) error {
		b := c.wrap("B", view)
		return c.run(func(r *recorder[T]) error { return qr.mulQ(r, trans, b) })
	})
}

// Solve sets x to the solution of A x = b that has the least residual, for an A that is not
// wide. b is only read. If A's columns are dependent the error wraps a [*SingularError], and for
// a NaN or Inf in b a [*NonFiniteError]. If R is nearly singular, x is set and the error is a mat.Condition.
func (f *QRFactor[T]) Solve(ctx context.Context, b, x Matrix[T]) error {
	return f.SolveTrans(ctx, blas.NoTrans, b, x)
}

// SolveTrans is [QRFactor.Solve] for op(A) x = b. A transposed system has many solutions,
// and gets the one with the least norm.
func (f *QRFactor[T]) SolveTrans(ctx context.Context, trans blas.Transpose, b, x Matrix[T]) error {
	viewB, errB := viewOf("B", b)
	viewX, errX := generalResultOf("X", x)
	if err := cmp.Or(errB, errX); err != nil {
		return err
	}
	err := f.onTiles(ctx, viewB.m.Cols, func(c *call[T], qr *TiledQR[T]) error {
		b, x := c.wrap("B", viewB), c.wrap("X", viewX)
		return c.run(func(r *recorder[T]) error { return qr.solve(r, trans, b, x) })
	})
	if err != nil || f.settings.unchecked {
		return err
	}
	condition, err := f.Condition(ctx)
	return cmp.Or(err, solutionError(condition, viewX))
}

// onTiles performs an operation with the factor in tiles, on so many columns.
func (f *QRFactor[T]) onTiles(ctx context.Context, cols int, operation func(c *call[T], qr *TiledQR[T]) error) error {
	rows := f.a.m.Rows
	w := work{m: rows, k: 2 * min(rows, f.a.m.Cols), n: cols, solves: true, reflects: true, footprint: panelFootprint(cmp.Or(f.reflectors.BandRows, rows), cols)}
	return f.perform(ctx, loading(w, f.a), func(c *call[T]) error {
		for c.edge > 1 && f.reflectors.BandRows%c.edge != 0 { // A band is whole tiles.
			c.edge = min(c.edge-1, f.reflectors.BandRows)
		}
		a := c.wrap("A", f.a)
		if c.err != nil {
			return c.err
		}
		qr, err := newTiledQR(c.mem, a, bandOf(a, f.reflectors.BandRows))
		if err == nil {
			err = qr.tau.whole.Host(func(tau []T) { copy(tau, f.reflectors.Tau) })
		}
		if err != nil {
			return err
		}
		return operation(c, qr)
	})
}

// Condition returns an estimate of R's condition number in the 1-norm, as [TiledCondition] makes it.
func (f *QRFactor[T]) Condition(ctx context.Context) (float64, error) {
	if err := checkSquare(f.R().m); err != nil {
		return 0, err
	}
	return f.conditionOf(ctx, 0, f.R())
}
