package dense

import (
	"cmp"
	_ "embed"
	"strconv"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/cuda/cublas"
	"github.com/cuflume/cuflume/cuda/cusolver"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/align"
	"github.com/cuflume/cuflume/internal/arrays"
)

//go:generate go run github.com/cuflume/cuflume/cmd/fatbin kernels.cu

//go:embed kernels.fatbin
var kernelImage []byte

const (
	// blockThreads is the block size that kernels.cu expects.
	blockThreads = 128
	// infoBytes of potrf's scratch memory precede cuSOLVER's workspace.
	infoBytes = 256
	// leafColumns is the widest triangle that is solved by substitution rather than
	// split around a matrix product.
	leafColumns = 128
)

// gpuOps enqueues tile operations. Tiles are stored by rows and the libraries
// read them by columns, so each call works on the transposes.
type gpuOps[T Float] struct {
	substitute, checkPivots, addLogs *cuda.Kernel
}

func loadGPUOps[T Float](dev *device.Device) (gpuOps[T], error) {
	bits := strconv.FormatInt(8*arrays.SizeOf[T](), 10)
	substitute, err1 := dev.Kernel(kernelImage, "substitute"+bits)
	checkPivots, err2 := dev.Kernel(kernelImage, "check_pivots"+bits)
	addLogs, err3 := dev.Kernel(kernelImage, "add_logs"+bits)
	return gpuOps[T]{substitute, checkPivots, addLogs}, cmp.Or(err1, err2, err3)
}

func blocks(n int) cuda.Shape {
	return cuda.Shape{Grid: cuda.Dim{X: (n-1)/blockThreads + 1}, Block: cuda.Dim{X: blockThreads}}
}

func (gpuOps[T]) gemm(t *graphexec.GPU, tA, tB blas.Transpose, k int, alpha T, a, b Tile[T], beta T, c Tile[T]) error {
	return cublas.Gemm(graphexec.BLAS().On(t), tB, tA, c.Cols, c.Rows, k,
		alpha, t.Ptr(b.Array), b.Cols, t.Ptr(a.Array), a.Cols, beta, t.Ptr(c.Array), c.Cols)
}

func (gpuOps[T]) syrk(t *graphexec.GPU, a, c Tile[T]) error {
	return cublas.Syrk[T](graphexec.BLAS().On(t), blas.Lower, blas.NoTrans, c.Cols, a.Rows, -1, t.Ptr(a.Array), a.Cols, 1, t.Ptr(c.Array), c.Cols)
}

func (ops gpuOps[T]) trsm(t *graphexec.GPU, uplo blas.Uplo, trans blas.Transpose, a, b Tile[T]) error {
	if uplo == blas.Upper && trans != blas.NoTrans && b.Cols >= blockThreads {
		return ops.split(t, b.Cols, b.Rows, t.Ptr(a.Array), a.Cols, t.Ptr(b.Array))
	}
	flipped := blas.Upper
	if uplo == blas.Upper {
		flipped = blas.Lower
	}
	return cublas.Trsm[T](graphexec.BLAS().On(t), blas.Right, flipped, trans, blas.NonUnit, b.Cols, b.Rows, 1, t.Ptr(a.Array), a.Cols, t.Ptr(b.Array), b.Cols)
}

// split solves x lᵀ = b, by columns, for a packed m x n matrix b. It is the solve
// that the factorisation spends its time in. Halving l puts most of the work into
// matrix products, in half as many kernels as cuBLAS uses.
func (ops gpuOps[T]) split(t *graphexec.GPU, m, n int, l cuda.Ptr, ldl int, b cuda.Ptr) error {
	if n <= leafColumns {
		return t.Stream.Launch(ops.substitute, blocks(m), int64(m), int64(n), l, int64(ldl), b, int64(m))
	}
	at := func(p cuda.Ptr, row, col, ld int) cuda.Ptr { return p.Add(int64(col*ld+row) * arrays.SizeOf[T]()) }
	left := align.Count(n, leafColumns) / 2 * leafColumns
	if err := ops.split(t, m, left, l, ldl, b); err != nil {
		return err
	}
	right := at(b, 0, left, m)
	if err := cublas.Gemm[T](graphexec.BLAS().On(t), blas.NoTrans, blas.Trans, m, n-left, left, -1, b, m, at(l, left, 0, ldl), ldl, 1, right, m); err != nil {
		return err
	}
	return ops.split(t, m, n-left, at(l, left, left, ldl), ldl, right)
}

// potrfScratch returns the scratch memory that potrf needs for order n.
func (gpuOps[T]) potrfScratch(dev *device.Device, n int) (bytes int64, err error) {
	err = graphexec.Solver().Borrow(dev, func(h *cusolver.Handle) error {
		bytes, err = cusolver.PotrfWorkspace[T](h, blas.Lower, n, n)
		return err
	})
	return infoBytes + bytes, err
}

func (ops gpuOps[T]) potrf(t *graphexec.GPU, a Tile[T], scratchBytes int64) error {
	ptr, info := t.Ptr(a.Array), t.Scratch()
	if err := cusolver.Potrf[T](graphexec.Solver().On(t), blas.Lower, a.Rows, ptr, a.Rows, info.Add(infoBytes), scratchBytes-infoBytes, info); err != nil {
		return err
	}
	return t.Stream.Launch(ops.checkPivots, blocks(1), int64(a.Rows), ptr, info, t.Status())
}
