package plan

import (
	"slices"
	"sync"
)

// A life is a stretch of an array's history during which one copy in the arena
// can serve every task. It begins with a load or with a task that overwrites the
// array, goes on through reads and updates, and ends before the array is next
// overwritten or an overlapping array is written. Lives are the same in every
// legal order of the tasks.
type life struct {
	array int32
	size  int32 // lives of equal room have equal size
	room  int64 // aligned bytes
	// The time of one copy.
	loadSeconds, storeSeconds float64
}

// use is one task's use of one life.
type use struct {
	life          int32
	reads, writes bool
	// deliver says that the value written must reach the home: it is the last of an
	// output, or it is seen through an overlapping array.
	deliver bool
}

// graph is the analysis of a workload that all candidate plans share.
type graph struct {
	w         *Workload
	cells     table[int32] // by array
	cellCount int
	seconds   []float64 // by task
	staged    bool      // there are several stages

	preds    table[int32] // by task, the earlier tasks that it conflicts with, rising
	depth    []int32      // by task, the length of the longest path to it
	maxDepth int32

	uses         table[use] // by task; arrays that do not move are left out
	updates      int        // the uses that both read and write
	lives        []life
	sizes        int   // the number of distinct sizes
	room         int64 // of all the arrays in use
	meanTaskRoom float64
}

func newGraph(w *Workload) *graph {
	g := &graph{w: w, seconds: make([]float64, len(w.Tasks))}
	g.cells, g.cellCount = w.homeCells()
	uses := 0
	for t := range w.Tasks {
		g.seconds[t] = w.Tasks[t].Seconds
		g.staged = g.staged || w.Tasks[t].Stage != w.Tasks[0].Stage
		uses += len(w.Tasks[t].Reads) + len(w.Tasks[t].Writes)
	}
	var wg sync.WaitGroup
	wg.Go(func() { g.findPreds(uses) })
	g.findLives(uses)
	wg.Wait()
	return g
}

func (g *graph) tasks() int { return len(g.seconds) }

// size measures the work of scoring one candidate.
func (g *graph) size() int { return g.tasks() + len(g.uses.items) }

// accumulates reports whether the program mostly updates its arrays in place.
func (g *graph) accumulates() bool { return g.updates > 2*len(g.lives) }

// meanUse returns the room and the seconds of a load of the mean use's array. There must be a use.
func (g *graph) meanUse() (room, loadSeconds float64) {
	for _, u := range g.uses.items {
		room += float64(g.lives[u.life].room)
		loadSeconds += g.lives[u.life].loadSeconds
	}
	uses := float64(len(g.uses.items))
	return room / uses, loadSeconds / uses
}

func (g *graph) findPreds(uses int) {
	g.preds, g.depth = newTable[int32](g.tasks(), uses), make([]int32, g.tasks())
	histories := filled(g.cellCount, untouched)
	log := make(readerLog, 0, uses)
	listedBy := filled[int32](g.tasks(), none)
	for t := range int32(g.tasks()) {
		listedBy[t] = t
		wait := func(pred int32) {
			if listedBy[pred] != t {
				listedBy[pred] = t
				g.preds.add(pred)
			}
		}
		for _, a := range g.w.Tasks[t].Reads {
			for _, cell := range g.cells.row(int32(a)) {
				log.read(&histories[cell], t, wait)
			}
		}
		for _, a := range g.w.Tasks[t].Writes {
			for _, cell := range g.cells.row(int32(a)) {
				log.write(&histories[cell], t, wait)
			}
		}
		g.preds.endRow()
		slices.Sort(g.preds.row(t))
		for _, pred := range g.preds.row(t) {
			g.depth[t] = max(g.depth[t], g.depth[pred]+1)
		}
		g.maxDepth = max(g.maxDepth, g.depth[t])
	}
}

func (g *graph) findLives(uses int) {
	w := g.w
	g.uses = newTable[use](g.tasks(), uses)
	current := filled[int32](len(w.Arrays), none)   // the life that a read would join
	lastUse := filled[int32](len(w.Arrays), none)   // index into g.uses.items
	lastWrite := filled[int32](len(w.Arrays), none) // likewise
	sizes := map[int64]int32{}
	begin := func(a int) {
		room := w.Arrays[a].room()
		if _, known := sizes[room]; !known {
			sizes[room] = int32(len(sizes))
		}
		if lastUse[a] == none {
			g.room += room
		}
		current[a] = int32(len(g.lives))
		g.lives = append(g.lives, life{
			array: int32(a), size: sizes[room], room: room,
			loadSeconds: w.Link.loadSeconds(w.Arrays[a].Bytes), storeSeconds: w.Link.storeSeconds(w.Arrays[a].Bytes),
		})
	}
	// deliver brings the home of an array up to date.
	deliver := func(a int) {
		if lastWrite[a] != none {
			g.uses.items[lastWrite[a]].deliver = true
		}
		for _, b := range w.Arrays[a].Overlaps {
			if lastWrite[b] != none {
				g.uses.items[lastWrite[b]].deliver = true
			}
		}
	}
	for t := range w.Tasks {
		first := int32(len(g.uses.items))
		for _, a := range w.Tasks[t].Reads {
			if !w.Arrays[a].moves() || lastUse[a] >= first {
				continue
			}
			if current[a] == none {
				deliver(a)
				begin(a)
			}
			lastUse[a] = int32(len(g.uses.items))
			g.uses.add(use{life: current[a], reads: true})
		}
		for _, a := range w.Tasks[t].Writes {
			if !w.Arrays[a].moves() {
				continue
			}
			if lastUse[a] < first {
				begin(a)
				lastUse[a] = int32(len(g.uses.items))
				g.uses.add(use{life: current[a]})
			}
			g.uses.items[lastUse[a]].writes = true
			lastWrite[a] = lastUse[a]
			for _, b := range w.Arrays[a].Overlaps {
				current[b] = none
			}
		}
		g.uses.endRow()
	}
	for a := range w.Arrays {
		if w.Arrays[a].Output {
			deliver(a)
		}
	}
	g.sizes = len(sizes)
	for _, u := range g.uses.items {
		if u.reads && u.writes {
			g.updates++
		}
		g.meanTaskRoom += float64(g.lives[u.life].room)
	}
	g.meanTaskRoom /= float64(max(1, g.tasks()))
}
