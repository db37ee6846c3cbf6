package graph

import (
	"github.com/cuflume/cuflume/graphexec/plan/internal/flat"
	"github.com/cuflume/cuflume/internal/concurrent/timing"
)

const none = flat.None

// Alignment divides every offset, and the room of every array.
const Alignment = 256

// Program is a valid workload without its names. The stages that rewrite one
// make a shallow copy, and never change what the copies share.
type Program struct {
	Link   timing.Link
	Arrays []Array
	Tasks  []Task
	// Wider says which arrays overlap: see [Wider].
	Wider flat.Table[int32]
	// Base is the offset of the first byte that the planner may use.
	Base int64
	// IgnoresScratch says that orders are chosen as if no task had scratch memory. It is for programs that
	// derive arrays, in which nearly every task has some. Others, such as an inverse, plan better without it.
	IgnoresScratch bool
}

// Array is an array of a program.
type Array struct {
	// Room is the aligned size of an array that the planner places and copies.
	// With 0, the array only orders the tasks that use it.
	Room int64
	// Offset is where runs find an array without Room, or None if it is outside the arena.
	Offset int64
	// LoadSeconds and StoreSeconds are the times of one copy.
	LoadSeconds, StoreSeconds float64
	Input, Output, Overlaps   bool
	// Stays says that the array is evicted only if it is in the way, and never for headroom.
	Stays bool
}

// Task is a task of a program.
type Task struct {
	Seconds       float64
	Reads, Writes []int
	Stage         int
	// ID is the task's position in the workload.
	ID int32
	// OrderOnly is the number of arrays at the end of Reads that order the task
	// as if it read them, but need not be in the arena.
	OrderOnly int32
	// Derives says that the task may be run more than once.
	Derives bool
}

// Floor returns the largest of the times to run every task, to load every input and to store every output.
func (p *Program) Floor() float64 {
	var q timing.Queues
	for t := range p.Tasks {
		q.Add(timing.Run, 0, p.Tasks[t].Seconds)
	}
	for i := range p.Arrays {
		a := &p.Arrays[i]
		if a.Input && a.Room > 0 {
			q.Add(timing.Load, 0, a.LoadSeconds)
		}
		if a.Output && a.Room > 0 {
			q.Add(timing.Store, 0, a.StoreSeconds)
		}
	}
	return q.End()
}

// MinimumRoom returns the room of the arrays of the largest task. No task may have OrderOnly.
func (p *Program) MinimumRoom() int64 {
	var minimum int64
	countedBy := flat.Filled[int32](len(p.Arrays), none)
	for t := range int32(len(p.Tasks)) {
		var room int64
		for _, list := range [2][]int{p.Tasks[t].Reads, p.Tasks[t].Writes} {
			for _, a := range list {
				if countedBy[a] != t {
					countedBy[a] = t
					room += p.Arrays[a].Room
				}
			}
		}
		minimum = max(minimum, room)
	}
	return minimum
}

// Inversion looks for two tasks that conflict and that an order puts the wrong way
// round. The order must list each task once. Of the two, first is the earlier in the program.
func (p *Program) Inversion(order []int) (first, second int, found bool) {
	position := make([]int32, len(order))
	for i, t := range order {
		position[t] = int32(i)
	}
	var written, used OverlapMax[int32] // positions in the order
	written.Reset(p, none)
	used.Reset(p, none)
	for t := range p.Tasks {
		latest := int32(none)
		for _, a := range p.Tasks[t].Reads {
			latest = max(latest, written.Get(int32(a)))
			used.Raise(int32(a), position[t])
		}
		for _, a := range p.Tasks[t].Writes {
			latest = max(latest, used.Get(int32(a)))
			used.Raise(int32(a), position[t])
			written.Raise(int32(a), position[t])
		}
		if latest > position[t] {
			return order[latest], t, true
		}
	}
	return 0, 0, false
}
