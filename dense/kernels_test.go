package dense_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/internal/devicetest"
)

// TestGPUSmall runs each of the package's kernels in both precisions, for compute-sanitizer.
func TestGPUSmall(t *testing.T) {
	const n = 700
	dev, edge := devicetest.GPU(t), dense.TileEdge(300)
	a, _ := definite(t, n)
	var want mat.Cholesky
	require.True(t, want.Factorize(a))

	narrow, err := dense.Cholesky32(t.Context(), dev, symmetric32(a), edge)
	require.NoError(t, err)
	assert.InEpsilon(t, want.LogDet(), narrow.LogDet(), 1e-6)
	wide, err := dense.Cholesky(t.Context(), dev, a, edge)
	require.NoError(t, err)
	assert.InEpsilon(t, want.LogDet(), wide.LogDet(), 1e-12)
}
