package residue

import (
	_ "embed"
	"fmt"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/cuda/cublas"
	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
)

//go:generate go run github.com/cuflume/cuflume/cmd/fatbin kernels.cu -- -fmad=false

//go:embed kernels.fatbin
var kernelImage []byte

// MultiplierOf returns the fastest multiplier that every member of dev has.
func MultiplierOf(dev *device.Device) Multiplier {
	for _, member := range dev.Members() {
		if gpu := member.CUDA(); gpu == nil || gpu.Info().Major != 9 || gpu.Info().Minor != 0 {
			return CuBLAS
		}
	}
	return Hopper
}

// Device does integer products in the tasks of one device.
type Device[T block.Number] struct {
	multiplier Multiplier
	kernels    map[kernel]*cuda.Kernel // Nil for the CPU.
}

// Open loads the kernels for T, which is float64 or complex128, if dev is a GPU.
func Open[T block.Number](dev *device.Device, m Multiplier) (d Device[T], err error) {
	if d.multiplier = m; dev.CUDA() == nil {
		return d, nil
	}
	d.kernels = map[kernel]*cuda.Kernel{}
	load := func(image []byte, k kernel, suffix string) {
		if err == nil {
			d.kernels[k], err = dev.Kernel(image, string(k)+suffix)
		}
	}
	element := fmt.Sprintf("_%T", T(0))
	for _, k := range []kernel{weigh, measure, scale, split, join} {
		load(kernelImage, k, element)
	}
	if m == Hopper {
		load(hopperImage, joinBytes, element)
		load(hopperImage, multiplyPlanes, "")
	}
	return d, err
}

// Ops returns the operations for w's task. To multiply by [CuBLAS], that needs [graphexec.BLAS].
func (d Device[T]) Ops(w block.Worker[T]) Ops[T] {
	if d.kernels == nil {
		return cpuOps[T]{}
	}
	return gpuOps[T]{taskQueue{d.kernels, w.Enqueue}, d.multiplier}
}

// taskQueue is the stream of a task.
type taskQueue struct {
	kernels map[kernel]*cuda.Kernel
	enqueue func(func(*graphexec.GPU) error)
}

func (q taskQueue) clear(start cuda.Ptr, bytes int) {
	q.enqueue(func(t *graphexec.GPU) error { return t.Stream.Fill(start, 0, int64(bytes)) })
}

func (q taskQueue) launch(k kernel, grid cuda.Dim, args ...any) {
	q.enqueue(func(t *graphexec.GPU) error {
		return t.Stream.Launch(q.kernels[k], cuda.Shape{Grid: grid, Block: cuda.Dim{X: blockThreads}}, args...)
	})
}

func (q taskQueue) multiply(m, n, k int, a, b, c cublas.Batch, count int) {
	q.enqueue(func(t *graphexec.GPU) error { return cublas.GemmInt8(graphexec.BLAS().On(t), m, n, k, a, b, c, count) })
}

func (q taskQueue) multiplyOnHopper(p hopperProduct) {
	q.enqueue(func(t *graphexec.GPU) error {
		return t.Stream.Launch(q.kernels[multiplyPlanes], p.shape(t.Stream.Device().Info().Multiprocessors), p)
	})
}
