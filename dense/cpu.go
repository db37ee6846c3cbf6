package dense

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/arrays"
)

// cpuOps holds gonum's BLAS routines for T.
type cpuOps[T Float] struct {
	gemm func(tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)
	syrk func(ul blas.Uplo, t blas.Transpose, n, k int, alpha T, a []T, lda int, beta T, c []T, ldc int)
	trsm func(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int)
}

func newCPUOps[T Float]() (ops cpuOps[T]) {
	switch ops := any(&ops).(type) {
	case *cpuOps[float32]:
		impl := blas32.Implementation()
		*ops = cpuOps[float32]{impl.Sgemm, impl.Ssyrk, impl.Strsm}
	case *cpuOps[float64]:
		impl := blas64.Implementation()
		*ops = cpuOps[float64]{impl.Dgemm, impl.Dsyrk, impl.Dtrsm}
	}
	return ops
}

// potrfScratch returns the scratch memory that potrf needs for order n. gonum's
// LAPACK has only float64, so a float32 tile is factored in a wider copy.
func (cpuOps[T]) potrfScratch(n int) int64 {
	if arrays.SizeOf[T]() == 8 {
		return 0
	}
	return 8 * int64(n) * int64(n)
}

// potrf factors a tile, and returns the order of the first minor that fails, or 0.
func (cpuOps[T]) potrf(t *graphexec.CPU, a Tile[T]) int {
	data, n := a.Array.Slice(t), a.Rows
	wide, direct := any(data).([]float64)
	if !direct {
		wide = arrays.Cast[float64](t.Scratch())
		convert(wide, data)
	}
	// A pivot that Potrf refuses stays on the diagonal.
	lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Data: wide, Stride: n})
	for i := range n {
		if !direct {
			convert(data[i*n:][i:n], wide[i*n+i:])
		}
		if pivot := float64(data[i*n+i]); !(pivot > 0) || math.IsInf(pivot, 0) {
			return i + 1
		}
	}
	return 0
}

// twiceLogs returns twice the sum of the logarithms of a diagonal.
func twiceLogs[T Float](data []T, n, stride int) (sum float64) {
	for i := range n {
		sum += math.Log(float64(data[i*stride+i]))
	}
	return 2 * sum
}
