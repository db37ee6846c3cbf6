// Package place decides, for one order of the tasks, what is in the arena and where.
//
// It is a register allocator whose registers are ranges of bytes and whose spills take time.
// One pass over the order applies two rules. When room runs short, the array whose next use is
// furthest becomes evictable (Belady's rule). And a load takes the bytes that have been idle
// longest, so that it can start early and overlap the runs before it.
//
// Belady's rule alone would fill the arena, and each load would wait for the run just before it.
// So the placer keeps some headroom. With room for three arrays, of which one is headroom:
//
//	run f(a), with b held     c loads into the headroom meanwhile
//	run f(c)                  a, whose next use is after b's, is now evictable
//	run f(d)                  d was loaded over a during f(c)
//
// An evictable array stays usable, and is not spilled, until its bytes are taken. If the free
// bytes are in pieces, the placer clears the neighbours that are cheapest to bring back. If a
// task's own arrays are in the way, it sends them home and loads them side by side, which always fits.
//
// A [Layout] is cheap to make and to time. [Build] turns the one that wins into steps.
package place

import (
	"cmp"
	"slices"

	"github.com/cuflume/cuflume/graphexec/plan/internal/flat"
	"github.com/cuflume/cuflume/graphexec/plan/internal/graph"
	"github.com/cuflume/cuflume/internal/concurrent/timing"
	"github.com/cuflume/cuflume/internal/heap"
)

const none = flat.None

// Policy holds the choices that the placer leaves open.
type Policy struct {
	// Headroom is the part of the budget that is kept clear of arrays waiting for a later
	// use. It is what lets loads start early and stores end late.
	Headroom int64
	// KeepWithin is a number of slots. An array that is used again within so many is never evicted for headroom.
	KeepWithin int32
	// ReuseAfter, if positive, lets a task's fresh outputs take over a place that was last
	// used at least this many runs ago, which leaves the longest idle places to loads.
	ReuseAfter int32
	// ReserveAhead, if positive, sets a large input's place aside this many times the length of its load before its use.
	ReserveAhead int32
}

// Layout is what the placer decides for a schedule.
type Layout struct {
	Placements []Placement // in order of their runs
	Spills     []int32     // the slots whose written value is stored only to make room
}

// Placement puts a range in the arena from a slot until its next placement. If the slot reads, that takes a load.
type Placement struct {
	Offset int64
	Slot   int32
	// It cannot begin before the run at position AfterRun and the store of slot AfterStore have ended. Either may be none.
	AfterRun, AfterStore int32
}

// rangeState is the state of one live range while the placer walks a schedule.
type rangeState struct {
	written  float64 // when unsaved was written
	block    int32   // held or evictable, or none
	next     int32   // the slot of its next use
	unsaved  int32   // the slot that wrote a value which is needed but not at home, or none
	reserved bool    // its block has been set aside, and nothing is in it yet
}

// Placer lays out the schedules of one graph in one budget, and keeps its memory between them.
type Placer struct {
	g      *graph.Graph
	budget int64
	arena  arena

	s *Schedule
	Policy
	Layout
	position     int32
	ranges       []rangeState
	waiting      bitset                   // the next slots of the held ranges that the current task does not use, unless all fit
	heldRoom     int64                    // of all held blocks
	evictable    heap.Min[float64, int32] // blocks by idle time; an entry is stale if its block has changed since
	recent       [][]int32                // by size class, blocks whose ranges have ended, the latest last
	missing      []int32                  // the slots of the current task that need a place
	reservations []reservation            // those still to come
	cursor       int32                    // the block at which the next search for a window starts

	// The slot and the end of the last store to each home.
	storeSlot graph.OverlapMax[int32]
	storeEnd  graph.OverlapMax[float64]

	// When everything fits, each array keeps one block for all its ranges, so that
	// fragmentation cannot force anything out.
	fits       bool
	ownBlock   []int32 // by array
	rangesLeft []int32 // by array

	// Spills are decided late but listed right after the run that wrote them, so they are timed apart from other stores.
	queues, spillQueues timing.Queues
}

// NewPlacer returns a placer for a budget that is aligned and holds the largest task.
func NewPlacer(g *graph.Graph, budget int64) *Placer {
	// Each range takes a placement, and in a good order few uses take another.
	placements := min(len(g.Ranges)+len(g.Uses.Items)/8, len(g.Uses.Items))
	return &Placer{
		g: g, budget: budget, fits: g.Room <= budget, Layout: Layout{Placements: make([]Placement, 0, placements)},
		waiting: newBitset(len(g.Uses.Items)), recent: make([][]int32, g.SizeClasses),
	}
}

func (p *Placer) reset(s *Schedule, policy Policy) {
	p.s, p.Policy = s, policy
	p.Layout = Layout{Placements: p.Placements[:0], Spills: p.Spills[:0]}
	p.arena.reset(p.budget)
	p.evictable, p.heldRoom, p.cursor = p.evictable[:0], 0, 0
	p.queues, p.spillQueues = timing.Queues{}, timing.Queues{}
	p.storeSlot.Reset(p.g.Program, none)
	p.storeEnd.Reset(p.g.Program, 0)
	p.ranges = flat.Refilled(p.ranges, len(p.g.Ranges), rangeState{block: none, unsaved: none})
	for class := range p.recent {
		p.recent[class] = p.recent[class][:0]
	}
	if arrays := len(p.g.Program.Arrays); p.fits {
		p.Headroom = 0
		p.ownBlock, p.rangesLeft = flat.Refilled(p.ownBlock, arrays, none), flat.Refilled(p.rangesLeft, arrays, 0)
		for r := range p.g.Ranges {
			p.rangesLeft[p.g.Ranges[r].Array]++
		}
	}
}

// Place returns a layout that is valid until the next call.
func (p *Placer) Place(s *Schedule, policy Policy) Layout {
	p.reset(s, policy)
	p.listReservations()
	var work float64
	for position, task := range s.Order {
		p.position = int32(position)
		first, end := s.Slots.Starts[position], s.Slots.Starts[position+1]
		if room := p.claim(first, end); len(p.missing) > 0 || p.heldRoom > p.budget-p.Headroom {
			for !p.fits && p.heldRoom+room > p.budget-p.Headroom {
				furthest := p.waiting.max()
				if furthest == none || furthest-end < p.KeepWithin && p.heldRoom+room <= p.budget {
					break
				}
				p.evict(s.Slots.Items[furthest].Range)
			}
			if !p.allocateMissing() {
				p.repack(first, end)
			}
			p.loadMissing()
		}
		if work += p.g.Seconds[task]; len(p.reservations) > 0 {
			p.reserve(end, work)
		}
		p.queues.Add(timing.Run, 0, p.g.Seconds[task])
		p.finish(first, end)
	}
	return p.Layout
}

// claim holds the current task's arrays that are in the arena, lists the others
// as missing, and returns the room that they need.
func (p *Placer) claim(first, end int32) (room int64) {
	p.missing = p.missing[:0]
	slots, ranges, blocks := p.s.Slots.Items[:end], p.ranges, p.arena.blocks
	for i := first; i < end; i++ {
		r := slots[i].Range
		state := &ranges[r]
		state.next = i
		if state.block == none || state.reserved {
			p.missing, state.reserved = append(p.missing, i), false
		}
		if state.block == none {
			room += p.g.Ranges[r].Room
		} else if b := &blocks[state.block]; b.state == evictable {
			b.state = held
			p.heldRoom += b.room
		} else if !p.fits {
			p.waiting.remove(i)
		}
	}
	return room
}

func (p *Placer) rangeAt(slot int32) *graph.LiveRange {
	return &p.g.Ranges[p.s.Slots.Items[slot].Range]
}

// allocateMissing fails if the task's own arrays leave no gap large enough.
func (p *Placer) allocateMissing() bool {
	if len(p.missing) > 1 {
		// The largest are the hardest to fit. Among equals, loads get the longest idle places.
		slices.SortFunc(p.missing, func(i, j int32) int {
			if c := cmp.Compare(p.rangeAt(j).Room, p.rangeAt(i).Room); c != 0 {
				return c
			}
			return cmp.Compare(j, i)
		})
	}
	for _, i := range p.missing {
		slot := &p.s.Slots.Items[i]
		if p.ranges[slot.Range].block != none {
			continue // It was reserved.
		}
		b := p.allocate(p.rangeAt(i), slot.Reads)
		if b == none {
			return false
		}
		p.hold(b, slot.Range)
	}
	return true
}

func (p *Placer) hold(b, r int32) {
	p.arena.blocks[b].state, p.arena.blocks[b].holds = held, r
	p.ranges[r].block = b
	p.heldRoom += p.arena.blocks[b].room
}

// repack is the last resort, which always works: it sends all the task's arrays
// home and brings them back side by side.
func (p *Placer) repack(first, end int32) {
	p.missing = p.missing[:0]
	var room int64
	for i := first; i < end; i++ {
		r := p.s.Slots.Items[i].Range
		if b := p.ranges[r].block; b != none {
			p.evict(r)
			p.reclaim(b)
		}
		p.missing = append(p.missing, i)
		room += p.g.Ranges[r].Room
	}
	rest := p.arena.take(p.clearWindow(room), room, false)
	for _, i := range p.missing {
		b := rest
		if room := p.rangeAt(i).Room; room < p.arena.blocks[b].room {
			rest = p.arena.split(b, room)
		}
		p.hold(b, p.s.Slots.Items[i].Range)
	}
}

// loadMissing records the new placements and times their loads, which go in the order
// in which their places become idle.
func (p *Placer) loadMissing() {
	blockAt := func(slot int32) *block { return &p.arena.blocks[p.ranges[p.s.Slots.Items[slot].Range].block] }
	if len(p.missing) > 1 {
		slices.SortStableFunc(p.missing, func(i, j int32) int { return cmp.Compare(blockAt(i).idle, blockAt(j).idle) })
	}
	for _, i := range p.missing {
		b := blockAt(i)
		ready, afterStore := b.idle, b.lastStore
		if l := p.rangeAt(i); p.s.Slots.Items[i].Reads {
			afterStore = max(afterStore, p.storeSlot.Get(l.Array))
			ready = p.queues.Add(timing.Load, timing.Later(ready, p.storeEnd.Get(l.Array)), l.LoadSeconds)
		}
		if len(p.Placements) == cap(p.Placements) { // There can be one for each slot at most.
			p.Placements = append(make([]Placement, 0, len(p.s.Slots.Items)), p.Placements...)
		}
		p.Placements = append(p.Placements, Placement{Slot: i, Offset: b.offset, AfterRun: b.lastRun, AfterStore: afterStore})
		p.queues.Wait(timing.Run, ready)
	}
}

// finish accounts for the run that has just ended.
func (p *Placer) finish(first, end int32) {
	slots, ranges, blocks := p.s.Slots.Items[:end], p.ranges, p.arena.blocks
	for i := first; i < end; i++ {
		slot := &slots[i]
		state := &ranges[slot.Range]
		b := &blocks[state.block]
		if slot.Writes { // An update waits for the store of the value before.
			state.unsaved, state.written = i, p.queues.Wait(timing.Run, b.idle)
		}
		now := p.queues[timing.Run]
		b.lastRun, b.idle = p.position, timing.Later(b.idle, now)
		if slot.Store {
			p.stored(slot.Range, p.queues.Add(timing.Store, now, p.g.Ranges[slot.Range].StoreSeconds))
		}
		if state.next = slot.next; slot.next == none {
			p.endRange(slot.Range)
		} else if !p.fits && !p.g.Ranges[slot.Range].Stays {
			p.waiting.add(slot.next)
		}
	}
}

// stored notes a store of a range that ends at the given time.
func (p *Placer) stored(r int32, end float64) {
	state := &p.ranges[r]
	b := &p.arena.blocks[state.block]
	b.idle, b.lastStore = timing.Later(b.idle, end), state.unsaved
	p.storeSlot.Raise(p.g.Ranges[r].Array, state.unsaved)
	p.storeEnd.Raise(p.g.Ranges[r].Array, end)
	state.unsaved = none
}

// endRange gives up the block of a range that has had its last use.
func (p *Placer) endRange(r int32) {
	l, b := &p.g.Ranges[r], p.ranges[r].block
	p.arena.blocks[b].holds, p.ranges[r].block = none, none
	if p.fits {
		if p.rangesLeft[l.Array]--; p.rangesLeft[l.Array] > 0 {
			p.ownBlock[l.Array] = b
			p.heldRoom -= l.Room
			return
		}
	}
	p.release(b)
	if p.ReuseAfter > 0 {
		p.recent[l.SizeClass] = flat.Append(p.recent[l.SizeClass], b)
	}
}

// evict gives up the block of a range that will be used again. If that comes before
// the block is reclaimed, nothing is copied.
func (p *Placer) evict(r int32) {
	p.waiting.remove(p.ranges[r].next)
	p.release(p.ranges[r].block)
}

// release makes a held block evictable.
func (p *Placer) release(b int32) {
	block := &p.arena.blocks[b]
	block.state = evictable
	p.heldRoom -= block.room
	p.evictable = flat.Grow(p.evictable)
	p.evictable.Push(p.reusable(block), b)
}

// reusable estimates when a block could be overwritten, after a spill if it needs one.
func (p *Placer) reusable(b *block) float64 {
	if b.holds != none && p.ranges[b.holds].unsaved != none {
		return timing.Later(b.idle, p.ranges[b.holds].written+p.g.Ranges[b.holds].StoreSeconds)
	}
	return b.idle
}

// reclaim turns an evictable block into a hole, spilling what it holds if need be, and returns that hole.
func (p *Placer) reclaim(b int32) int32 {
	if r := p.arena.blocks[b].holds; r != none {
		state := &p.ranges[r]
		if state.unsaved != none {
			p.Spills = flat.Append(p.Spills, state.unsaved)
			p.stored(r, p.spillQueues.Add(timing.Store, state.written, p.g.Ranges[r].StoreSeconds))
		}
		state.block = none
	}
	return p.arena.free(b)
}
