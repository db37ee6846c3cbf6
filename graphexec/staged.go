package graphexec

import (
	"runtime"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/graphexec/plan"
	"github.com/cuflume/cuflume/internal/arrays"
	"github.com/cuflume/cuflume/internal/crew"
	"github.com/cuflume/cuflume/internal/staging"
)

// One lane stages through at most ringBytes of pinned memory, in at most
// ringPieces at a time.
const (
	ringBytes  = 128 << 20
	ringPieces = 256
)

// stagedLanes carries the copies of one walk whose host side is not pinned.
// Such a copy may block on its ring, so its lane gets a goroutine of its own, a
// feeder, and the walker blocks only when it needs that copy's event.
type stagedLanes struct {
	transfers map[int]*staging.Transfer // By step.
	pipes     map[int]*staging.Pipe     // By lane.
	feeders   map[int]chan<- func() error
	enqueued  []crew.Latch // By step; nil where the walker enqueues.
}

// stage lays out the staged copies of s on the rig's rings, for one walk: pins
// come and go between walks, and a pipe's latches close only once.
func (x *executable) stage(s *schedule) (stagedLanes, error) {
	l := stagedLanes{transfers: map[int]*staging.Transfer{}, pipes: map[int]*staging.Pipe{}}
	unpinned := x.unpinnedHomes()
	byLane := map[int][]*staging.Transfer{}
	lastStore := map[int]*staging.Transfer{} // By array.
	for i := range s.steps {
		st := &s.steps[i]
		var move func(piece []byte, offset int64) error
		switch {
		case st.lane == receiveLane || st.lane == sendLane:
			move = func(piece []byte, _ int64) error { return st.call.task.stream(piece) }
		case st.Op != plan.Run && unpinned[st.array]:
			move = st.moveHome
		default:
			continue
		}
		t := &staging.Transfer{Device: st.place.Ptr, Bytes: st.bytes, Move: move}
		if st.Op != plan.Run {
			// A staged store's event comes before its bytes reach the home.
			for _, array := range append([]int{st.array}, x.workload.Arrays[st.array].Overlaps...) {
				if store := lastStore[array]; store != nil {
					t.After = append(t.After, store)
				}
			}
		}
		if st.Op == plan.Store {
			lastStore[st.array] = t
		}
		l.transfers[i], byLane[st.lane] = t, append(byLane[st.lane], t)
	}
	gpu := x.dev.CUDA()
	for id, transfers := range byLane {
		lane := x.rig.lanes[id]
		ring, err := lane.ring.get(gpu, staging.RingBytes(transfers, ringBytes))
		if err != nil {
			return l, err
		}
		events, err := lane.pieces.get(min(ringPieces, len(transfers)+len(ring)/staging.PieceBytes), gpu.NewEvent)
		if err != nil {
			return l, err
		}
		l.pipes[id] = staging.NewPipe(id == loadLane || id == receiveLane, lane.stream, ring, events, transfers)
	}
	if len(l.pipes) > 0 {
		l.enqueued = make([]crew.Latch, len(s.steps))
	}
	return l, nil
}

// unpinnedHomes says which arrays must be staged. Staged and direct copies are
// not ordered on the host, so arrays that overlap all go the same way.
func (j *job) unpinnedHomes() []bool {
	unpinned := make([]bool, len(j.layouts))
	overlapping := false
	for i, l := range j.layouts {
		unpinned[i] = l.Home.Kind == arrays.UserHome && l.Bytes > 0 && !cuda.Pinned(l.Home.Host)
		overlapping = overlapping || unpinned[i] && len(j.workload.Arrays[i].Overlaps) > 0
	}
	for i, l := range j.layouts {
		unpinned[i] = unpinned[i] || overlapping && l.Home.Host != nil && len(j.workload.Arrays[i].Overlaps) > 0
	}
	return unpinned
}

// moveHome copies between a piece of the ring and the home of the copy st.
func (st *step) moveHome(piece []byte, offset int64) error {
	if st.Op == plan.Load {
		st.home.Pair(piece, offset, staging.Copy)
	} else {
		st.home.Pair(piece, offset, func(packed, home []byte) { staging.Copy(home, packed) })
	}
	return nil
}

func (l *stagedLanes) start(c *crew.Crew) {
	l.feeders = map[int]chan<- func() error{}
	for lane, pipe := range l.pipes {
		threads := 1 // A reader or a writer takes its calls in order.
		if lane == loadLane || lane == storeLane {
			threads = min(max(runtime.GOMAXPROCS(0)*3/4, 1), 16)
		}
		pipe.Start(c, threads)
		l.feeders[lane] = c.Serve(min(len(l.enqueued), maxWindow))
	}
}

// awaitEnqueued blocks until the end of step i, which was issued, is recorded.
func (l *stagedLanes) awaitEnqueued(c *crew.Crew, i int) error {
	if l.enqueued == nil || l.enqueued[i] == nil {
		return nil
	}
	return c.Wait(l.enqueued[i])
}
