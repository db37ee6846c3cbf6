package bench

import (
	"cmp"
	"context"
	"errors"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/memory/arrays"
	"github.com/cuflume/cuflume/memmgr"
)

var algebraCases = []Case{
	luProblem[float64](49152).asCase("lu", "LU of float64, n = 49152", 0.95),
	luProblem[complex128](32768).asCase("lu-complex", "LU of complex128, n = 32768", 0.80),
	qrProblem(32768).asCase("qr", "QR, n = 32768", 1.00),
	fitProblem(1<<20, 2048).asCase("least-squares", "least squares, 1048576 x 2048", 1.5),
	// cuSOLVER's potri, trtri and lauum all refuse an order of 49152, which has over 2³¹ elements.
	inverseProblem(45056).asCase("inverse", "the inverse from a Cholesky factor, n = 45056", 0.60),
}

// wide is the element types of the cases.
type wide interface{ float64 | complex128 }

// problem is an operation on a random matrix A, whose result is checked by solving A x = b.
type problem[T wide] struct {
	a     randomMatrix[T]
	flops float64
	// tiling is one of package dense's functions of that name.
	tiling func(dev *device.Device, rows, cols int, budget int64, asked dense.Arithmetic) (int, dense.Arithmetic)
	asked  dense.Arithmetic
	// record appends the timed tasks. It returns a function that appends those that then
	// set x, or nil if the timed ones do.
	record func(prog graphexec.Recorder, a, b, x *dense.Tiled[T]) (solve func(*graphexec.Program) error, err error)
	peer   solverRoutine
}

func luProblem[T wide](n int) problem[T] {
	return problem[T]{
		a: randomMatrix[T]{rows: n, cols: n}, flops: realFlops[T](2 * cube(n) / 3), peer: getrf,
		tiling: dense.LUTiling[T],
		record: func(prog graphexec.Recorder, a, b, x *dense.Tiled[T]) (func(*graphexec.Program) error, error) {
			f, err := dense.AddLU(prog, a)
			return func(prog *graphexec.Program) error {
				return cmp.Or(dense.AddCopy(prog, b.Op(), x), f.AddSolve(prog, blas.NoTrans, x))
			}, err
		},
	}
}

func qrProblem(n int) problem[float64] {
	p := fitProblem(n, n)
	p.record = func(prog graphexec.Recorder, a, b, x *dense.Tiled[float64]) (func(*graphexec.Program) error, error) {
		f, err := dense.AddQR(prog, a)
		return func(prog *graphexec.Program) error { return f.AddSolve(prog, blas.NoTrans, b, x) }, err
	}
	return p
}

func fitProblem(m, n int) problem[float64] {
	return problem[float64]{
		a: randomMatrix[float64]{rows: m, cols: n}, flops: 2*float64(m)*float64(n)*float64(n) - 2*cube(n)/3, peer: geqrf,
		tiling: dense.QRTiling[float64],
		record: func(prog graphexec.Recorder, a, b, x *dense.Tiled[float64]) (func(*graphexec.Program) error, error) {
			return nil, dense.AddLeastSquares(prog, a, b, x, nil)
		},
	}
}

func inverseProblem(n int) problem[float64] {
	return problem[float64]{
		a: randomMatrix[float64]{rows: n, cols: n, factor: true}, flops: 2 * cube(n) / 3, peer: potri,
		tiling: func(dev *device.Device, n, _ int, budget int64, asked dense.Arithmetic) (int, dense.Arithmetic) {
			return dense.CholeskyTiling[float64](dev, n, budget, asked)
		},
		record: func(prog graphexec.Recorder, a, b, x *dense.Tiled[float64]) (func(*graphexec.Program) error, error) {
			return func(prog *graphexec.Program) error {
				return dense.AddProduct(prog, 1, a.Op().Hermitian(blas.Upper), b.Op(), 0, x)
			}, dense.AddInverse(prog, a)
		},
	}
}

// realFlops converts a count of operations on elements.
func realFlops[T wide](count float64) float64 {
	if arrays.SizeOf[T]() == 16 {
		return 4 * count
	}
	return count
}

func cube(n int) float64 { return float64(n) * float64(n) * float64(n) }

func (p problem[T]) asCase(name, about string, limit float64) Case {
	return Case{Name: name, About: about + ", Tiled in 20%, beside cuSOLVER", NeedsGPU: true, Run: func(ctx context.Context, s *Session) ([]Result, error) {
		r, err := p.compare(ctx, s.Device, p.a.bytes()/5)
		r.Limit = limit
		return []Result{r}, err
	}}
}

// system is a problem's matrices in pinned tiles.
type system[T wide] struct {
	problem[T]
	mem        *memmgr.Manager
	tiles      *dense.Tiled[T]
	b, x       *dense.Tiled[T]
	rhs        []T
	arithmetic dense.Arithmetic
	changed    bool // The tiles no longer hold A.
	// Of the runs so far.
	audit         audit
	report        *graphexec.Report
	worstResidual float64
}

func (p problem[T]) newSystem(mem *memmgr.Manager, budget int64, asked dense.Arithmetic) (*system[T], error) {
	edge, arithmetic := p.tiling(mem.Device(), p.a.rows, p.a.cols, budget, asked)
	s := &system[T]{problem: p, mem: mem, arithmetic: arithmetic, changed: true, audit: audit{budgetBytes: budget}}
	var errA, errB, errX error
	s.tiles, errA = dense.NewTiled[T](mem, "A", p.a.shape(edge))
	s.b, errB = dense.NewTiled[T](mem, "b", dense.General(p.a.rows, 1, edge))
	s.x, errX = dense.NewTiled[T](mem, "x", dense.General(p.a.cols, 1, edge))
	if err := cmp.Or(errA, errB, errX); err != nil {
		return nil, err
	}
	s.rhs = p.a.times(p.a.vector())
	return s, s.b.Set(dense.NewView(len(s.rhs), 1, s.rhs, 1))
}

// restore sets the tiles to A.
func (s *system[T]) restore() error {
	if !s.changed {
		return nil
	}
	s.changed = false
	return s.tiles.Host(s.a.fill)
}

// time times recording and running the operation, and checks the solution that it leads to and its use of memory.
func (s *system[T]) time(ctx context.Context, opts ...graphexec.Option) (usage, error) {
	x, budget := make([]T, s.a.cols), graphexec.Budget(s.audit.budgetBytes)
	if err := cmp.Or(s.restore(), s.x.Set(dense.NewView(len(x), 1, x, 1))); err != nil {
		return usage{}, err
	}
	var solve func(*graphexec.Program) error
	u, err := observe(s.mem.Device(), func() (err error) {
		prog := graphexec.NewProgram(s.mem)
		if solve, err = s.record(s.arithmetic.On(prog), s.tiles, s.b, s.x); err == nil {
			s.report, err = prog.Run(ctx, append(opts, budget)...)
		}
		return err
	})
	if s.changed = solve != nil; err == nil && solve != nil {
		prog := graphexec.NewProgram(s.mem)
		if err = solve(prog); err == nil {
			_, err = prog.Run(ctx, budget)
		}
	}
	if err = cmp.Or(err, s.x.Get(dense.NewView(len(x), 1, x, 1))); err != nil {
		return u, err
	}
	residual := s.a.residual(x, s.rhs)
	s.worstResidual = max(s.worstResidual, residual)
	return u, errors.Join(checkResidual(residual), s.audit.check(u, s.report))
}

// compare times the operation and its peer in turns.
func (p problem[T]) compare(ctx context.Context, dev *device.Device, budget int64) (Result, error) {
	mem := memmgr.New(dev)
	defer mem.Close()
	s, err := p.newSystem(mem, budget, p.asked)
	if err != nil {
		return Result{}, err
	}
	u, err := medianUsages(ctx, denseRuns, func() (usage, error) { return s.timePeer(ctx) }, func() (usage, error) { return s.time(ctx) })
	if err != nil {
		return Result{}, err
	}
	r := denseResult(u[1], s.report, "cuSOLVER's "+p.peer.name+", data on the GPU", u[0], p.flops)
	r.Figures["residual"], r.Figures["tile_edge"] = s.worstResidual, float64(s.tiles.Shape().Edge)
	if s.arithmetic != dense.Integer {
		return r, nil
	}
	return r, r.explain(func(a dense.Arithmetic, opts ...graphexec.Option) (u usage, _ *graphexec.Report, err error) {
		if edge, _ := p.tiling(dev, p.a.rows, p.a.cols, budget, a); edge != s.tiles.Shape().Edge {
			if s, err = p.newSystem(mem, budget, a); err != nil {
				return u, nil, err
			}
		}
		s.arithmetic, s.audit = a, audit{budgetBytes: budget}
		u, err = s.time(ctx, opts...)
		return u, s.report, err
	})
}
