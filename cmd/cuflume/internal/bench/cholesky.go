package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/cuda/cusolver"
	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/memory/hostmem"
	"github.com/cuflume/cuflume/internal/problems/spd"
	"github.com/cuflume/cuflume/memmgr"
)

const (
	choleskyOrder = 65536
	denseRuns     = 3
	warmUpOrder   = 4096 // of a call that spares a peer's new handle its first-use costs
	mostResidual  = 1e-13
)

var choleskyCases = []Case{
	{Name: "cholesky-small", About: "n = 2048 in 20% and one workspace, beside gonum", Run: smallCholesky},
	choleskyCase("cholesky-cold", "an ordinary SymDense in 20%", 1.45, func(c *choleskyBench) (Result, error) { return c.inPlace(20) }),
	choleskyCase("cholesky-pinned", "a pinned SymDense in 20%", 0.90, func(c *choleskyBench) (Result, error) { return c.pinned(20) }),
	twoSharesCase,
	choleskyCase("cholesky", "a Tiled matrix in 20%", 0.85, func(c *choleskyBench) (Result, error) { return c.tiled(20, denseRuns, dense.Auto) }),
	choleskyCase("cholesky-10", "a Tiled matrix in 10%", 1.06, func(c *choleskyBench) (Result, error) { return c.tiled(10, denseRuns, dense.Auto) }),
	{Name: "cholesky-budgets", About: "n = 65536, Tiled, once each in 5% to 100%", NeedsGPU: true, Run: func(ctx context.Context, s *Session) ([]Result, error) {
		return withCholesky(ctx, s, func(c *choleskyBench) (results []Result, err error) {
			for _, percent := range []int64{5, 7, 10, 20, 50, 100} {
				r, err := c.tiled(percent, 1, dense.Auto)
				if err != nil {
					return nil, err
				}
				r.Name = fmt.Sprintf("cholesky-budget-%d", percent)
				results = append(results, r)
			}
			return results, nil
		})
	}},
	{Name: "cholesky-predicted", About: "n = 65536 in 20%, beside its time as predicted from a timed run", NeedsGPU: true, Run: func(ctx context.Context, s *Session) ([]Result, error) {
		return withCholesky(ctx, s, (*choleskyBench).predicted)
	}},
}

func choleskyCase(name, about string, limit float64, run func(*choleskyBench) (Result, error)) Case {
	return Case{Name: name, About: "n = 65536, " + about, NeedsGPU: true, Run: func(ctx context.Context, s *Session) ([]Result, error) {
		return withCholesky(ctx, s, func(c *choleskyBench) ([]Result, error) {
			r, err := run(c)
			r.Limit = limit
			return []Result{r}, err
		})
	}}
}

// choleskyBench is the matrix that the large cases share.
type choleskyBench struct {
	*Session
	ctx   context.Context
	n     int
	a     *mat.SymDense
	probe *spd.Probe
	// factored says that a holds a factor, and must be filled again.
	factored bool

	// The tiled copy, which is kept while the edge stays the same.
	mem   *memmgr.Manager
	tiles *dense.Tiled[float64]
}

func withCholesky(ctx context.Context, s *Session, run func(*choleskyBench) ([]Result, error)) ([]Result, error) {
	c, err := Shared(s, "cholesky", func() (*choleskyBench, error) { return newCholeskyBench(ctx, s, choleskyOrder) })
	if err != nil {
		return nil, err
	}
	return run(c)
}

func newCholeskyBench(ctx context.Context, s *Session, n int) (c *choleskyBench, err error) {
	if err := hostmem.Check(13 * float64(n) * float64(n)); err != nil {
		return nil, err
	}
	c = &choleskyBench{Session: s, ctx: ctx, n: n, a: mat.NewSymDense(n, nil), mem: memmgr.New(s.Device)}
	s.Defer(c.mem.Close)
	if err := c.fill(); err != nil {
		return nil, err
	}
	c.probe, err = spd.NewProbe(ctx, c.a)
	return c, err
}

func (c *choleskyBench) fill() error {
	c.factored = false
	return spd.Fill(c.ctx, c.a, 1)
}

func (c *choleskyBench) restore() error {
	if !c.factored {
		return nil
	}
	return c.fill()
}

func (c *choleskyBench) budget(percent int64) int64 {
	return 4 * int64(c.n) * int64(c.n+1) * percent / 100
}

// timePeer times one cusolverDnXpotrf on the whole matrix, already on the GPU.
func (c *choleskyBench) timePeer() (usage, error) {
	gpu, n := c.Device.CUDA(), c.n
	mem := memmgr.New(c.Device)
	defer mem.Close()
	s, err := gpu.NewStream()
	if err != nil {
		return usage{}, err
	}
	defer s.Close()
	solver, err := cusolver.New(s)
	if err != nil {
		return usage{}, err
	}
	defer solver.Close()
	workBytes, err := cusolver.PotrfWorkspace[float64](solver, blas.Lower, n, n)
	if err != nil {
		return usage{}, err
	}
	matrixBytes := 8 * int64(n) * int64(n)
	memory, err := gpu.Alloc(matrixBytes + 256 + workBytes)
	if err != nil {
		return usage{}, err
	}
	defer memory.Close()
	a, info := memory.Ptr(), memory.Ptr().Add(matrixBytes)
	upload, err := c.uploader(mem, a)
	if err != nil {
		return usage{}, err
	}
	factor := func(order int) error {
		return cmp.Or(cusolver.Potrf[float64](solver, blas.Lower, order, a, n, info.Add(256), workBytes, info), s.Sync())
	}
	if err := cmp.Or(factor(min(n, warmUpOrder)), c.restore()); err != nil {
		return usage{}, err
	}
	if _, err := upload.Run(c.ctx, graphexec.Budget(1<<30)); err != nil {
		return usage{}, err
	}
	u, err := observe(c.Device, func() error { return factor(n) })
	refused := make([]int32, 1)
	if err = cmp.Or(err, s.CopyOut(cuda.Bytes(refused), info)); err == nil && refused[0] != 0 {
		err = fmt.Errorf("cuSOLVER refused the minor of order %d", refused[0])
	}
	return u, err
}

// uploader returns a program that copies the triangle into the n x n matrix at dst.
func (c *choleskyBench) uploader(mem *memmgr.Manager, dst cuda.Ptr) (*graphexec.Program, error) {
	tiles, err := dense.Wrap(mem, "A", dense.Symmetric(c.n, 2048), c.a.RawSymmetric().Data, c.n)
	if err != nil {
		return nil, err
	}
	prog := graphexec.NewProgram(mem)
	for tile := range tiles.Tiles() {
		prog.Add(graphexec.Task{Name: "upload", Uses: []memmgr.Use{tile.Array.Read()}, GPU: func(t *graphexec.GPU) error {
			to, rowBytes := cuda.OnDevice(dst.Add(8*int64(tile.Row*c.n+tile.Col)), 8*int64(c.n)), 8*int64(tile.Cols)
			return t.Stream.CopyRows(to, cuda.OnDevice(t.Ptr(tile.Array), rowBytes), rowBytes, int64(tile.Rows))
		}})
	}
	return prog, nil
}

// factorisation is one way to factor c.a within a budget. Only run is timed.
type factorisation struct {
	audit         audit
	before, after func() error
	run           func() (*graphexec.Report, error)

	report                      *graphexec.Report // of the last run
	firstSeconds, worstResidual float64
}

// time times one run of f, and checks its factor and its use of memory.
func (c *choleskyBench) time(f *factorisation) (u usage, err error) {
	if err := cmp.Or(c.restore(), f.before()); err != nil {
		return u, err
	}
	c.factored = true
	u, err = observe(c.Device, func() (err error) {
		f.report, err = f.run()
		return err
	})
	if err = cmp.Or(err, f.after()); err != nil {
		return u, err
	}
	residual, err := c.probe.Residual(c.ctx, mat.NewTriDense(c.n, mat.Upper, c.a.RawSymmetric().Data))
	f.firstSeconds, f.worstResidual = cmp.Or(f.firstSeconds, u.seconds), max(f.worstResidual, residual)
	return u, errors.Join(err, checkResidual(residual), f.audit.check(u, f.report))
}

// compare times the factorisation that in makes for the asked arithmetic, in turns with the peer.
func (c *choleskyBench) compare(runs int, asked dense.Arithmetic, in func(dense.Arithmetic, ...graphexec.Option) *factorisation) (Result, error) {
	f := in(asked)
	u, err := medianUsages(c.ctx, runs, c.timePeer, func() (usage, error) { return c.time(f) })
	if err != nil {
		return Result{}, err
	}
	r := denseResult(u[1], f.report, "cuSOLVER, data on the GPU", u[0], cube(c.n)/3)
	r.Figures["residual"], r.Figures["first_seconds"] = f.worstResidual, f.firstSeconds
	if dense.ArithmeticOf(f.report) != dense.Integer || runs == 1 && asked == dense.Auto {
		return r, nil
	}
	return r, r.explain(func(a dense.Arithmetic, opts ...graphexec.Option) (usage, *graphexec.Report, error) {
		f := in(a, opts...)
		u, err := c.time(f)
		return u, f.report, err
	})
}

func nothing() error { return nil }

func (c *choleskyBench) inPlace(percent int64) (Result, error) {
	budget := c.budget(percent)
	return c.compare(denseRuns, dense.Auto, func(a dense.Arithmetic, opts ...graphexec.Option) *factorisation {
		return &factorisation{audit: audit{budgetBytes: budget}, before: nothing, after: nothing, run: func() (*graphexec.Report, error) {
			f, err := dense.Cholesky(c.ctx, c.Device, c.a, dense.Budget(budget), dense.WithArithmetic(a), dense.With(opts...))
			if err != nil {
				return nil, err
			}
			return f.Report(), nil
		}}
	})
}

func (c *choleskyBench) pinned(percent int64) (Result, error) {
	pin, err := dense.Pin(c.Device, c.a.RawSymmetric().Data)
	if err != nil {
		return Result{}, err
	}
	r, err := c.inPlace(percent)
	return r, cmp.Or(err, pin.Close())
}

func (c *choleskyBench) tiled(percent int64, runs int, asked dense.Arithmetic) (Result, error) {
	r, err := c.compare(runs, asked, func(a dense.Arithmetic, opts ...graphexec.Option) *factorisation {
		return c.onTiles(percent, a, opts...)
	})
	if err == nil {
		edge, _ := dense.CholeskyTiling[float64](c.Device, c.n, c.budget(percent), asked)
		r.Figures["tile_edge"] = float64(edge)
	}
	return r, err
}

func (c *choleskyBench) onTiles(percent int64, asked dense.Arithmetic, opts ...graphexec.Option) *factorisation {
	budget := c.budget(percent)
	edge, arithmetic := dense.CholeskyTiling[float64](c.Device, c.n, budget, asked)
	return &factorisation{
		audit: audit{budgetBytes: budget},
		before: func() (err error) {
			if c.tiles != nil && c.tiles.Shape().Edge != edge {
				err, c.tiles = c.tiles.Close(), nil
			}
			if c.tiles == nil && err == nil {
				c.tiles, err = dense.NewTiled[float64](c.mem, "A", dense.Symmetric(c.n, edge))
			}
			if err != nil {
				return err
			}
			return c.tiles.CopyFrom(c.a)
		},
		run: func() (*graphexec.Report, error) {
			prog := graphexec.NewProgram(c.mem)
			if err := dense.AddCholesky(arithmetic.On(prog), c.tiles); err != nil {
				return nil, err
			}
			return prog.Run(c.ctx, append(opts, graphexec.Budget(budget))...)
		},
		after: func() error { return c.tiles.CopyTo(mat.NewDense(c.n, c.n, c.a.RawSymmetric().Data)) },
	}
}

// predicted makes a timed run, and then a run planned from its profile.
func (c *choleskyBench) predicted() ([]Result, error) {
	timed := c.onTiles(20, dense.Auto, graphexec.Timed())
	if _, err := c.time(timed); err != nil {
		return nil, err
	}
	profiled := c.onTiles(20, dense.Auto, graphexec.WithProfile(timed.report.Profile))
	if _, err := c.time(profiled); err != nil {
		return nil, err
	}
	report := profiled.report
	return []Result{{Seconds: report.Execution.Seconds(), Peer: "the prediction", PeerSeconds: report.Predicted.Seconds(), Limit: 1.10}}, nil
}

func smallCholesky(ctx context.Context, s *Session) ([]Result, error) {
	const n = 2048
	c := &choleskyBench{Session: s, ctx: ctx, n: n, a: mat.NewSymDense(n, nil)}
	if err := c.fill(); err != nil {
		return nil, err
	}
	probe, err := spd.NewProbe(ctx, c.a)
	if err != nil {
		return nil, err
	}
	budget := c.budget(20)
	if s.Device.CUDA() != nil {
		budget += graphexec.BLAS().WorkspaceBytes
	}
	peer := func() (float64, error) {
		return Time(func() error {
			if !new(mat.Cholesky).Factorize(c.a) {
				return errors.New("gonum refused the matrix")
			}
			return nil
		})
	}
	ours := func() (float64, error) {
		var f *dense.Factor
		seconds, err := Time(func() (err error) {
			f, err = dense.Cholesky(ctx, s.Device, c.a, dense.Budget(budget))
			return err
		})
		if err != nil {
			return 0, err
		}
		residual, err := probe.Residual(ctx, f.U())
		return seconds, cmp.Or(err, checkResidual(residual), c.fill())
	}
	seconds, err := medians(ctx, denseRuns, peer, ours)
	if err != nil {
		return nil, err
	}
	return []Result{{Seconds: seconds[1], Peer: "gonum's mat.Cholesky", PeerSeconds: seconds[0]}}, nil
}
