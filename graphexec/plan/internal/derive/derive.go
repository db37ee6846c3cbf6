// Package derive rewrites a program so that derived arrays are made again instead of spilled.
// Compilers call this rematerialisation.
//
// Suppose that "split" derives the planes p from a tile a, and that many tasks read p.
// Where p is evicted, storing and loading it costs more than loading a and splitting again.
// The other stages know nothing of this, because the program is planned twice:
//
//	as written     split(a → p)  f(p)  ...  g(p)  ...  h(p)
//	collapsed      p is an input whose load takes as long as that of a
//	its plan       load p  f(p)  g(p)  ...  load p  h(p)
//	expanded       split(a → p)  f(p)  g(p)  ...  split(a → p)  h(p)
//
// The plan of the collapsed program finds the order, and the loads of p in it say where to derive.
// The expanded program is an ordinary one, in which each p is short-lived.
package derive

import (
	"slices"

	"github.com/cuflume/cuflume/graphexec/plan/internal/flat"
	"github.com/cuflume/cuflume/graphexec/plan/internal/graph"
	"github.com/cuflume/cuflume/graphexec/plan/internal/place"
)

const none = flat.None

// maxSources is the most arrays that a task may read and still be run again. Each of its readers is ordered by them all.
const maxSources = 16

// Collapsed is a program in which loads stand for the tasks that derive arrays.
type Collapsed struct {
	Program *graph.Program
	// Quicker says that those loads take less time, in all, than loading the derived arrays themselves would.
	Quicker bool

	original *graph.Program
	deriver  []int32 // by array, the task of the original that may derive it again, or none
	origin   []int32 // by task, its position in the original
}

// Collapse returns the collapsed form of p, or nil if no task can be run again.
// With keepOrder, the first run of each task stays where it is.
func Collapse(p *graph.Program, keepOrder bool) *Collapsed {
	repeatable, stays := findRepeatable(p)
	if !slices.Contains(repeatable, true) {
		return nil
	}
	collapsed := *p
	collapsed.Arrays, collapsed.Tasks = slices.Clone(p.Arrays), make([]graph.Task, 0, len(p.Tasks))
	c := &Collapsed{Program: &collapsed, original: p, deriver: flat.Filled[int32](len(p.Arrays), none)}
	var gain float64
	for t, task := range p.Tasks {
		if repeatable[t] {
			var seconds float64
			for _, a := range task.Reads {
				if p.Arrays[a].Room > 0 {
					seconds += p.Arrays[a].LoadSeconds
				}
			}
			gain -= max(seconds, task.Seconds)
			for _, a := range task.Writes {
				gain += p.Arrays[a].LoadSeconds
				c.deriver[a], collapsed.Arrays[a].LoadSeconds, collapsed.Arrays[a].StoreSeconds = int32(t), max(seconds, task.Seconds, leastSeconds), 0
			}
			if !keepOrder && !stays[t] {
				continue
			}
		}
		collapsed.Tasks, c.origin = append(collapsed.Tasks, c.withSources(task)), append(c.origin, int32(t))
	}
	c.Quicker = gain > 0
	return c
}

// leastSeconds keeps a load from being free, so that the search still avoids it.
const leastSeconds = 1e-12

// withSources makes a task that reads derived arrays follow the writers of their sources, and precede the next.
func (c *Collapsed) withSources(task graph.Task) graph.Task {
	reads := slices.Clip(task.Reads)
	for _, a := range task.Reads {
		if t := c.deriver[a]; t != none {
			reads = append(reads, c.original.Tasks[t].Reads...)
		}
	}
	task.Reads, task.OrderOnly, task.Derives = reads, int32(len(reads)-len(task.Reads)), false
	return task
}

// Expand returns the original program in the order of a plan for the collapsed one,
// with a run of the task that derives an array in place of each load of it.
func (c *Collapsed) Expand(g *graph.Graph, s *place.Schedule, l place.Layout) *graph.Program {
	expanded, tasks := *c.original, c.original.Tasks
	expanded.Arrays, expanded.Tasks = slices.Clone(expanded.Arrays), make([]graph.Task, 0, len(tasks))
	for a, deriver := range c.deriver {
		expanded.Arrays[a].Stays = deriver != none
	}
	add := func(t int32, stage int) {
		task := tasks[t]
		task.Stage, task.Derives = stage, false
		expanded.Tasks = flat.Append(expanded.Tasks, task)
	}
	addedFor, placements := flat.Filled(len(tasks), none), l.Placements
	for position, t := range s.Order {
		stage := tasks[c.origin[t]].Stage
		for ; len(placements) > 0 && placements[0].Slot < s.Slots.Starts[position+1]; placements = placements[1:] {
			u := s.Slots.Items[placements[0].Slot]
			if deriver := c.deriver[g.Ranges[u.Range].Array]; u.Reads && deriver != none && addedFor[deriver] != position {
				addedFor[deriver] = position
				add(deriver, stage)
			}
		}
		add(c.origin[t], stage)
	}
	return &expanded
}

// Repeatable returns the positions of the tasks that may run again before any reader of their arrays.
func Repeatable(p *graph.Program) (tasks []int) {
	repeatable, _ := findRepeatable(p)
	for t, may := range repeatable {
		if may {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// findRepeatable says of each task whether it may run again before any reader of its arrays, and
// whether its first run must then stay in the program: it must, unless a task of its own stage reads the result.
func findRepeatable(p *graph.Program) (repeatable, stays []bool) {
	if !slices.ContainsFunc(p.Tasks, func(t graph.Task) bool { return t.Derives }) {
		return nil, nil
	}
	repeatable, stays = make([]bool, len(p.Tasks)), flat.Filled(len(p.Tasks), true)
	writer := flat.Filled[int32](len(p.Arrays), none)
	var lastWrite graph.OverlapMax[int32]
	lastWrite.Reset(p, none)
	for t := range int32(len(p.Tasks)) {
		task := &p.Tasks[t]
		for _, a := range task.Reads {
			if w := writer[a]; w != none && repeatable[w] {
				stays[w] = stays[w] && p.Tasks[w].Stage != task.Stage
				repeatable[w] = !slices.ContainsFunc(p.Tasks[w].Reads, func(source int) bool { return lastWrite.Get(int32(source)) > w })
			}
		}
		repeatable[t] = task.Derives && len(task.Reads) <= maxSources
		for _, a := range task.Writes {
			if array := &p.Arrays[a]; array.Room == 0 || array.Input || array.Output || array.Overlaps {
				repeatable[t] = false
			}
			if w := writer[a]; w != none && w != t {
				repeatable[w], repeatable[t] = false, false
			}
			writer[a] = t
			lastWrite.Raise(int32(a), t)
		}
	}
	// Of a chain of derivations, only the last is repeated.
	for t, task := range slices.Backward(p.Tasks) {
		for _, a := range task.Reads {
			if repeatable[t] && writer[a] != none {
				repeatable[writer[a]] = false
			}
		}
	}
	return repeatable, stays
}
