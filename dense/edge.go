package dense

import (
	"math"
	"math/bits"
	"runtime"

	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/internal/align"
	"github.com/cuflume/cuflume/internal/arrays"
	"github.com/cuflume/cuflume/reuse"
)

// A default edge is never so small that planning would take longer than the work.
const (
	leastEdge        = 16
	mostDefaultTasks = 400_000
)

// CholeskyEdge returns the tile edge that is predicted to factor a matrix of
// order n fastest within budget bytes.
func CholeskyEdge[T Float](dev *device.Device, n int, budget int64) int {
	return choleskyWork(n).edge(dev, arrays.SizeOf[T](), budget)
}

// MulEdge returns the tile edge that is predicted to multiply an m x k matrix
// by a k x n matrix fastest within budget bytes.
func MulEdge[T Float](dev *device.Device, m, k, n int, budget int64) int {
	return work{m: m, k: k, n: n}.edge(dev, arrays.SizeOf[T](), budget)
}

// work is an operation given as the matrix product that costs as much.
type work struct {
	m, k, n int
	solves  bool // It has triangular solves.
}

func choleskyWork(n int) work {
	side := int(math.Ceil(float64(n) / math.Cbrt(6)))
	return work{side, side, side, true}
}

func solveWork(n, cols int) work {
	side := int(math.Ceil(float64(n) / math.Sqrt2))
	return work{side, side, cols, true}
}

// leastEdge returns the smallest default edge.
func (w work) leastEdge() int {
	edge := leastEdge
	count := func(size int) float64 { return math.Ceil(float64(size) / float64(edge)) }
	for count(w.m)*count(w.k)*count(w.n) > mostDefaultTasks {
		edge *= 2
	}
	return edge
}

func (w work) edge(dev *device.Device, elementBytes, budget int64) int {
	return w.edgeAt(dev.Rates(), dev.CUDA() != nil, elementBytes, budget)
}

func (w work) edgeAt(rates device.Rates, onGPU bool, elementBytes, budget int64) int {
	model := reuse.Engine{
		Budget: budget, ElementBytes: elementBytes,
		LinkBytesPerSecond: rates.LoadBytesPerSecond, FlopsPerSecond: rates.FlopsPerSecond,
		HalfPeakEdge: 16, TaskSeconds: 10e-6, Lanes: runtime.GOMAXPROCS(0),
	}
	alignments := []int64{leastEdge}
	if onGPU {
		// These are fitted to the timings in the tests. Round edges fill whole waves
		// of thread blocks, so a finer alignment is only for a budget that needs it.
		model.HalfPeakEdge, model.TaskSeconds, model.Lanes = 192, 14e-6, 1
		alignments = []int64{1024, 128, leastEdge}
	}
	for _, model.Align = range alignments {
		if best, err := model.TileEdge(reuse.Shape{M: int64(w.m), K: int64(w.k), N: int64(w.n)}); err == nil {
			if onGPU && w.solves && best > 1024 {
				// Factorisations in tiles of 1536 and 3072 are a tenth slower than in 2048.
				best = 1 << (bits.Len64(uint64(best)) - 1)
			}
			return max(int(align.Up(best, leastEdge)), w.leastEdge())
		}
	}
	return w.leastEdge()
}
