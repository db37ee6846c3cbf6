package residue

import (
	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/cuda/cublas"
	"github.com/cuflume/cuflume/internal/memory/align"
)

// byCuBLAS updates c with a bᴴ. cuBLAS reads by columns, so it makes the transposes.
func (o gpuOps[T]) byCuBLAS(a, b rowRange, c result, scratch cuda.Ptr) {
	const threadCols = 2
	rows, cols := Padded(a.count), Padded(b.count)
	for _, plane := range halves[T]() {
		to := cublas.Batch{Start: scratch.Add(int64(4 * plane[0] * rows * cols)), Leading: cols, Stride: int64(rows * cols)}
		o.multiply(cols, rows, a.depth, b.batch(plane[1]), a.batch(plane[0]), to, moduli[T]())
	}
	o.launch(join, cuda.Dim{X: align.Count(cols, threadCols*blockThreads), Y: a.count}, c, sums{scratch, 4 * cols, 4 * rows * cols}, tablesOf[T]().join)
}

// batch returns the rows in the planes from the given one on.
func (r rowRange) batch(plane int) cublas.Batch {
	return cublas.Batch{Start: r.bytes.Add(int64((plane*r.rows + r.first) * r.depth)), Leading: r.depth, Stride: int64(r.rows * r.depth)}
}
