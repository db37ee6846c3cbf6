//go:build mpi

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/cuflume/cuflume/cluster"
	"github.com/cuflume/cuflume/cmd/cuflume/internal/matrixfile"
	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/cli"
	"github.com/cuflume/cuflume/internal/memory/hostmem"
	"github.com/cuflume/cuflume/internal/problems/spd"
)

// offeredMPI reports whether a launcher has prepared this process to start MPI.
func offeredMPI() bool {
	return cmp.Or(os.Getenv("OMPI_COMM_WORLD_SIZE"), os.Getenv("PMIX_RANK"), os.Getenv("PMI_RANK")) != ""
}

// addCholeskyRanks makes the processes that a launcher starts share one matrix.
func addCholeskyRanks(cmd *cobra.Command, o *choleskyOptions) {
	cmd.Long += `

Under mpirun or srun the ranks share the matrix, each within the budget on a GPU of
its own. Rank 0 prints, reads FILE and writes the files: see docs/cluster.md.`
	cmd.Example += "\n  mpirun -n 4 cuflume cholesky --n 131072"
	r := &choleskyRank{choleskyOptions: o}
	cmd.Flags().Var(&r.buffer, "buffer", "most that a rank holds of other ranks' tiles (default: half of its own)")
	alone := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		launcher, several := launchedWithOthers()
		if !several && (!offeredMPI() || o.usesDisk()) {
			return alone(cmd, args)
		}
		if r.comm, err = cluster.World(); err != nil {
			return err
		}
		defer r.comm.Close() // Holds back the other ranks' exits, at which mpirun would end rank 0.
		if several && r.comm.Size() == 1 {
			return fmt.Errorf("%s started several processes, but MPI finds this one alone: "+
				"use the mpirun of the MPI that cuflume was built with, or srun --mpi=pmix", launcher)
		}
		if r.stderr = io.Discard; r.comm.Rank() == 0 {
			r.stderr = cmd.ErrOrStderr()
		}
		result, err := r.runShared(cmd, args)
		if err == nil && r.comm.Rank() == 0 {
			err = o.output.Print(result, func(t *cli.Table) {
				t.Rowf("ranks", "%d, which sent %s", result.Ranks, cli.FormatBytes(result.SentBytes))
				t.Rowf("device", "%s on rank 0", result.Device)
				result.fill(t)
			})
		}
		return cli.Report(r.stderr, cmd, err)
	}
}

func (o *choleskyOptions) usesDisk() bool {
	return o.host.Budget.Given() || o.host.Scratch != "" || o.factor != ""
}

// choleskyRank is one rank's part in the command. Its methods are collective.
type choleskyRank struct {
	*choleskyOptions
	buffer cli.Size
	comm   *cluster.Comm
	stderr io.Writer
	whole  *mat.SymDense // The file's matrix, on rank 0.
}

// onFirst calls f on rank 0, and gives all ranks its error.
func (r *choleskyRank) onFirst(f func() error) error {
	if r.comm.Rank() != 0 {
		return r.comm.Agree(nil)
	}
	return r.comm.Agree(f())
}

// fromFirst returns rank 0's x.
func (r *choleskyRank) fromFirst(x int64) (int64, error) {
	sum := []float64{0}
	if r.comm.Rank() == 0 {
		sum[0] = float64(x)
	}
	err := r.comm.Sum(sum)
	return int64(sum[0]), err
}

// openDevice is not collective.
func (r *choleskyRank) openDevice(name string) (*device.Device, error) {
	if _, err := device.GPUs(); err == nil && cli.DenseLibraries() != nil {
		return device.OpenFor(name, cli.DenseLibraries)
	}
	return r.comm.OpenDevice(name)
}

func (r *choleskyRank) runShared(cmd *cobra.Command, args []string) (result *choleskyResult, err error) {
	ctx, checked := cmd.Context(), *r.choleskyOptions
	if r.comm.Rank() != 0 {
		checked.out, checked.trace = "", "" // Their folders need not exist on this host.
	}
	if r.usesDisk() {
		err = cli.Usagef("ranks hold their tiles in memory: drop --host-budget, --scratch and --factor, or start one process")
	} else if err = checked.check(cmd, args); err == nil {
		r.file = checked.file
		if r.dev, err = r.deviceFlag.OpenWith(r.openDevice); err == nil {
			defer r.dev.Close()
		}
	}
	if agreed := r.comm.Agree(err); agreed != nil {
		if failure, ok := errors.AsType[*cluster.RankError](agreed); ok && failure.Rank == 0 {
			return nil, cmp.Or(err, agreed) // Its own error tells wrong usage from failure.
		}
		return nil, agreed
	}
	n, err := r.order(ctx)
	if err != nil {
		return nil, err
	}
	err = r.budget.Spend(triangleBytes(n), func(budget int64) (err error) {
		result, err = r.factorWithin(ctx, n, budget)
		return err
	})
	return result, withoutTiles(err)
}

// order reads the file, if there is one, and returns the order of the matrix.
func (r *choleskyRank) order(ctx context.Context) (int, error) {
	n := r.n
	err := r.onFirst(func() error {
		if r.file != "" {
			m, err := matrixfile.Read(ctx, r.file, matrixfile.Symmetric, nil)
			if err == nil {
				n, r.whole = m.Rows, mat.NewSymDense(m.Rows, m.Data)
			}
			return err
		}
		if n == 0 {
			free, _, err := r.dev.Memory()
			n = defaultOrder(r.dev.Rates().FlopsPerSecond, free)
			return err
		}
		if err := hostmem.Check(4 * float64(n) * float64(n) / float64(r.comm.Size())); err != nil {
			return fmt.Errorf("a rank's part of a matrix of order %d: %w: lower --n or add hosts", n, err)
		}
		if err := hostmem.Check(8 * float64(n) * float64(n)); err != nil && r.out != "" {
			return fmt.Errorf("--out gathers the whole factor on rank 0: %w", err)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	order, err := r.fromFirst(int64(n))
	return int(order), err
}

// factorWithin chooses the tiles as a single process does, so that the bits are the same.
func (r *choleskyRank) factorWithin(ctx context.Context, n int, budget int64) (*choleskyResult, error) {
	opts := []cluster.Option{cluster.Buffer(int64(r.buffer))}
	if free, err := graphexec.DefaultBudget(r.dev); err == nil && !r.budget.Given() && budget > free {
		budget = free // A fifth of a cluster's matrix is more than one device has.
	} else {
		opts = append(opts, cluster.Budget(budget))
	}
	const leastEdge = 16
	edge, arithmetic, err := r.firstTiling(n, budget, r.arithmetic)
	for err == nil {
		result, failure := r.factorInTiles(ctx, dense.Symmetric(n, edge), arithmetic, opts)
		switch tooSmall := errors.As(failure, new(*graphexec.BudgetError)); {
		case r.arithmetic == dense.Auto && arithmetic == dense.Integer && (tooSmall || errors.Is(failure, cluster.ErrMismatch)):
			edge, arithmetic, err = r.firstTiling(n, budget, dense.Native) // Integers need more memory, and ranks with like devices.
		case tooSmall && r.tile == 0 && edge > leastEdge:
			edge = max(edge/2/leastEdge, 1) * leastEdge
		default:
			return result, failure
		}
	}
	return nil, err
}

// firstTiling returns the tile edge and the arithmetic that suit rank 0.
func (r *choleskyRank) firstTiling(n int, budget int64, asked dense.Arithmetic) (int, dense.Arithmetic, error) {
	ownEdge, ownArithmetic := r.tile, asked
	if r.tile == 0 {
		ownEdge, ownArithmetic = dense.CholeskyTiling[float64](r.dev, n, budget, asked)
	}
	edge, edgeErr := r.fromFirst(int64(ownEdge))
	arithmetic, arithmeticErr := r.fromFirst(int64(ownArithmetic))
	return int(edge), dense.Arithmetic(arithmetic), cmp.Or(edgeErr, arithmeticErr)
}

func (r *choleskyRank) factorInTiles(ctx context.Context, shape dense.Shape, arithmetic dense.Arithmetic, opts []cluster.Option) (*choleskyResult, error) {
	bar := cli.NewProgress(r.stderr, "factoring")
	defer bar.Close()
	mem := cluster.NewManager(r.comm, r.dev)
	defer mem.Close()
	prog := cluster.NewProgram(mem)
	a, err := cluster.NewMatrix[float64](mem, "A", shape)
	if err == nil {
		err = dense.AddCholesky(arithmetic.On(prog), a.Tiled())
	}
	if err := r.comm.Agree(err); err != nil {
		return nil, err
	}
	spread := spd.Spread{Comm: r.comm, Memory: mem, Matrix: a}
	if r.file != "" {
		err = a.Scatter(ctx, r.whole)
	} else {
		err = spread.Fill(ctx, r.seed)
	}
	if err != nil {
		return nil, err
	}
	probe, err := spread.NewProbe(ctx)
	if err != nil {
		return nil, err
	}

	opts = append(opts, cluster.With(graphexec.Progress(bar.Update)))
	if r.trace != "" && r.comm.Rank() == 0 {
		opts = append(opts, cluster.With(graphexec.Timed()))
	}
	start := time.Now()
	report, err := prog.Run(ctx, opts...)
	if err != nil {
		return nil, err
	}
	seconds := time.Since(start).Seconds()

	logDet, logDetErr := spread.LogDet(ctx)
	residual, residualErr := spread.Residual(ctx, probe)
	if err := cmp.Or(logDetErr, residualErr); err != nil {
		return nil, err
	}
	result := &choleskyResult{
		totals: newTotals(r.dev), N: shape.Rows, Tile: min(shape.Edge, shape.Rows), TFLOPS: choleskyFlops(shape.Rows) / seconds / 1e12,
		factoring: factoring{BudgetBytes: report.Local.BudgetBytes, MinimumBytes: report.MinimumBytes, PeakBytes: report.PeakBytes},
		LogDet:    cli.Float(logDet), Residual: cli.Float(residual), OutsideBytes: report.Local.OutsideBytes,
		Ranks: r.comm.Size(), SentBytes: report.SentBytes,
	}
	result.add(report.Local)
	result.Seconds, result.LoadedBytes, result.StoredBytes = seconds, report.LoadedBytes, report.StoredBytes
	return result, r.saveGathered(ctx, a, report.Local)
}

func (r *choleskyRank) saveGathered(ctx context.Context, a *cluster.Matrix[float64], own *graphexec.Report) error {
	var u *matrixfile.Matrix
	if n := a.Tiled().Shape().Rows; r.out != "" {
		var whole *mat.Dense
		if r.comm.Rank() == 0 {
			whole = mat.NewDense(n, n, r.spentMemory(n))
			u = matrixfile.FromView(nil, dense.NewView(n, n, whole.RawMatrix().Data, n).Triangle(blas.Upper, blas.NonUnit), 1)
		}
		if err := a.Gather(ctx, whole); err != nil {
			return err
		}
	}
	return r.onFirst(func() error { return r.save(ctx, own, u) })
}

// spentMemory returns the memory of the file's matrix, or nil.
func (r *choleskyRank) spentMemory(n int) []float64 {
	if r.whole == nil {
		return nil
	}
	return r.whole.RawSymmetric().Data[:n*n]
}
