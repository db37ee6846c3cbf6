package bench

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuflume/cuflume/cuda/cusolver"
	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/test/devicetest"
	"github.com/cuflume/cuflume/internal/test/testenv"
)

func TestGPUIntegerCasesPassTheirChecks(t *testing.T) {
	ctx, s := t.Context(), &Session{Device: devicetest.GPU(t)}
	defer func() { assert.NoError(t, s.Close()) }()
	testenv.Need(t, cusolver.Available())
	requireExplained := func(r Result, err error) {
		require.NoError(t, err)
		assert.Positive(t, r.Figures["native_seconds"])
		assert.Positive(t, r.Figures["task_integer_gemm_seconds"])
	}
	results, err := integerProductCase[complex128]("", 4096, 100, 0).Run(ctx, s)
	require.NoError(t, err)
	requireExplained(results[0], nil)
	requireExplained(luProblem[float64](3000).inIntegers().compare(ctx, s.Device, 64<<20))
	c, err := newCholeskyBench(ctx, s, 8192)
	require.NoError(t, err)
	requireExplained(c.tiled(100, 1, dense.Integer))
}

func TestExplanationAccountsForTheTime(t *testing.T) {
	const n, edge = 64, 16
	dev, a := devicetest.CPU(t), randomMatrix[float64]{cols: n * n}.vector()
	r, x, y := Result{Figures: map[string]float64{}}, dense.NewView(n, n, a, n), dense.NewView(n, n, make([]float64, n*n), n)
	require.NoError(t, r.explain(func(arithmetic dense.Arithmetic, opts ...graphexec.Option) (usage, *graphexec.Report, error) {
		report, err := dense.Product(t.Context(), dev, 1, x, x, 0, y, dense.TileEdge(edge), dense.WithArithmetic(arithmetic), dense.With(opts...))
		return usage{seconds: float64(arithmetic)}, report, err
	}))
	f := r.Figures
	assert.EqualValues(t, dense.Native, f["native_seconds"])
	assert.EqualValues(t, n*n/edge/edge, f["task_integer_gemm_runs"])
	assert.Positive(t, f["task_integer_split_assumed_seconds"])
	assert.GreaterOrEqual(t, f["timed_idle_seconds"], 0.0)
	assert.InEpsilon(t, f["timed_execution_seconds"], f["timed_idle_seconds"]+f["task_integer_gemm_seconds"]+f["task_integer_split_seconds"], 1e-9)
}
