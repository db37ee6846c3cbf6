package graph

import "github.com/cuflume/cuflume/graphexec/plan/internal/flat"

// rangeFinder cuts the arrays' histories into live ranges, in program order.
type rangeFinder struct {
	*Graph
	lastUse, lastWrite []int32 // by array, a position in Uses.Items, or none
	// Task t reads at time 2t and writes at time 2t+1. An array's range can go on
	// if nothing that overlaps it has been written since it was used.
	usedAt    []int32
	writtenAt OverlapMax[int32]
	// unstored lists, by array, the narrower ones written since its home was last brought up to date.
	unstored map[int32][]int32
	classes  map[int64]int32 // by room
}

func (g *Graph) findRanges(reads, writes int) {
	p, n := g.Program, len(g.Program.Arrays)
	g.Uses, g.Ranges = flat.NewTable[Use](g.Tasks(), reads+writes), make([]LiveRange, 0, n+overwrites(p))
	f := &rangeFinder{
		Graph: g, lastUse: flat.Filled[int32](n, none), lastWrite: flat.Filled[int32](n, none), usedAt: make([]int32, n),
		unstored: map[int32][]int32{}, classes: map[int64]int32{},
	}
	f.writtenAt.Reset(p, none)
	for t := range int32(len(p.Tasks)) {
		f.addTask(t)
	}
	for a := range int32(n) {
		if p.Arrays[a].Output {
			f.updateHome(a)
		}
	}
	g.SizeClasses = len(f.classes)
	for _, u := range g.Uses.Items {
		if u.Reads && u.Writes {
			g.updates++
		}
		l := &g.Ranges[u.Range]
		if !l.Needed && (u.Reads || u.Store) {
			l.Needed = true
			g.needed++
		}
		g.MeanTaskRoom += float64(l.Room)
	}
	g.MeanTaskRoom /= float64(max(1, g.Tasks()))
}

// overwrites returns how many ranges begin with a write to an array that has been used before.
func overwrites(p *Program) (count int) {
	usedBy := make([]int, len(p.Arrays)) // the last task, from 1
	for t := range p.Tasks {
		for _, a := range p.Tasks[t].Reads {
			usedBy[a] = t + 1
		}
		for _, a := range p.Tasks[t].Writes {
			if usedBy[a] != 0 && usedBy[a] != t+1 {
				count++
			}
			usedBy[a] = t + 1
		}
	}
	return count
}

func (f *rangeFinder) addTask(t int32) {
	task, arrays, first := &f.Program.Tasks[t], f.Program.Arrays, int32(len(f.Uses.Items))
	for _, read := range task.Reads[:len(task.Reads)-int(task.OrderOnly)] {
		a := int32(read)
		switch {
		case arrays[a].Room == 0 || f.lastUse[a] >= first:
		case f.lastUse[a] == none || f.writtenAt.Get(a) > f.usedAt[a]:
			f.updateHome(a)
			f.addUse(a, Use{Range: f.newRange(a), Reads: true})
		default:
			f.addUse(a, Use{Range: f.Uses.Items[f.lastUse[a]].Range, Reads: true})
		}
		f.usedAt[a] = 2 * t
	}
	for _, written := range task.Writes {
		a := int32(written)
		if arrays[a].Room == 0 {
			continue
		}
		if f.lastUse[a] < first {
			f.addUse(a, Use{Range: f.newRange(a)})
		}
		f.Uses.Items[f.lastUse[a]].Writes = true
		f.lastWrite[a], f.usedAt[a] = f.lastUse[a], 2*t+1
		f.writtenAt.Raise(a, 2*t+1)
		for _, b := range f.Program.Wider.Row(a) {
			f.unstored[b] = append(f.unstored[b], a)
		}
	}
	f.Uses.EndRow()
}

func (f *rangeFinder) addUse(array int32, u Use) {
	f.lastUse[array] = int32(len(f.Uses.Items))
	f.Uses.Add(u)
}

func (f *rangeFinder) newRange(array int32) int32 {
	a := &f.Program.Arrays[array]
	class, known := f.classes[a.Room]
	if !known {
		class = int32(len(f.classes))
		f.classes[a.Room] = class
	}
	if f.lastUse[array] == none {
		f.Room += a.Room
	}
	f.Ranges = flat.Append(f.Ranges, LiveRange{Array: array, SizeClass: class, Room: a.Room, LoadSeconds: a.LoadSeconds, StoreSeconds: a.StoreSeconds, Stays: a.Stays})
	return int32(len(f.Ranges) - 1)
}

// updateHome marks for a store the last write to an array, and to each that overlaps it.
func (f *rangeFinder) updateHome(array int32) {
	for _, list := range [3][]int32{{array}, f.Program.Wider.Row(array), f.unstored[array]} {
		for _, a := range list {
			if f.lastWrite[a] != none {
				f.Uses.Items[f.lastWrite[a]].Store = true
			}
		}
	}
	delete(f.unstored, array)
}
