package dense

import (
	"math"
	"math/bits"
	"runtime"

	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/internal/memory/align"
	"github.com/cuflume/cuflume/internal/memory/arrays"
	"github.com/cuflume/cuflume/reuse"
)

// A default edge is never so small that planning would take longer than the work.
const (
	leastEdge        = 16
	mostDefaultTasks = 400_000
)

// CholeskyEdge returns the tile edge that is predicted to factor a matrix of
// order n fastest within budget bytes, in native arithmetic. See also [CholeskyTiling].
func CholeskyEdge[T Number](dev *device.Device, n int, budget int64) int {
	return choleskyWork(n).edge(dev, arrays.SizeOf[T](), budget)
}

// MulEdge returns the tile edge that is predicted to multiply an m x k matrix
// by a k x n matrix fastest within budget bytes.
func MulEdge[T Number](dev *device.Device, m, k, n int, budget int64) int {
	return work{m: m, k: k, n: n}.edge(dev, arrays.SizeOf[T](), budget)
}

// work is an operation given as the matrix product that costs as much.
type work struct {
	m, k, n     int
	order       int  // Of its triangle, if it has one.
	solves      bool // It has triangular solves.
	reflects    bool // It multiplies by each panel and by the panel's adjoint.
	homes       homes
	unmerged    bool // Other tasks come between the products into a tile, as they always do by panels.
	substitutes bool // It is a solve with one triangle.
	// footprint, if set, returns the elements that should fit the budget with a given edge.
	footprint func(edge int) float64
}

func choleskyWork(n int) work {
	side := int(math.Ceil(float64(n) / math.Cbrt(6)))
	return work{m: side, k: side, n: side, order: n, solves: true}
}

func inverseWork(n int) work {
	w := choleskyWork(n)
	w.unmerged = true
	return w
}

func solveWork(n, cols int) work {
	side := int(math.Ceil(float64(n) / math.Sqrt2))
	return work{m: side, k: side, n: cols, order: n, solves: true, substitutes: true}
}

func gramWork(rows, cols int) work {
	side := int(math.Ceil(float64(cols) / math.Sqrt2))
	// The result stays on the device, while rows of tiles pass.
	return work{m: side, k: rows, n: side, footprint: func(edge int) float64 { return 4 * float64(min(edge, rows)) * float64(min(cols, 16*edge)) }}
}

func productWork[T Number](a, c View[T]) work { return work{m: c.m.Rows, k: a.m.Cols, n: c.m.Cols} }

// panelFootprint is that of a task on a column of tiles: those, a copy, and the next column.
func panelFootprint(rows, cols int) func(int) float64 {
	return func(edge int) float64 { return 3 * float64(rows) * float64(min(cols, edge)) }
}

func pivotedSolveWork(n, cols int) work {
	return work{m: n, k: n, n: cols, solves: true, footprint: panelFootprint(n, cols)}
}

func luWork(rows, cols int) work {
	short := min(rows, cols)
	done := short * 3 / 10 // For a square matrix, 0.7³ is about a third.
	return work{m: rows - done, k: short - done, n: cols - done, solves: true, footprint: panelFootprint(rows, cols)}
}

func qrWork(rows, cols int) work { return fitWork(rows, cols, 0) }

// fitWork is that of a QR factorisation that carries so many right-hand sides along.
func fitWork(rows, cols, sides int) work {
	w := luWork(rows, cols)
	w.k, w.n, w.reflects = 2*w.k, w.n+sides, true
	w.footprint = func(edge int) float64 {
		band := bandHeight(cut{rows, edge}, cut{cols, edge}) * edge
		if band >= rows {
			return panelFootprint(rows, cols+sides)(edge)
		}
		// A band should stay on the device while it is factored, if it is narrow enough to hope for that.
		return float64(band+min(cols, edge)) * float64(2*min(cols+sides, edge)+min(cols+sides, 8*edge))
	}
	return w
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
	shape, least := reuse.Shape{M: int64(w.m), K: int64(w.k), N: int64(w.n)}, int64(w.leastEdge())
	for _, model.Align = range alignments {
		best, err := model.TileEdge(shape)
		if err == nil && best < least { // It would cut a narrow result among the lanes. If that is ruled out, long tiles are best.
			model.Align = least
			best, err = model.TileEdge(shape)
		}
		if err == nil {
			if onGPU && w.solves && best > 1024 {
				// Factorisations in tiles of 1536 and 3072 are a tenth slower than in 2048.
				best = 1 << (bits.Len64(uint64(best)) - 1)
			}
			return w.narrowed(int(align.Up(best, leastEdge)), float64(budget)/float64(elementBytes))
		}
	}
	return w.leastEdge()
}

// narrowed halves edge until the work's footprint is at most room, or the edge is the least.
func (w work) narrowed(edge int, room float64) int {
	for w.footprint != nil && w.footprint(edge) > room && edge > w.leastEdge() {
		edge = w.halved(edge)
	}
	return max(edge, w.leastEdge())
}

func (w work) halved(edge int) int { return max(edge/2/leastEdge*leastEdge, w.leastEdge()) }
