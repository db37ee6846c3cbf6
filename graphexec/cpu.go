package graphexec

import (
	"context"
	"io"
	"time"

	"github.com/cuflume/cuflume/graphexec/plan"
	"github.com/cuflume/cuflume/internal/arrays"
	"github.com/cuflume/cuflume/internal/crew"
)

// cpuLanes executes a schedule with a goroutine for each lane.
type cpuLanes struct {
	job    *job
	steps  []step
	crew   *crew.Crew
	queues map[int]chan<- func() error
	ended  []crew.Latch
	start  time.Time
	times  []plan.Span
}

func newCPULanes(ctx context.Context, j *job, s *schedule) *cpuLanes {
	c := &cpuLanes{
		job: j, steps: s.steps, crew: crew.New(ctx), queues: map[int]chan<- func() error{},
		ended: make([]crew.Latch, len(s.steps)), start: time.Now(), times: make([]plan.Span, len(s.steps)),
	}
	for _, lane := range s.lanes {
		c.queues[lane] = c.crew.Serve(min(len(s.steps), maxWindow))
	}
	return c
}

func (c *cpuLanes) issue(i int, waits []int) error {
	c.ended[i] = make(crew.Latch)
	c.queues[c.steps[i].lane] <- func() error {
		for _, earlier := range waits {
			if err := c.await(earlier); err != nil {
				return err
			}
		}
		c.times[i].Start = time.Since(c.start).Seconds()
		if err := c.execute(&c.steps[i]); err != nil {
			return err
		}
		c.times[i].End = time.Since(c.start).Seconds()
		close(c.ended[i])
		return nil
	}
	return nil
}

func (c *cpuLanes) execute(st *step) error {
	switch st.Op {
	case plan.Load:
		st.home.Pair(st.place.Data, 0, func(packed, home []byte) { copy(packed, home) })
		return nil
	case plan.Store:
		st.home.Pair(st.place.Data, 0, func(packed, home []byte) { copy(home, packed) })
		return nil
	}
	t := st.call.task
	if t.streams {
		return t.stream(st.place.Data)
	}
	if c.job.stress {
		_ = st.overwritten(func(place arrays.Place, _ int64) error {
			for i := range place.Data {
				place.Data[i] = poison
			}
			return nil
		})
	}
	return t.fail(guarded(func() error { return t.CPU(&CPU{t.id, st.call}) }))
}

// stream receives or sends the next bytes of the task's array.
func (t *boundTask) stream(data []byte) error {
	return t.fail(guarded(func() (err error) {
		switch {
		case len(data) == 0:
		case t.source != nil:
			_, err = io.ReadFull(t.source, data)
		default:
			_, err = t.sink.Write(data)
		}
		return err
	}))
}

func (c *cpuLanes) await(i int) error { return c.crew.Wait(c.ended[i]) }

func (c *cpuLanes) finish() error {
	c.crew.Stop()
	return nil
}

func (c *cpuLanes) spans() ([]plan.Span, error) { return c.times, nil }
