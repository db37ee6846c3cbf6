package graphexec

import (
	"math/rand/v2"
	"slices"

	"github.com/cuflume/cuflume/graphexec/plan"
	"github.com/cuflume/cuflume/internal/align"
	"github.com/cuflume/cuflume/internal/arrays"
)

// A lane is a queue of steps: a stream on a GPU, a goroutine on the CPU. The
// lanes that copy come first; then ordinary and urgent ones alternate.
const (
	loadLane = iota
	storeLane
	receiveLane
	sendLane
	copyLanes
)

func ordinaryLane(k int) int { return copyLanes + 2*k }

func urgentLane(k int) int { return copyLanes + 2*k + 1 }

func isUrgentLane(lane int) bool { return lane >= copyLanes && (lane-copyLanes)%2 == 1 }

// laneCount is the number of lanes that run tasks.
type laneCount struct{ ordinary, urgent int }

// step is a step of the plan, ready to issue.
type step struct {
	plan.Step
	position int // In the plan.
	lane     int
	// waits lists the steps on other lanes that must end first, and awaited says
	// whether this step is in such a list.
	waits   []int
	awaited bool

	// A copy moves one array between place and home. So do Receive and Send,
	// without the home.
	array int
	bytes int64
	place arrays.Place
	home  arrays.Home
	// spill is where a temporary's home starts in the memory for spills.
	spill int64

	call call // Of a run.
}

// schedule is a plan laid out on lanes.
type schedule struct {
	plan       *plan.Plan
	steps      []step
	lanes      []int // Those in use, ascending.
	spillBytes int64
	// loaded and stored are the bytes that one walk has issued.
	loaded, stored int64
}

func (j *job) newSchedule(p *plan.Plan, lanes laneCount) *schedule {
	s := &schedule{plan: p, steps: make([]step, len(p.Steps))}
	for i, planned := range p.Steps {
		s.steps[i] = step{Step: planned, position: i}
		if planned.Op != plan.Run {
			s.steps[i].array = planned.Places[0].Array
		} else if t := &j.tasks[planned.Task]; t.streams {
			s.steps[i].array = t.arrays[0]
		} else {
			continue
		}
		s.steps[i].bytes = j.layouts[s.steps[i].array].Bytes
	}
	var rng *rand.Rand
	if j.stress {
		rng = rand.New(rand.NewPCG(j.seed, 0))
		s.chainStreams(j)
		s.shuffle(rng)
	}
	s.laySpills(j)
	s.assignLanes(j, lanes, rng)
	s.findWaits()
	return s
}

// chainStreams makes each receive and send wait for the one before. Whoever is
// at their other ends may count on their being issued in that order.
func (s *schedule) chainStreams(j *job) {
	last := -1
	for i := range s.steps {
		if st := &s.steps[i]; st.Op == plan.Run && j.tasks[st.Task].streams {
			if last >= 0 {
				st.After = append(slices.Clip(st.After), last)
			}
			last = i
		}
	}
}

// shuffle lists the steps in a random order that the plan allows.
func (s *schedule) shuffle(rng *rand.Rand) {
	blockers, followers := make([]int, len(s.steps)), make([][]int, len(s.steps))
	var ready []int
	for i, st := range s.steps {
		if blockers[i] = len(st.After); blockers[i] == 0 {
			ready = append(ready, i)
		}
		for _, earlier := range st.After {
			followers[earlier] = append(followers[earlier], i)
		}
	}
	shuffled, moved := make([]step, 0, len(s.steps)), make([]int, len(s.steps))
	for len(ready) > 0 {
		k, last := rng.IntN(len(ready)), len(ready)-1
		i := ready[k]
		ready[k], ready = ready[last], ready[:last]
		st := s.steps[i]
		st.After = slices.Clone(st.After)
		for k, earlier := range st.After {
			st.After[k] = moved[earlier]
		}
		moved[i], shuffled = len(shuffled), append(shuffled, st)
		for _, later := range followers[i] {
			if blockers[later]--; blockers[later] == 0 {
				ready = append(ready, later)
			}
		}
	}
	s.steps = shuffled
}

// laySpills gives each stored value of a temporary a home, from its store to its
// last load. A home passes on to the next temporary of the same size.
func (s *schedule) laySpills(j *job) {
	spilled := func(st *step) bool { return st.Op != plan.Run && j.layouts[st.array].Home.Kind == arrays.NoHome }
	leaves, loadedLater := make([]bool, len(s.steps)), map[int]bool{}
	for i := len(s.steps) - 1; i >= 0; i-- {
		if st := &s.steps[i]; spilled(st) {
			leaves[i], loadedLater[st.array] = !loadedLater[st.array], st.Op == plan.Load
		}
	}
	offsets := map[int]int64{}
	vacated := map[int64][]int{} // By size, the steps that left a home for good.
	for i := range s.steps {
		st := &s.steps[i]
		if !spilled(st) {
			continue
		}
		if _, homed := offsets[st.array]; !homed {
			if free := vacated[st.bytes]; len(free) > 0 {
				offsets[st.array], vacated[st.bytes] = s.steps[free[0]].spill, free[1:]
				st.After = append(slices.Clip(st.After), free[0])
			} else {
				offsets[st.array] = s.spillBytes
				s.spillBytes += aligned(st.bytes)
			}
		}
		st.spill = offsets[st.array]
		if leaves[i] {
			vacated[st.bytes] = append(vacated[st.bytes], i)
			delete(offsets, st.array)
		}
	}
}

func aligned(bytes int64) int64 { return align.Up(bytes, plan.Alignment) }

// assignLanes puts each run behind a step that it must follow anyway, if that
// is the last of its lane, and otherwise on the lane that has rested longest.
func (s *schedule) assignLanes(j *job, lanes laneCount, rng *rand.Rand) {
	last := slices.Repeat([]int{-1}, urgentLane(lanes.ordinary+lanes.urgent))
	choose := func(st *step, lane func(int) int, count int) int {
		if j.tasks[st.Task].oneLane {
			return lane(0)
		}
		if rng != nil {
			return lane(rng.IntN(count))
		}
		rested, followed := lane(0), -1
		for k := range count {
			if last[lane(k)] < last[rested] {
				rested = lane(k)
			}
			if last[lane(k)] > followed && slices.Contains(st.After, last[lane(k)]) {
				followed = last[lane(k)]
			}
		}
		if followed >= 0 {
			return s.steps[followed].lane
		}
		return rested
	}
	for i := range s.steps {
		switch st := &s.steps[i]; {
		case st.Op == plan.Load:
			st.lane = loadLane
		case st.Op == plan.Store:
			st.lane = storeLane
		case j.tasks[st.Task].source != nil:
			st.lane = receiveLane
		case j.tasks[st.Task].sink != nil:
			st.lane = sendLane
		case j.tasks[st.Task].Urgent && lanes.urgent > 0:
			st.lane = choose(st, urgentLane, lanes.urgent)
		default:
			st.lane = choose(st, ordinaryLane, lanes.ordinary)
		}
		last[s.steps[i].lane] = i
	}
	for lane, i := range last {
		if i >= 0 {
			s.lanes = append(s.lanes, lane)
		}
	}
}

// findWaits keeps of each step's After what the order of the lanes does not
// already give.
func (s *schedule) findWaits() {
	if len(s.steps) == 0 {
		return
	}
	// waited[a][b] is the number of steps, from the first, within which lane a
	// need not wait for lane b again.
	waited := make([][]int, slices.Max(s.lanes)+1)
	for _, lane := range s.lanes {
		waited[lane] = make([]int, len(waited))
	}
	var after []int
	for i := range s.steps {
		st := &s.steps[i]
		after = append(after[:0], st.After...)
		slices.Sort(after)
		for _, earlier := range slices.Backward(after) {
			if other := s.steps[earlier].lane; other != st.lane && earlier >= waited[st.lane][other] {
				waited[st.lane][other] = earlier + 1
				st.waits = append(st.waits, earlier)
				s.steps[earlier].awaited = true
			}
		}
	}
}

// place resolves every step's addresses.
func (s *schedule) place(j *job, arena arrays.Place, spills []byte) {
	for i := range s.steps {
		st := &s.steps[i]
		if st.Op != plan.Run {
			st.place, st.home = arena.Part(st.Places[0].Offset, st.bytes), j.layouts[st.array].Home
			if st.home.Kind == arrays.NoHome {
				st.home = arrays.HostHome(arrays.LibraryHome, spills[st.spill:][:st.bytes])
			}
			continue
		}
		t := &j.tasks[st.Task]
		st.call = call{j, t, make([]arrays.Place, len(t.arrays))}
		for k, array := range t.arrays {
			st.call.places[k] = j.layouts[array].Place
		}
		for _, p := range st.Places {
			k, _ := slices.BinarySearch(t.arrays, p.Array)
			st.call.places[k] = arena.Part(p.Offset, j.layouts[p.Array].Bytes)
		}
		if t.streams {
			st.place = st.call.at(st.array)
		}
	}
}

// overwritten calls f with the place of each array that the run st writes
// without reading.
func (st *step) overwritten(f func(place arrays.Place, bytes int64) error) error {
	j := st.call.job
	described := &j.workload.Tasks[st.Task]
	for _, array := range described.Writes {
		_, read := slices.BinarySearch(described.Reads, array)
		if bytes := j.layouts[array].Bytes; bytes > 0 && !read {
			if err := f(st.call.at(array), bytes); err != nil {
				return err
			}
		}
	}
	return nil
}
