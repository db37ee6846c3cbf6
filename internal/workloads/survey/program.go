package survey

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/cuflume/cuflume/graphexec/plan"
)

// The size of a tile or slab, and the time of a product of tiles or of a step of a slab.
const (
	tileBytes = 32 << 20
	unit      = 0.32e-3
)

// The link's rates, in bytes a second.
const loadRate, storeRate = 40e9, 55e9

// An array is known by its grid and its place in it.
type array struct {
	*grid
	at [3]int
}

// A grid is a set of arrays of one size. Those that are written are outputs, unless they are temporary.
type grid struct {
	bytes     int64
	temporary bool
}

func tiles() *grid       { return &grid{bytes: tileBytes} }
func temporaries() *grid { return &grid{bytes: tileBytes, temporary: true} }

func (g *grid) at(indices ...int) array {
	a := array{grid: g}
	copy(a.at[:], indices)
	return a
}

type task struct {
	units         float64
	reads, writes []array
	rank          [4]int
}

// A program lists tasks in the order that defines its result.
type program struct{ tasks []task }

func (p *program) task(units float64, reads []array, writes ...array) *task {
	p.tasks = append(p.tasks, task{units: units, reads: reads, writes: writes})
	return &p.tasks[len(p.tasks)-1]
}

func (p *program) set(units float64, written array, reads ...array) *task {
	return p.task(units, reads, written)
}

func (p *program) update(units float64, updated array, reads ...array) *task {
	return p.task(units, append(reads, updated), updated)
}

// accumulate adds a term to a sum, whose first term overwrites it.
func (p *program) accumulate(first bool, units float64, sum array, reads ...array) *task {
	if first {
		return p.set(units, sum, reads...)
	}
	return p.update(units, sum, reads...)
}

// workload sorts the tasks by rank. An array that is read before it is written is an input.
// The arrays are shuffled and their names say nothing, so that only structure can guide a planner.
func (p *program) workload() *plan.Workload {
	slices.SortStableFunc(p.tasks, func(a, b task) int { return slices.Compare(a.rank[:], b.rank[:]) })
	var arrays []plan.Array
	index := map[array]int{}
	number := func(list []array, written bool) []int {
		var numbers []int
		for _, a := range list {
			if _, known := index[a]; !known {
				index[a], arrays = len(arrays), append(arrays, plan.Array{Bytes: a.bytes, Input: !written})
			}
			if written && !a.temporary {
				arrays[index[a]].Output = true
			}
			numbers = append(numbers, index[a])
		}
		return numbers
	}
	w := &plan.Workload{Link: plan.Link{LoadBytesPerSecond: loadRate, StoreBytesPerSecond: storeRate}}
	for _, t := range p.tasks {
		w.Tasks = append(w.Tasks, plan.Task{Name: "task", Seconds: t.units * unit, Reads: number(t.reads, false), Writes: number(t.writes, true)})
	}
	w.Arrays = make([]plan.Array, len(arrays))
	shuffled := rand.New(rand.NewPCG(1, 1)).Perm(len(arrays))
	for from, to := range shuffled {
		w.Arrays[to] = arrays[from]
		w.Arrays[to].Name = strconv.Itoa(to)
	}
	for _, t := range w.Tasks {
		for _, list := range [][]int{t.Reads, t.Writes} {
			for i, a := range list {
				list[i] = shuffled[a]
			}
		}
	}
	return w
}
