package block

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/cuda/cublas"
	"github.com/cuflume/cuflume/cuda/cusolver"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/memory/align"
	"github.com/cuflume/cuflume/internal/memory/arrays"
)

//go:generate go run github.com/cuflume/cuflume/cmd/fatbin kernels.cu -- -fmad=false

//go:embed kernels.fatbin
var kernelImage []byte

// What the kernels expect.
const (
	warp         = 32
	blockThreads = 256
	stackTiles   = 32

	triangleThreads, triangleColumns = 128, 32 // Of a block.
)

// kernels holds the kernels for one element type, and the limits of their GPU.
type kernels struct {
	combine, solve, multiply, lu, qr, moveRows, traceMoves          *cuda.Kernel
	scan, reportPosition, checkDefinite, checkDiagonal, determinant *cuda.Kernel
	multiprocessors, sharedBytes                                    int
}

// loadKernels returns nil for the CPU.
func loadKernels[T Number](dev *device.Device) (*kernels, error) {
	if dev.CUDA() == nil {
		return nil, nil
	}
	var failure error
	load := func(name string) *cuda.Kernel {
		k, err := dev.Kernel(kernelImage, name)
		failure = cmp.Or(failure, err)
		return k
	}
	suffix := fmt.Sprintf("_%T", T(0))
	multiprocessors, sharedBytes := leastCard(dev)
	return &kernels{
		combine: load("combine" + suffix), solve: load("solve" + suffix), multiply: load("multiply" + suffix),
		lu: load("lu" + suffix), qr: load("qr" + suffix), moveRows: load("move_rows" + suffix), traceMoves: load("trace_moves"),
		scan: load("scan" + suffix), reportPosition: load("report_position"), checkDefinite: load("check_definite" + suffix),
		checkDiagonal: load("check_diagonal" + suffix), determinant: load("determinant" + suffix),
		multiprocessors: multiprocessors, sharedBytes: sharedBytes,
	}, failure
}

// leastCard returns the limits that hold on every member of dev, since a task may run on any.
func leastCard(dev *device.Device) (multiprocessors, sharedBytes int) {
	multiprocessors, sharedBytes = math.MaxInt, math.MaxInt
	for _, member := range dev.Members() {
		info := member.CUDA().Info()
		multiprocessors, sharedBytes = min(multiprocessors, info.Multiprocessors), min(sharedBytes, info.MaxSharedBytes)
	}
	return multiprocessors, sharedBytes
}

// gpuOps implements Ops by enqueueing work. The libraries read matrices by columns,
// so their calls work on the transposes.
type gpuOps[T Number] struct {
	*kernels
	place
}

// deviceMatrix is the Matrix of matrix.cuh.
type deviceMatrix struct {
	data                               cuda.Ptr
	rows, cols, rowStep, colStep, form int
}

func pointer[T Number](m Matrix[T]) cuda.Ptr { return m.Store.From(m.Offset).Ptr }

func onDevice[T Number](m Matrix[T]) deviceMatrix {
	rowStep, colStep := m.steps()
	return deviceMatrix{pointer(m), m.Rows, m.Cols, rowStep, colStep, int(m.Form)}
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

func grid(blocks, threads int) cuda.Shape {
	return cuda.Shape{Grid: cuda.Dim{X: blocks}, Block: cuda.Dim{X: threads}}
}

func (o *gpuOps[T]) launch(k *cuda.Kernel, shape cuda.Shape, args ...any) {
	if o.err == nil {
		o.err = o.gpu.Stream.Launch(k, shape, args...)
	}
}

func (o *gpuOps[T]) Combine(alpha T, a Matrix[T], beta T, c Matrix[T]) {
	if c.Has(Transposed) {
		a, c = a.T(), c.T()
	}
	parts := func(x T) [2]float64 { return [2]float64{real(Widen(x)), imag(Widen(x))} }
	o.launch(o.combine, cuda.Cover(c.Len()), parts(alpha), onDevice(a), parts(beta), onDevice(c))
}

func (o *gpuOps[T]) Gemm(alpha T, a, b Matrix[T], beta T, c Matrix[T]) {
	if o.err == nil {
		o.err = cublas.Gemm(graphexec.BLAS().On(o.gpu), transposeOf(b.Form), transposeOf(a.Form), c.Cols, c.Rows, a.Cols,
			alpha, pointer(b), b.Stride, pointer(a), a.Stride, beta, pointer(c), c.Stride)
	}
}

// libraryUplo returns the triangle in which the libraries see the stored side of m.
func libraryUplo[T Number](m Matrix[T]) blas.Uplo {
	if ByRows(m).Has(NoLower) {
		return blas.Lower
	}
	return blas.Upper
}

func (o *gpuOps[T]) Herk(alpha float64, a Matrix[T], beta float64, c Matrix[T]) {
	trans := blas.NoTrans
	if a.Has(Transposed) {
		trans = blas.ConjTrans
	}
	if o.err == nil {
		o.err = cublas.Herk[T](graphexec.BLAS().On(o.gpu), libraryUplo(c), trans, c.Rows, a.Rows, alpha, pointer(a), a.Stride, beta, pointer(c), c.Stride)
	}
}

func (*gpuOps[T]) TriangleOrder() int { return min(128, 1024/int(arrays.SizeOf[T]())) }

func (o *gpuOps[T]) Triangle(solve bool, t, b Matrix[T]) {
	lower, x := onDevice(t), onDevice(b)
	if last := t.Rows - 1; t.Has(NoLower) { // An upper triangle, read backwards, is a lower one.
		lower.data, lower.rowStep, lower.colStep = pointer(t.Part(last, last, 1, 1)), -lower.rowStep, -lower.colStep
		x.data, x.rowStep = pointer(b.RowsFrom(last, 1)), -x.rowStep
	}
	kernel, order := o.multiply, o.TriangleOrder()
	if solve {
		kernel = o.solve
	}
	shape := grid(align.Count(b.Cols, triangleColumns), triangleThreads)
	shape.SharedBytes = t.Rows * (2*order - t.Rows + 1) / 2 * int(arrays.SizeOf[T]())
	o.launch(kernel, shape, lower, x)
}

// CholeskyBytes returns the scratch memory that Cholesky needs.
func (d *Device[T]) CholeskyBytes(a Piece[T]) (bytes int64, err error) {
	if d.kernels == nil {
		return 0, nil
	}
	err = graphexec.Solver().Borrow(d.dev, func(h *cusolver.Handle) error {
		bytes, err = cusolver.PotrfWorkspace[T](h, libraryUplo(Moved(a.As(Upper), Memory[T]{})), a.Rows, a.Stride)
		return err
	})
	return Bytes[int32](1) + bytes, err
}

func (o *gpuOps[T]) Cholesky(a Matrix[T]) {
	defer o.release(o.taken)
	info := take[int32](&o.place, 1).Ptr
	if o.err == nil {
		o.err = cusolver.Potrf[T](graphexec.Solver().On(o.gpu), libraryUplo(a.As(Upper)), a.Rows, pointer(a), a.Stride,
			o.gpu.Scratch().Add(o.taken), o.scratch-o.taken, info)
	}
	o.launch(o.checkDefinite, grid(1, blockThreads), onDevice(a), info, o.gpu.Status())
}

// InterchangeBytes returns the scratch memory that Interchange needs for count pivots in cols columns.
func (d *Device[T]) InterchangeBytes(count, cols int) int64 {
	if d.kernels == nil {
		return 0
	}
	return Bytes[[2]int32](count) + Bytes[T](count*cols)
}

// deviceStack is the Stack of interchange.cuh.
type deviceStack struct {
	tiles [stackTiles]struct {
		data             cuda.Ptr
		rowStep, colStep int
	}
	first, end, height int
}

func (o *gpuOps[T]) Interchange(column []Matrix[T], pivots Memory[int32], count int, undo bool) {
	defer o.release(o.taken)
	top, moves := column[0].RowsFrom(0, count), take[[2]int32](&o.place, count).Ptr
	saved := Packed(take[T](&o.place, top.Len()), top.Rows, top.Cols)
	o.launch(o.traceMoves, grid(align.Count(count, 4*warp), 4*warp), pivots.Ptr, count, moves)
	o.Combine(1, top, 0, saved)
	stack := deviceStack{height: column[0].Rows}
	for i, tile := range column {
		m, slot := onDevice(tile), &stack.tiles[i%stackTiles]
		slot.data, slot.rowStep, slot.colStep = m.data, m.rowStep, m.colStep
		if stack.end += tile.Rows; (i+1)%stackTiles == 0 || i+1 == len(column) {
			o.launch(o.moveRows, grid(count, min(align.Up(top.Cols, warp), blockThreads)), stack, onDevice(top), onDevice(saved), moves, flag(undo))
			stack.first = stack.end
		}
	}
}

// ScanBytes is the scratch memory that Scan needs.
const ScanBytes = 256

func (o *gpuOps[T]) Scan(column []Matrix[T], sums Memory[float64]) {
	defer o.release(o.taken)
	firstBad, rows, offset := take[uint32](&o.place, 1).Ptr, Height(column), 0
	if o.err == nil {
		o.err = o.gpu.Stream.Fill(firstBad, 0xff, 4)
	}
	for _, a := range column {
		o.launch(o.scan, cuda.Shape{Grid: cuda.Dim{X: align.Count(a.Cols, warp)}, Block: cuda.Dim{X: warp, Y: warp}}, onDevice(a), sums.Ptr, offset, rows, firstBad)
		offset += a.Rows
	}
	o.launch(o.reportPosition, grid(1, 1), firstBad, o.gpu.Status())
}

func (o *gpuOps[T]) CheckDiagonal(a Matrix[T], tolerance float64, norms Memory[float64]) {
	o.launch(o.checkDiagonal, grid(1, blockThreads), onDevice(a), tolerance, norms.Ptr, o.gpu.Status())
}

func (o *gpuOps[T]) Determinant(a Matrix[T], power float64, pivots Memory[int32], first bool, logModulus Memory[float64], phase Memory[T]) {
	o.launch(o.determinant, grid(1, blockThreads), onDevice(a), power, pivots.Ptr, flag(first), logModulus.Ptr, phase.Ptr)
}
