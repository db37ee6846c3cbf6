package dense_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/test/devicetest"
	"github.com/cuflume/cuflume/memmgr"
)

func TestHermitianCholesky(t *testing.T) {
	eachType(t, testHermitian[float32], testHermitian[float64], testHermitian[complex64], testHermitian[complex128])
}

func testHermitian[T dense.Number](t *testing.T, dev *device.Device) {
	ctx, rng := t.Context(), seeded(6)
	for _, tiling := range tilings(dev) {
		for _, uplo := range []blas.Uplo{blas.Upper, blas.Lower} {
			n, opts := tiling[0], stressed(tiling[1])
			root := noise[T](rng, n+2, n)
			a := stored[T](rng, root.h().mul(root).plus(identity(n, n))).Hermitian(uplo)
			want := refOf(a)
			f, err := dense.HermitianCholesky(ctx, dev, a, opts...)
			require.NoError(t, err)
			requireSmall[T](t, "the factor", refOf(f.U().H()).mul(refOf(f.U())).distance(want), n, want.norm())

			rebuilt, err := dense.RebuildCholesky(dev, a, opts...)
			require.NoError(t, err)
			assert.Equal(t, f.LogDet(), rebuilt.LogDet())
			b := noise[T](rng, n, 3)
			x := stored[T](rng, b)
			require.NoError(t, rebuilt.Solve(ctx, x))
			requireSolves[T](t, want, refOf(x), b)

			whole := stored[T](rng, want.times(nan))
			require.NoError(t, rebuilt.InverseTo(ctx, whole))
			condition := want.norm() * refOf(whole).norm()
			requireSmall[T](t, "the inverse", want.mul(refOf(whole)).distance(identity(n, n)), n, condition)
			estimate, err := rebuilt.Condition(ctx)
			require.NoError(t, err)
			requireEstimates(t, condition, estimate)

			rebuilt, err = dense.RebuildCholesky(dev, a, opts...)
			require.NoError(t, err)
			require.NoError(t, rebuilt.InverseTo(ctx, a))
			assert.Equal(t, f.LogDet(), rebuilt.LogDet(), "it outlasts the factor")
			requireSmall[T](t, "the inverse in place", refOf(a).distance(refOf(whole)), n, refOf(whole).norm())
			assert.ErrorContains(t, rebuilt.Solve(ctx, x), "overwritten with the inverse")
		}
	}
}

func requireEstimates(t *testing.T, condition, estimate float64) {
	t.Helper()
	require.InDelta(t, 0.76, estimate/condition, 0.26)
}

func TestInverseOnTiles(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		const n = 50
		a, _ := definite(t, n)
		var want mat.Dense
		require.NoError(t, want.Inverse(a))
		mem := memmgr.New(dev)
		defer mem.Close()
		tiled, err := dense.NewTiled[float64](mem, "A", dense.Symmetric(n, 8))
		require.NoError(t, err)
		require.NoError(t, tiled.Set(a))
		prog := graphexec.NewProgram(mem)
		require.NoError(t, dense.AddCholesky(prog, tiled))
		require.NoError(t, dense.AddInverse(prog, tiled))
		require.NoError(t, failure(prog.Run(t.Context())))
		assert.Less(t, refOf(&want).distance(refOf(contents(t, tiled).Hermitian(blas.Upper))), 1e-13*mat.Norm(&want, 1))
	})
}

func TestSolveDoesNotInheritAPlan(t *testing.T) {
	ctx, dev := t.Context(), devicetest.CPU(t)
	a, _ := definite(t, 20)
	first, err := dense.Cholesky(ctx, dev, a, dense.TileEdge(8))
	require.NoError(t, err)
	for _, given := range []graphexec.Option{graphexec.WithPlan(first.Report().Plan), graphexec.WithOrder(first.Report().Plan)} {
		a, _ := definite(t, 20)
		want, x, progress := refOf(a), random(20, 2), 0
		b := refOf(x)
		f, err := dense.Cholesky(ctx, dev, a, dense.TileEdge(8), dense.With(given, graphexec.Progress(func(int, int) { progress++ })))
		require.NoError(t, err)
		progress = 0
		require.NoError(t, f.Solve(ctx, x))
		requireSolves[float64](t, want, refOf(x), b)
		assert.Positive(t, progress, "other options are kept")
		require.NoError(t, failure(f.Condition(ctx)))
	}
}
