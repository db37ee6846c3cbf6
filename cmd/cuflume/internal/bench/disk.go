package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/floats"

	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/concurrent/parallel"
	"github.com/cuflume/cuflume/internal/problems/spd"
)

// The Cholesky and its peer each move 50 GB, so three runs would take too long on a slow disk.
var diskCases = []Case{
	diskCase("disk-cholesky", "a kept Cholesky of a .npy file, n = 65536, 10% on the device and 40% on the host, once; 36 GB", 1,
		func(d *diskBench) (Result, error) { return d.cholesky(65536) }),
	diskCase("disk-least-squares", "least squares on a .npy file, 1048576 x 2048, in 2 GiB of host memory; 18 GB", denseRuns,
		func(d *diskBench) (Result, error) { return d.leastSquares(1<<20, 2048, 2<<30) }),
}

func diskCase(name, about string, runs int, compare func(*diskBench) (Result, error)) Case {
	return Case{Name: name, About: about + " in $TMPDIR, beside direct I/O", NeedsGPU: true, Run: func(ctx context.Context, s *Session) ([]Result, error) {
		dir, err := os.MkdirTemp("", "cuflume-bench-")
		if err != nil {
			return nil, err
		}
		var r Result
		if err = checkDisk(dir); err == nil {
			r, err = compare(&diskBench{ctx, s.Device, dir, runs})
		}
		r.Limit = 1.15
		return []Result{r}, errors.Join(err, os.RemoveAll(dir))
	}}
}

// diskBench runs the cases whose matrices are in files.
type diskBench struct {
	ctx  context.Context
	dev  *device.Device
	dir  string
	runs int
}

func (d *diskBench) observe(work func() error) (u usage, err error) {
	if d.dev.CUDA() != nil {
		return observe(d.dev, work)
	}
	u.seconds, err = Time(work)
	return u, err
}

// cholesky times a factorisation into a file that is kept, with its checksums and syncs. The peer then
// moves as many bytes within that file.
func (d *diskBench) cholesky(n int) (Result, error) {
	input, err := d.createInput(n, n, true)
	if err != nil {
		return Result{}, err
	}
	defer input.Close()
	probe, err := spd.NewProbeOfBands(d.ctx, n, func(visit func(spd.Band) error) error {
		return input.fill(d.ctx, func(band spd.Band) error { return cmp.Or(spd.FillBand(d.ctx, band, 1), visit(band)) })
	})
	if err != nil {
		return Result{}, err
	}
	a, err := dense.OpenFile[float64](input.path)
	if err != nil {
		return Result{}, err
	}
	defer a.Close()

	path, triangle := filepath.Join(d.dir, "a.factor"), 4*int64(n)*int64(n+1)
	var report *graphexec.Report
	var logDets []float64
	var residual float64
	u, err := medianUsages(d.ctx, d.runs, func() (u usage, err error) {
		var f *dense.CholeskyFactor[float64]
		if u, err = d.observe(func() (err error) {
			f, err = dense.HermitianCholesky(d.ctx, d.dev, a, dense.Keep(path), dense.Budget(triangle/10), dense.HostBudget(triangle*2/5), dense.WithArithmetic(dense.Native))
			return err
		}); err != nil {
			return u, err
		}
		defer f.Close()
		// Checking reads the whole factor, so later runs need only agree with the first.
		if report, logDets = f.Report(), append(logDets, f.LogDet()); len(logDets) == 1 {
			residual, err = probe.ResidualOfBands(d.ctx, d.bandsOf(f.U(), f.TileEdge()))
		} else if f.LogDet() != logDets[0] {
			err = fmt.Errorf("wrong result: the runs give the log-determinants %v", logDets)
		}
		return u, cmp.Or(err, checkResidual(residual))
	}, func() (u usage, err error) {
		u.seconds, err = timeDirectIO(d.ctx, path, report.ReadBytes, report.WrittenBytes)
		return u, errors.Join(err, os.Remove(path))
	})
	if err != nil {
		return Result{}, err
	}
	return diskResult(u, report, cube(n)/3, residual), nil
}

// bandsOf reads a square matrix so many rows at a time.
func (d *diskBench) bandsOf(v dense.View[float64], rows int) spd.Bands {
	return func(visit func(spd.Band) error) error {
		n, _ := v.Dims()
		return eachBand(n, n, min(rows, n), func(band spd.Band) error {
			return cmp.Or(v.CopyPart(d.ctx, dense.NewView(band.Rows, n, band.Data, n), band.First, 0), visit(band))
		})
	}
}

// leastSquares times a fit whose right-hand side is in memory. The peer reads the file once.
func (d *diskBench) leastSquares(rows, cols int, hostBudget int64) (Result, error) {
	input, err := d.createInput(rows, cols, false)
	if err != nil {
		return Result{}, err
	}
	defer input.Close()
	random := randomMatrix[float64]{rows: rows, cols: cols}
	want, b := random.vector(), make([]float64, rows)
	if err := input.fill(d.ctx, func(band spd.Band) error {
		parallel.For(band.Rows, func(k int) {
			row := band.Data[k*cols:][:cols]
			random.row(row, band.First+k, 0)
			b[band.First+k] = floats.Dot(row, want)
		})
		return nil
	}); err != nil {
		return Result{}, err
	}
	a, err := dense.OpenFile[float64](input.path)
	if err != nil {
		return Result{}, err
	}
	defer a.Close()

	var fit *dense.Fit[float64]
	var worst float64
	u, err := medianUsages(d.ctx, d.runs, func() (usage, error) {
		x := make([]float64, cols)
		u, err := d.observe(func() (err error) {
			fit, err = dense.LeastSquares(d.ctx, d.dev, a, dense.NewView(rows, 1, b, 1), dense.NewView(cols, 1, x, 1),
				dense.Budget(random.bytes()/5), dense.HostBudget(hostBudget), dense.ScratchDir(d.dir), dense.WithArithmetic(dense.Native))
			return err
		})
		if err != nil {
			return u, err
		}
		worst = max(worst, random.residual(x, b))
		return u, checkResidual(worst)
	}, func() (u usage, err error) {
		u.seconds, err = timeDirectIO(d.ctx, input.path, random.bytes(), 0)
		return u, err
	})
	if err != nil {
		return Result{}, err
	}
	return diskResult(u, fit.Report, 2*float64(rows)*float64(cols)*float64(cols), worst), nil
}

// diskResult takes our usage and then the peer's.
func diskResult(u []usage, report *graphexec.Report, flops, residual float64) Result {
	r := denseResult(u[0], report, "direct I/O of the same bytes", u[1], flops)
	delete(r.Figures, "peer_joules")
	r.Figures["read_bytes"], r.Figures["written_bytes"] = float64(report.ReadBytes), float64(report.WrittenBytes)
	r.Figures["host_budget_bytes"], r.Figures["residual"] = float64(report.HostBudgetBytes), residual
	return r
}
