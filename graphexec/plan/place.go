package plan

import (
	"cmp"
	"slices"
)

// policy holds the choices that the placer leaves open.
type policy struct {
	// slack is the part of the budget that is kept clear of arrays waiting for a later
	// use. It is what lets loads start early and stores end late.
	slack int64
	// guard is a number of slots. An array that is used again within so many is never given up for the sake of slack.
	guard int32
	// recycle, if positive, lets a task's fresh outputs take over a place that was last
	// used at least this many runs ago, which leaves the longest idle places to loads.
	recycle int32
	// notice, if positive, sets a large input's place aside this many times the length of its load before its use.
	notice int32
}

// layout is what the placer decides for a schedule.
type layout struct {
	stays  []stay  // in order of their runs
	spills []int32 // slots whose written value is stored only to make room
}

// stay puts a life in the arena from a slot until its next stay. If the slot reads, that takes a load.
type stay struct {
	slot   int32
	offset int64
	// It cannot begin before the run at this position and the store of this slot have ended. Either may be none.
	afterRun, afterStore int32
}

// store is the copy home of the value that a slot wrote.
type store struct {
	slot int32
	end  float64
}

// tenant is the state of one life while the placer walks a schedule.
type tenant struct {
	block    int32   // held or cooling, or none
	next     int32   // the slot of its next use
	unsaved  int32   // the slot that wrote a value which is needed but not at home, or none
	written  float64 // when that was written
	reserved bool    // its block has been set aside, and nothing is in it yet
}

// placer walks a schedule once and decides what is in the arena, and where. It
// gives up the arrays whose next use is furthest, and reuses the bytes that have
// been idle longest. It can be used again, and keeps its memory.
type placer struct {
	g      *graph
	budget int64
	arena  arena

	s *schedule
	policy
	layout
	position  int32
	tenants   []tenant  // by life
	waiting   bitset    // the next slots of the held lives that the current task does not use
	heldRoom  int64     // of all held blocks
	cooling   heap      // blocks by idle time; an entry is void if its block has changed since
	recent    [][]int32 // by size, blocks whose lives have ended, the latest last
	lastStore []store   // by cell
	missing   []int32   // the slots of the current task that need a place
	bookings  []booking // those still to come
	cursor    int32     // the block at which the next search for a window starts

	// When everything fits, each array keeps one block for all its lives, so that
	// fragmentation cannot force anything out.
	fits      bool
	ownBlock  []int32 // by array
	livesLeft []int32 // by array

	// When each queue is next free. Spills are decided late but listed right after
	// the run that wrote them, so they are timed apart from other stores.
	loadClock, runClock, storeClock, spillClock float64
}

func newPlacer(g *graph, budget int64) *placer {
	return &placer{
		g: g, budget: budget, fits: g.room <= budget,
		tenants: make([]tenant, len(g.lives)), waiting: newBitset(len(g.uses.items)),
		recent: make([][]int32, g.sizes), lastStore: make([]store, g.cellCount),
	}
}

func (p *placer) reset(s *schedule, choices policy) {
	p.s, p.policy = s, choices
	p.layout = layout{stays: p.stays[:0], spills: p.spills[:0]}
	p.arena.reset(p.budget)
	p.cooling, p.heldRoom, p.cursor = p.cooling[:0], 0, 0
	p.loadClock, p.runClock, p.storeClock, p.spillClock = 0, 0, 0, 0
	for cell := range p.lastStore {
		p.lastStore[cell] = store{slot: none}
	}
	for l := range p.tenants {
		p.tenants[l] = tenant{block: none, unsaved: none}
	}
	for size := range p.recent {
		p.recent[size] = p.recent[size][:0]
	}
	if p.fits {
		p.slack = 0
		p.ownBlock, p.livesLeft = filled[int32](len(p.g.w.Arrays), none), make([]int32, len(p.g.w.Arrays))
		for l := range p.g.lives {
			p.livesLeft[p.g.lives[l].array]++
		}
	}
}

// place returns a layout that is valid until the next call.
func (p *placer) place(s *schedule, choices policy) layout {
	p.reset(s, choices)
	p.book()
	var work float64
	for position, task := range s.order {
		p.position = int32(position)
		first, end := s.slots.starts[position], s.slots.starts[position+1]
		if room := p.claim(first, end); len(p.missing) > 0 || p.heldRoom > p.budget-p.slack {
			for !p.fits && p.heldRoom+room > p.budget-p.slack {
				furthest := p.waiting.max()
				if furthest == none || furthest-end < p.guard && p.heldRoom+room <= p.budget {
					break
				}
				p.evict(s.slots.items[furthest].life)
			}
			if !p.allocateMissing() {
				p.repack(first, end)
			}
			p.admitMissing()
		}
		work += p.g.seconds[task]
		p.reserve(end, work)
		p.runClock += p.g.seconds[task]
		p.finish(first, end)
	}
	return p.layout
}

// claim protects the current task's arrays that are in the arena, lists the others
// as missing, and returns the room that they need.
func (p *placer) claim(first, end int32) (room int64) {
	p.missing = p.missing[:0]
	for i := first; i < end; i++ {
		l := p.s.slots.items[i].life
		t := &p.tenants[l]
		t.next = i
		if t.block == none || t.reserved {
			p.missing, t.reserved = append(p.missing, i), false
		}
		if t.block == none {
			room += p.g.lives[l].room
		} else if b := &p.arena.blocks[t.block]; b.state == cooling {
			b.state = held
			p.heldRoom += b.room
		} else {
			p.waiting.remove(i)
		}
	}
	return room
}

func (p *placer) lifeAt(slot int32) *life { return &p.g.lives[p.s.slots.items[slot].life] }

// allocateMissing fails if the task's own arrays leave no gap large enough.
func (p *placer) allocateMissing() bool {
	if len(p.missing) > 1 {
		// The largest are the hardest to fit. Among equals, loads get the longest idle places.
		slices.SortFunc(p.missing, func(i, j int32) int {
			if c := cmp.Compare(p.lifeAt(j).room, p.lifeAt(i).room); c != 0 {
				return c
			}
			return cmp.Compare(j, i)
		})
	}
	for _, i := range p.missing {
		if p.tenants[p.s.slots.items[i].life].block != none {
			continue // It was reserved.
		}
		b := p.allocate(p.lifeAt(i), p.s.slots.items[i].reads)
		if b == none {
			return false
		}
		p.hold(b, p.s.slots.items[i].life)
	}
	return true
}

func (p *placer) hold(b, life int32) {
	p.arena.blocks[b].state, p.arena.blocks[b].life = held, life
	p.tenants[life].block = b
	p.heldRoom += p.arena.blocks[b].room
}

// repack is the last resort, which always works: it sends all the task's arrays
// home and brings them back side by side.
func (p *placer) repack(first, end int32) {
	p.missing = p.missing[:0]
	var room int64
	for i := first; i < end; i++ {
		l := p.s.slots.items[i].life
		if b := p.tenants[l].block; b != none {
			p.evict(l)
			p.reclaim(b)
		}
		p.missing = append(p.missing, i)
		room += p.g.lives[l].room
	}
	rest := p.arena.take(p.clearWindow(room), room, false)
	for _, i := range p.missing {
		b := rest
		if room := p.lifeAt(i).room; room < p.arena.blocks[b].room {
			rest = p.arena.split(b, room)
		}
		p.hold(b, p.s.slots.items[i].life)
	}
}

// admitMissing records the new stays and times their loads, which go in the order
// in which their places become idle.
func (p *placer) admitMissing() {
	blockAt := func(slot int32) *block { return &p.arena.blocks[p.tenants[p.s.slots.items[slot].life].block] }
	if len(p.missing) > 1 {
		slices.SortStableFunc(p.missing, func(i, j int32) int { return cmp.Compare(blockAt(i).idle, blockAt(j).idle) })
	}
	for _, i := range p.missing {
		b := blockAt(i)
		ready, afterStore := b.idle, b.lastStore
		if l := p.lifeAt(i); p.s.slots.items[i].reads {
			for _, cell := range p.g.cells.row(l.array) {
				ready, afterStore = max(ready, p.lastStore[cell].end), max(afterStore, p.lastStore[cell].slot)
			}
			ready = max(ready, p.loadClock) + l.loadSeconds
			p.loadClock = ready
		}
		p.stays = append(p.stays, stay{slot: i, offset: b.offset, afterRun: b.lastRun, afterStore: afterStore})
		p.runClock = max(p.runClock, ready)
	}
}

// finish accounts for the run that has just ended.
func (p *placer) finish(first, end int32) {
	for i := first; i < end; i++ {
		s := &p.s.slots.items[i]
		t := &p.tenants[s.life]
		b := &p.arena.blocks[t.block]
		if s.writes {
			p.runClock = max(p.runClock, b.idle) // An update waits for the store of the value before.
			t.unsaved, t.written = i, p.runClock
		}
		if b.lastRun = p.position; p.runClock > b.idle {
			b.idle = p.runClock
		}
		if s.deliver {
			p.storeClock = max(p.storeClock, p.runClock) + p.g.lives[s.life].storeSeconds
			p.saved(s.life, p.storeClock)
		}
		if t.next = s.next; s.next != none {
			p.waiting.add(s.next)
		} else {
			p.retire(s.life)
		}
	}
}

// saved notes a store of a life that ends at the given time.
func (p *placer) saved(life int32, at float64) {
	t := &p.tenants[life]
	b := &p.arena.blocks[t.block]
	b.idle, b.lastStore = max(b.idle, at), t.unsaved
	for _, cell := range p.g.cells.row(p.g.lives[life].array) {
		p.lastStore[cell] = store{slot: t.unsaved, end: at}
	}
	t.unsaved = none
}

// retire gives up the block of a life that has ended.
func (p *placer) retire(life int32) {
	l, b := &p.g.lives[life], p.tenants[life].block
	p.arena.blocks[b].life, p.tenants[life].block = none, none
	if p.fits {
		if p.livesLeft[l.array]--; p.livesLeft[l.array] > 0 {
			p.ownBlock[l.array] = b
			p.heldRoom -= l.room
			return
		}
	}
	p.cool(b)
	if p.recycle > 0 {
		p.recent[l.size] = append(p.recent[l.size], b)
	}
}

// evict gives up the block of a life that will be used again. If that comes before
// the block is reclaimed, nothing is copied.
func (p *placer) evict(life int32) {
	t := &p.tenants[life]
	p.waiting.remove(t.next)
	p.cool(t.block)
}

func (p *placer) cool(b int32) {
	block := &p.arena.blocks[b]
	block.state = cooling
	p.heldRoom -= block.room
	p.cooling.push(p.reusable(block), b)
}

// reusable estimates when a block could be overwritten, after a spill if it needs one.
func (p *placer) reusable(b *block) float64 {
	if b.life != none && p.tenants[b.life].unsaved != none {
		return max(b.idle, p.tenants[b.life].written+p.g.lives[b.life].storeSeconds)
	}
	return b.idle
}

// reclaim turns a cooling block into a hole, spilling what it holds if need be, and returns that hole.
func (p *placer) reclaim(b int32) int32 {
	if block := &p.arena.blocks[b]; block.life != none {
		t := &p.tenants[block.life]
		if t.unsaved != none {
			p.spills = append(p.spills, t.unsaved)
			p.spillClock = max(p.spillClock, t.written) + p.g.lives[block.life].storeSeconds
			p.saved(block.life, p.spillClock)
		}
		t.block = none
	}
	return p.arena.free(b)
}
