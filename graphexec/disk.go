package graphexec

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cuflume/cuflume/graphexec/plan"
	"github.com/cuflume/cuflume/internal/concurrent/crew"
	"github.com/cuflume/cuflume/internal/memory/arrays"
	"github.com/cuflume/cuflume/internal/memory/disk"
	"github.com/cuflume/cuflume/internal/memory/hostcache"
)

// diskWorkers is the number of arrays that are read, and that are written, at a time.
// With several, the disk stays busy while some are checksummed or wait for the device.
const diskWorkers = 4

// diskSchedule is the plan of a schedule's host cache. Its loads read files and its stores write
// them. Its spills are in the scratch file, and its runs stand for copies of the device's schedule.
type diskSchedule struct {
	schedule
	cache *hostcache.Plan
	// gates lists, for each step of the device's schedule, the reads and writes that it waits for.
	gates [][]int
	// ended says which steps the last walk completed.
	ended []bool
}

// useCache makes the copies of s's temporaries and of its arrays in files go by way of a cache.
func (s *schedule) useCache(j *job, cache *hostcache.Plan) {
	d := &diskSchedule{cache: cache, gates: make([][]int, len(s.steps))}
	d.steps = make([]step, len(cache.Steps))
	for i, planned := range cache.Steps {
		array := planned.Places[0].Array
		d.steps[i] = step{Step: planned, array: array, bytes: j.layouts[array].Bytes}
		if planned.Op != plan.Run {
			for _, earlier := range planned.After {
				if copied, ok := d.copyOf(earlier); ok {
					s.steps[copied].awaited = true
				}
			}
			continue
		}
		copied := cache.Copies[planned.Task]
		st := &s.steps[copied]
		st.spill = planned.Places[0].Offset
		for _, earlier := range planned.After {
			if before, ok := d.copyOf(earlier); ok {
				st.After = append(slices.Clip(st.After), before)
			} else {
				d.gates[copied] = append(d.gates[copied], earlier)
			}
		}
	}
	d.laySpills(j, disk.BlockBytes)
	s.disk, s.spillBytes = d, cache.ArenaBytes
}

// copyOf returns the step of the device's schedule that step i stands for, if it is a run.
func (d *diskSchedule) copyOf(i int) (int, bool) {
	if st := &d.steps[i]; st.Op == plan.Run {
		return d.cache.Copies[st.Task], true
	}
	return 0, false
}

// transfers returns the steps of one kind in the order of their queue: each alone, or with those that are read with it.
func (d *diskSchedule) transfers(op plan.Op) (queue [][]int) {
	groupOf := map[int][]int{}
	for _, group := range d.cache.Together {
		for _, i := range group {
			groupOf[i] = group
		}
	}
	for i := range d.steps {
		switch group := groupOf[i]; {
		case d.steps[i].Op != op:
		case group == nil:
			queue = append(queue, []int{i})
		case i == slices.Max(group):
			queue = append(queue, group)
		}
	}
	return queue
}

// place resolves each step's part of the cache and of its file.
func (d *diskSchedule) place(j *job, cache []byte, scratch *disk.File) {
	for i := range d.steps {
		st := &d.steps[i]
		st.place, st.home = arrays.Place{Data: cache}.Part(st.Places[0].Offset, st.bytes), j.layouts[st.array].Home
		if st.Op != plan.Run && st.home.Kind == arrays.NoHome {
			st.home = arrays.InFile(scratch, true, disk.Rows{Offset: st.spill, Bytes: st.bytes, Count: 1, Pitch: st.bytes})
		}
	}
}

// diskLanes adds the disk to the lanes of a device. Its goroutines do not follow the walker, whose
// window is far shorter than a good read-ahead: each step starts as soon as its plan allows.
type diskLanes struct {
	lanes
	x        *executable
	schedule *diskSchedule
	crew     *crew.Crew
	issued   []crew.Latch // By step of the device's schedule; nil unless it is awaited.
	ended    []crew.Latch // By step of the disk's.
	final    map[int]int  // The last write of each array.
	start    time.Time
	times    []plan.Span
}

func (x *executable) addDisk(ctx context.Context, s *schedule, to lanes) *diskLanes {
	steps := s.disk.steps
	d := &diskLanes{
		lanes: to, x: x, schedule: s.disk, issued: make([]crew.Latch, len(s.steps)), ended: make([]crew.Latch, len(steps)),
		final: map[int]int{}, start: time.Now(), times: make([]plan.Span, len(steps)),
	}
	s.disk.ended = make([]bool, len(steps))
	for i := range s.steps {
		if s.steps[i].awaited {
			d.issued[i] = make(crew.Latch)
		}
	}
	for i := range steps {
		if d.ended[i] = make(crew.Latch); steps[i].Op == plan.Store {
			d.final[steps[i].array] = i
		}
	}
	d.crew = to.gateWith(func(i int) error { return d.awaitAll(d.schedule.gates[i]) })
	for _, queue := range [][][]int{s.disk.transfers(plan.Load), s.disk.transfers(plan.Store)} {
		d.crew.Each(diskWorkers, len(queue), func(worker, k int) error {
			if err := d.execute(ctx, queue[k], worker); err != nil {
				return cmp.Or(ctx.Err(), err)
			}
			return nil
		})
	}
	return d
}

func (d *diskLanes) issue(i int, waits []int, slack int) error {
	err := d.lanes.issue(i, waits, slack)
	if err == nil && d.issued[i] != nil {
		close(d.issued[i])
	}
	return err
}

// awaitAll blocks until the given steps of the disk's schedule have ended.
func (d *diskLanes) awaitAll(steps []int) (err error) {
	for _, i := range steps {
		if copied, ok := d.schedule.copyOf(i); !ok {
			err = d.crew.Wait(d.ended[i])
		} else if err = d.crew.Wait(d.issued[copied]); err == nil {
			err = d.watch(copied)
		}
		if err != nil {
			return err
		}
	}
	return d.crew.Err()
}

// errReported stops the disk. The run then returns what the task's status word says.
var errReported = errors.New("a task has reported a failure")

// execute does the steps of one transfer.
func (d *diskLanes) execute(ctx context.Context, steps []int, worker int) error {
	for _, i := range steps {
		if err := d.awaitAll(d.schedule.steps[i].After); err != nil {
			return err
		}
	}
	start := time.Since(d.start).Seconds()
	if err := d.move(ctx, steps); err != nil {
		return err
	}
	share := (time.Since(d.start).Seconds() - start) / float64(len(steps))
	for k, i := range steps {
		d.times[i], d.schedule.ended[i] = plan.Span{Start: start + float64(k)*share, End: start + float64(k+1)*share, Lane: worker}, true
		close(d.ended[i])
	}
	return nil
}

func (d *diskLanes) move(ctx context.Context, steps []int) error {
	st := &d.schedule.steps[steps[0]]
	switch inScratch := !d.x.lasts(st.array); {
	case st.Op == plan.Load && inScratch:
		return st.home.Read(ctx, st.place.Data)
	case st.Op == plan.Load:
		records, places := make([]*arrays.Record, len(steps)), make([][]byte, len(steps))
		for k, i := range steps {
			records[k], places[k] = d.x.records[d.schedule.steps[i].array], d.schedule.steps[i].place.Data
		}
		return arrays.ReadValues(ctx, records, places)
	case d.x.anyStatus(): // The GPU goes on after such a failure, but its results must not be kept.
		return errReported
	case inScratch:
		return st.home.Write(ctx, st.place.Data)
	}
	return d.x.records[st.array].WriteValue(ctx, st.place.Data, d.final[st.array] == steps[0])
}

// drain waits for the writes that follow the device's last step, and adds the disk's work to report.
func (d *diskLanes) drain(report *Report) (spans []plan.DiskSpan, err error) {
	for i := range d.schedule.steps {
		st := &d.schedule.steps[i]
		if st.Op == plan.Run {
			continue
		}
		if err := d.crew.Wait(d.ended[i]); err != nil {
			return nil, err
		}
		if spans = append(spans, plan.DiskSpan{Span: d.times[i], Op: st.Op, Array: st.array}); st.Op == plan.Load {
			report.ReadBytes += st.bytes
		} else {
			report.WrittenBytes += st.bytes
		}
	}
	return spans, nil
}
