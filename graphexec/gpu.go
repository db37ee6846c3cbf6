package graphexec

import (
	"context"
	"errors"
	"fmt"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/graphexec/plan"
	"github.com/cuflume/cuflume/internal/arrays"
	"github.com/cuflume/cuflume/internal/crew"
)

// gpuLanes executes a schedule on streams, or records it while they capture.
type gpuLanes struct {
	x         *executable
	schedule  *schedule
	capturing bool
	crew      *crew.Crew
	// ends[i%len(ends)] marks the end of step i. An event comes round again only
	// after every step that could wait for it has ended.
	ends []*cuda.Event
	// starts[i] marks the start of step i in a timed walk.
	starts []*cuda.Event
	staged stagedLanes
}

// newGPULanes uses own for the events that the rig does not keep.
func newGPULanes(ctx context.Context, x *executable, s *schedule, capturing bool, own *eventPool) (g *gpuLanes, err error) {
	g = &gpuLanes{x: x, schedule: s, capturing: capturing}
	gpu, n := x.dev.CUDA(), len(s.steps)
	switch {
	case capturing:
		g.ends, err = own.get(n, gpu.NewEvent)
	case x.timed:
		if g.ends, err = own.get(2*n, gpu.NewTimingEvent); err == nil {
			g.starts, g.ends = g.ends[:n], g.ends[n:]
		}
	default:
		g.ends, err = x.rig.events.get(min(n, 2*maxWindow), gpu.NewEvent)
	}
	if err == nil && !capturing {
		g.staged, err = x.stage(s)
	}
	if err != nil {
		return nil, err
	}
	g.crew = crew.New(ctx)
	g.staged.start(g.crew)
	return g, nil
}

func (g *gpuLanes) end(i int) *cuda.Event { return g.ends[i%len(g.ends)] }

func (g *gpuLanes) issue(i int, waits []int) error {
	if feeder := g.staged.feeders[g.schedule.steps[i].lane]; feeder != nil {
		enqueued := make(crew.Latch)
		g.staged.enqueued[i] = enqueued
		feeder <- func() error {
			err := g.enqueue(i, waits)
			if err == nil {
				close(enqueued)
			}
			return err
		}
		return nil
	}
	return g.enqueue(i, waits)
}

func (g *gpuLanes) enqueue(i int, waits []int) error {
	st := &g.schedule.steps[i]
	lane := g.x.rig.lanes[st.lane]
	s := lane.stream
	for _, earlier := range waits {
		if err := g.staged.awaitEnqueued(g.crew, earlier); err != nil {
			return err
		}
		if err := s.Wait(g.end(earlier)); err != nil {
			return err
		}
	}
	if g.starts != nil {
		if err := s.Record(g.starts[i]); err != nil {
			return err
		}
	}
	var err error
	switch transfer := g.staged.transfers[i]; {
	case transfer != nil:
		err = g.staged.pipes[st.lane].Enqueue(g.crew, transfer)
	case st.Op == plan.Load:
		err = st.home.Load(s, st.place.Ptr)
	case st.Op == plan.Store:
		err = st.home.Store(s, st.place.Ptr)
	default:
		err = st.call.task.fail(g.callTask(st, lane))
	}
	if err != nil || g.capturing && !st.awaited {
		return err
	}
	return g.blame(st, s.Record(g.end(i)))
}

func (g *gpuLanes) callTask(st *step, lane *gpuLane) error {
	s, task := lane.stream, st.call.task
	if g.x.stress {
		if err := st.overwritten(func(p arrays.Place, bytes int64) error { return s.Fill(p.Ptr, poison, bytes) }); err != nil {
			return err
		}
	}
	t := &GPU{ID: task.id, Stream: s, call: st.call, lane: lane}
	if task.Status != nil {
		t.status = g.x.statusPtr(task)
	}
	run := func() error {
		for _, need := range task.Needs {
			e := lane.equipment[need.key()]
			if err := need.bind(e.object, s, e.workspace); err != nil {
				return err
			}
		}
		return task.GPU(t)
	}
	if !g.capturing {
		return guarded(run)
	}
	before, err := s.Tail()
	if err != nil {
		return err
	}
	if err := guarded(run); err != nil {
		return err
	}
	after, err := s.Tail()
	if err == nil && after == before {
		return invalid("its GPU function put no work on t.Stream, so the graph would leave it out")
	}
	return err
}

func (g *gpuLanes) await(i int) error {
	st := &g.schedule.steps[i]
	if err := g.staged.awaitEnqueued(g.crew, i); err != nil {
		return err
	}
	if err := g.end(i).Sync(); err != nil {
		return g.blame(st, err)
	}
	if transfer := g.staged.transfers[i]; transfer != nil {
		return transfer.Wait(g.crew)
	}
	if st.Op == plan.Run {
		return g.x.statusOf(st.call.task)
	}
	return nil
}

// blame names the step behind a driver error, which is certain only when steps
// run one at a time.
func (g *gpuLanes) blame(st *step, err error) error {
	switch {
	case err == nil:
		return nil
	case g.x.debug && st.Op == plan.Run:
		return st.call.task.fail(err)
	case !g.x.debug && errors.Is(err, cuda.ErrDeviceLost):
		return fmt.Errorf("%w (the option graphexec.Debug finds the task at fault)", err)
	}
	return err
}

func (g *gpuLanes) finish() error {
	g.crew.Stop()
	if g.capturing {
		return nil
	}
	return g.x.rig.drain(g.schedule.lanes...)
}

// drain waits for the given lanes.
func (r *rig) drain(lanes ...int) (err error) {
	for _, id := range lanes {
		// Work must not outlive the run because one wait failed: try once more.
		if failure := r.lanes[id].stream.Sync(); failure != nil {
			err, r.broken = failure, true
			_ = r.lanes[id].stream.Sync()
		}
	}
	return err
}

func (g *gpuLanes) spans() ([]plan.Span, error) {
	spans := make([]plan.Span, len(g.starts))
	for i := range spans {
		start, startErr := g.starts[i].Since(g.starts[0])
		length, lengthErr := g.ends[i].Since(g.starts[i])
		if err := errors.Join(startErr, lengthErr); err != nil {
			return nil, err
		}
		spans[i] = plan.Span{Start: start.Seconds(), End: (start + length).Seconds()}
	}
	return spans, nil
}
