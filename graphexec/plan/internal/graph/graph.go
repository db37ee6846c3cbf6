// Package graph analyses a program once, for all the candidate plans to share.
//
// It finds two things. The dependencies say which orders are legal: a task follows
// the earlier ones that write what it uses, or use what it writes. The live ranges say what
// must be in the arena. As in register allocation, an array's history is cut wherever
// its old value stops mattering, and each part is placed on its own:
//
//	task 0: y = f(x)     x and y each begin a range; that of x begins with a load
//	task 1: y += g(x)    both go on; depends on task 0
//	task 2: x = h(y)     x begins a second range; depends on tasks 0 and 1
//
// Live ranges are the same in every legal order.
package graph

import (
	"slices"

	"github.com/cuflume/cuflume/graphexec/plan/internal/flat"
	"github.com/cuflume/cuflume/internal/concurrent/parallel"
)

// LiveRange is a part of an array's history during which one copy in the arena can serve
// every task. It begins with a load or with a task that overwrites the array, goes on through
// reads and updates, and ends before the array is next overwritten or an overlapping one is written.
type LiveRange struct {
	Array int32
	// SizeClass numbers the distinct values of Room.
	SizeClass int32
	// The rest is as in the array.
	Room                      int64
	LoadSeconds, StoreSeconds float64
	Stays                     bool
	// Needed says that some task reads it, or that it is stored. Otherwise it is scratch memory.
	Needed bool
}

// Use is one task's use of one live range.
type Use struct {
	Range         int32
	Reads, Writes bool
	// Store says that the value written must reach the home: it is the last
	// of an output, or it is read through an overlapping array.
	Store bool
}

// Graph is the analysis of a program.
type Graph struct {
	Program *Program
	Seconds []float64 // by task
	Staged  bool      // there are several stages

	Preds    flat.Table[int32] // by task, the earlier tasks that it must follow, rising
	Depth    []int32           // by task, the length of the longest path to it
	MaxDepth int32

	Uses         flat.Table[Use] // by task; arrays without room are left out
	Ranges       []LiveRange
	SizeClasses  int
	Room         int64 // of all the arrays in use
	MeanTaskRoom float64
	updates      int // the uses that both read and write
	needed       int // the ranges that are not scratch memory
}

// New analyses p.
func New(p *Program) *Graph {
	g := &Graph{Program: p, Seconds: make([]float64, len(p.Tasks))}
	reads, writes := 0, 0
	for t := range p.Tasks {
		task := &p.Tasks[t]
		g.Seconds[t] = task.Seconds
		g.Staged = g.Staged || task.Stage != p.Tasks[0].Stage
		reads, writes = reads+len(task.Reads), writes+len(task.Writes)
	}
	analyses := []func(reads, writes int){g.findPreds, g.findRanges}
	parallel.For(len(analyses), func(i int) { analyses[i](reads, writes) })
	return g
}

// Tasks returns the number of tasks.
func (g *Graph) Tasks() int { return len(g.Seconds) }

// Size is the number of tasks and uses, which measures the work of scoring one candidate.
func (g *Graph) Size() int { return g.Tasks() + len(g.Uses.Items) }

// Accumulates reports whether the program mostly updates its arrays in place.
func (g *Graph) Accumulates() bool {
	if g.Program.IgnoresScratch {
		return g.updates > 2*g.needed
	}
	return g.updates > 2*len(g.Ranges)
}

// MeanUse returns the room and the time of a load, averaged over the uses. There must be one.
func (g *Graph) MeanUse() (room, loadSeconds float64) {
	for _, u := range g.Uses.Items {
		room += float64(g.Ranges[u.Range].Room)
		loadSeconds += g.Ranges[u.Range].LoadSeconds
	}
	uses := float64(len(g.Uses.Items))
	return room / uses, loadSeconds / uses
}

func (g *Graph) findPreds(reads, writes int) {
	p := g.Program
	g.Preds, g.Depth = flat.NewTable[int32](g.Tasks(), reads+writes), make([]int32, g.Tasks())
	listedBy := flat.Filled[int32](g.Tasks(), none)
	var t int32
	arrays := NewConflicts(len(p.Arrays), p.Wider, reads, func(pred int32) {
		if pred != t && listedBy[pred] != t {
			listedBy[pred] = t
			g.Preds.Add(pred)
			g.Depth[t] = max(g.Depth[t], g.Depth[pred]+1)
		}
	})
	for t = range int32(g.Tasks()) {
		for _, a := range p.Tasks[t].Reads {
			arrays.Read(int32(a), t)
		}
		for _, a := range p.Tasks[t].Writes {
			arrays.Write(int32(a), t)
		}
		g.Preds.EndRow()
		slices.Sort(g.Preds.Row(t))
		g.MaxDepth = max(g.MaxDepth, g.Depth[t])
	}
}
