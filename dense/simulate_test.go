package dense

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuflume/cuflume/dense/internal/residue"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec/plan"
	"github.com/cuflume/cuflume/internal/memory/arrays"
	"github.com/cuflume/cuflume/internal/test/devicetest"
	"github.com/cuflume/cuflume/internal/tiles"
	"github.com/cuflume/cuflume/memmgr"
)

// An H200, and a card with few float64 units.
var (
	hopper = speeds{device.Rates{FlopsPerSecond: 54e12, MemoryBytesPerSecond: 3e12, LoadBytesPerSecond: 42e9, StoreBytesPerSecond: 48e9, LatencySeconds: 5e-6}, 1390e12, true, residue.Hopper}
	gaming = speeds{device.Rates{FlopsPerSecond: 1.28e12, MemoryBytesPerSecond: 0.7e12, LoadBytesPerSecond: 22e9, StoreBytesPerSecond: 24e9, LatencySeconds: 5e-6}, 512e12, true, residue.CuBLAS}
)

// simulated is an operation on matrices of order n that take no memory.
type simulated[T Number] struct {
	work   work
	record func(r *recorder[T], matrix func(Shape) Operand[T], edge int) error
}

func simulatedCholesky[T Number](n int) simulated[T] {
	return simulated[T]{choleskyWork(n), func(r *recorder[T], matrix func(Shape) Operand[T], edge int) error {
		return r.cholesky(matrix(Symmetric(n, edge)))
	}}
}

func simulatedInverse[T Number](n int) simulated[T] {
	return simulated[T]{inverseWork(n), func(r *recorder[T], matrix func(Shape) Operand[T], edge int) error {
		return r.choleskyInverse(matrix(Symmetric(n, edge)))
	}}
}

func simulatedProduct[T Number](n int) simulated[T] {
	return simulated[T]{work{m: n, k: n, n: n}, func(r *recorder[T], matrix func(Shape) Operand[T], edge int) error {
		shape := General(n, n, edge)
		return r.product(1, matrix(shape), matrix(shape), 0, matrix(shape))
	}}
}

func simulatedSolve[T Number](n, cols int) simulated[T] {
	return simulated[T]{solveWork(n, cols), func(r *recorder[T], matrix func(Shape) Operand[T], edge int) error {
		return r.substitute(matrix(Symmetric(n, edge)), matrix(General(n, cols, edge)))
	}}
}

func simulatedLU[T Number](n int) simulated[T] {
	return simulated[T]{luWork(n, n), func(r *recorder[T], matrix func(Shape) Operand[T], edge int) error {
		_, err := r.lu(matrix(General(n, n, edge)))
		return err
	}}
}

func simulatedQR[T Number](n int) simulated[T] {
	return simulated[T]{qrWork(n, n), func(r *recorder[T], matrix func(Shape) Operand[T], edge int) error {
		a := matrix(General(n, n, edge))
		_, err := r.qr(a, a.rows().count())
		return err
	}}
}

// workload records the operation, and describes it as graphexec would on a card with the given speeds.
func (o simulated[T]) workload(t *testing.T, s speeds, edge int, a Arithmetic) *plan.Workload {
	mem := memmgr.New(devicetest.CPU(t))
	defer mem.Close()
	r, homed := newRecorder[T](mem), map[memmgr.Handle]bool{}
	if r.use(a); a == Integer {
		r.integer.times = timesOf[T](s)
	}
	require.NoError(t, o.record(r, func(shape Shape) Operand[T] {
		tiled, err := Assemble(shape, func(b Block) (*memmgr.Array[T], error) {
			array, err := memmgr.Temp[T](mem, tiles.Name("A", b.I, b.J), b.Len())
			homed[array] = true
			return array, err
		})
		require.NoError(t, err)
		r.extent = max(r.extent, shape.Rows, shape.Cols)
		return tiled.stored()
	}, edge))
	r.releaseAll()

	w := &plan.Workload{Link: plan.Link{LoadBytesPerSecond: s.LoadBytesPerSecond, StoreBytesPerSecond: s.StoreBytesPerSecond, LatencySeconds: s.LatencySeconds}}
	numbers := map[memmgr.Handle]int{}
	addArray := func(bytes int64, input bool) int {
		w.Arrays = append(w.Arrays, plan.Array{Name: fmt.Sprint(len(w.Arrays)), Bytes: bytes, Input: input})
		return len(w.Arrays) - 1
	}
	for _, task := range r.tasks {
		described, bytes := plan.Task{Name: task.Name, Derives: task.Derives}, int64(0)
		for _, use := range task.Uses {
			number, known := numbers[use.Array]
			if !known {
				number = addArray(arrays.Of(use.Array).Current().Bytes, use.Mode != memmgr.Write)
				numbers[use.Array] = number
			}
			if use.Mode != memmgr.Write {
				described.Reads, bytes = append(described.Reads, number), bytes+w.Arrays[number].Bytes
			}
			if use.Mode != memmgr.Read {
				described.Writes, bytes = append(described.Writes, number), bytes+w.Arrays[number].Bytes
				w.Arrays[number].Output = homed[use.Array]
			}
		}
		if task.Scratch > 0 {
			described.Writes = append(described.Writes, addArray(task.Scratch, false))
		}
		described.Reads = slices.Compact(described.Reads)
		described.Seconds = s.LatencySeconds + max(task.Flops/s.FlopsPerSecond, float64(bytes)/s.MemoryBytesPerSecond)
		w.Tasks = append(w.Tasks, described)
	}
	return w
}

// seconds returns the simulated time of the plan that a run would make, or infinity if the budget is too small.
func (o simulated[T]) seconds(t *testing.T, s speeds, budget int64, edge int, a Arithmetic) float64 {
	const workspaces = 32 << 20
	w := o.workload(t, s, edge, a)
	if w.MinimumBytes() > budget-workspaces {
		return math.Inf(1)
	}
	p, err := plan.Make(t.Context(), w, plan.Options{Budget: budget - workspaces})
	require.NoError(t, err)
	require.NoError(t, plan.Check(w, p))
	seconds := plan.Simulate(w, p).Seconds
	loaded, stored := p.Traffic(w)
	t.Logf("%v in tiles of %d and %.2f GB: %.3f s, with a floor of %.3f; %.1f GB in and %.1f out; %d tasks",
		a, edge, float64(budget)/1e9, seconds, w.Floor(), float64(loaded)/1e9, float64(stored)/1e9, len(w.Tasks))
	return seconds
}
