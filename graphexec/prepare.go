package graphexec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/graphexec/plan"
	"github.com/cuflume/cuflume/internal/arrays"
)

const (
	// A GPU gets this many ordinary lanes by default, and as many urgent ones.
	gpuLaneCount = 4
	maxLanes     = 1024
	// nodeBytes is the device memory that a node of a CUDA graph may take.
	nodeBytes = 4608
)

// form says how a job is planned.
type form uint8

const (
	once form = iota // As one plan.
	loop             // As a prologue, a body and an epilogue.
)

// executable is a job with its plans and all the memory that they need.
type executable struct {
	*job
	form   form
	phases []*phase     // One, or three for a loop.
	kept   []plan.Place // The arrays that a loop keeps in the arena.
	facts  Report       // What every run reports.

	arena  arrays.Place
	memory []io.Closer
	rig    *rig    // On a GPU.
	status []int32 // Mapped.
}

// phase is one plan, and its graph unless it runs on streams.
type phase struct {
	*schedule
	graph *cuda.Exec
}

// body returns the phase that runs the tasks.
func (x *executable) body() *phase { return x.phases[len(x.phases)/2] }

// prepare does all that can fail before the first copy.
func (j *job) prepare(ctx context.Context, f form) (*executable, error) {
	if err := j.checkFunctions(); err != nil {
		return nil, err
	}
	budget := j.budget
	var err error
	if !j.hasBudget {
		if budget, err = DefaultBudget(j.dev); err != nil {
			return nil, err
		}
	}
	x := &executable{job: j, form: f, facts: Report{BudgetBytes: budget, Workload: j.workload, Planning: j.binding}}
	if j.dev.CUDA() != nil {
		x.rig = takeRig(j.dev)
	}
	if x.rig == nil || j.onStreams {
		err = x.build(ctx, budget, 0)
	} else {
		err = x.buildGraphs(ctx, budget)
	}
	if err != nil {
		return nil, errors.Join(err, x.close())
	}
	return x, nil
}

// laneBytes returns the size of one lane's workspaces.
func (j *job) laneBytes() (bytes int64) {
	for _, need := range j.needs {
		bytes += aligned(need.traits().workspaceBytes)
	}
	return bytes
}

// leastBytes returns the least budget, apart from any graph.
func (x *executable) leastBytes() int64 {
	if x.given != nil && x.form == once {
		return x.given.ArenaBytes + x.laneBytes()
	}
	return x.workload.MinimumBytes() + x.laneBytes()
}

// tooSmall returns a BudgetError, with the name of the task whose arrays are largest.
func (j *job) tooSmall(budget, minimum int64) error {
	var largest *boundTask
	var most int64
	for i := range j.tasks {
		var bytes int64
		for _, array := range j.tasks[i].arrays {
			if l := &j.layouts[array]; !l.Resident {
				bytes += aligned(l.Bytes)
			}
		}
		if bytes > most {
			largest, most = &j.tasks[i], bytes
		}
	}
	err := &BudgetError{Budget: budget, Minimum: minimum}
	if largest == nil {
		return err
	}
	return fmt.Errorf("%w (the largest is task %d, %q, with %d bytes of arrays)", err, largest.id, largest.Name, most)
}

// chooseLanes gives the workspaces of all lanes but one at most an eighth of
// the spare bytes.
func (j *job) chooseLanes(spare int64) laneCount {
	lanes := laneCount{ordinary: runtime.GOMAXPROCS(0)}
	if j.dev.CUDA() != nil {
		lanes.ordinary = gpuLaneCount
		if slices.ContainsFunc(j.tasks, func(t boundTask) bool { return t.Urgent }) {
			lanes.urgent = gpuLaneCount
		}
	}
	if j.lanes > 0 {
		lanes.ordinary = min(j.lanes, maxLanes)
	}
	for int64(lanes.ordinary+lanes.urgent-1)*j.laneBytes() > spare/8 {
		if lanes.urgent >= lanes.ordinary {
			lanes.urgent--
		} else {
			lanes.ordinary--
		}
	}
	return lanes
}

// build plans within the budget less graphBytes, and allocates.
func (x *executable) build(ctx context.Context, budget, graphBytes int64) error {
	start := time.Now()
	least := x.leastBytes() + graphBytes
	if budget < least {
		return x.tooSmall(budget, least)
	}
	lanes := x.chooseLanes(budget - least)
	made, err := x.makePlans(ctx, budget-graphBytes-int64(lanes.ordinary+lanes.urgent)*x.laneBytes())
	if err != nil {
		return err
	}
	verdict := make(chan error, 1)
	go func() { verdict <- made.check() }()
	x.phases, x.kept = nil, made.kept
	for _, p := range made.phases {
		x.phases = append(x.phases, &phase{schedule: x.newSchedule(p, lanes)})
	}
	x.facts.Plan, x.facts.MinimumBytes, x.facts.ArenaBytes = x.body().plan, least, made.arenaBytes
	x.facts.Predicted = time.Duration(plan.Simulate(x.workload, x.facts.Plan).Seconds * float64(time.Second))
	if err := <-verdict; err != nil {
		return fmt.Errorf("graphexec: the planner has a bug; InOrder or another budget may avoid it: %w", err)
	}
	x.facts.Planning += time.Since(start)

	start = time.Now()
	defer func() { x.facts.Setup += time.Since(start) }()
	return x.allocate()
}

// plans is the plan of each phase, with the proof that is still due.
type plans struct {
	phases     []*plan.Plan
	kept       []plan.Place
	arenaBytes int64
	check      func() error
}

func (x *executable) makePlans(ctx context.Context, arenaBytes int64) (plans, error) {
	w, opts := x.workload, plan.Options{Budget: arenaBytes, Thorough: x.thorough}
	switch {
	case x.given != nil:
		if err := plan.Check(w, x.given); err != nil {
			return plans{}, fmt.Errorf("%w: the plan is not one for this program: %w", ErrInvalid, err)
		}
		if x.form == once {
			return plans{[]*plan.Plan{x.given}, nil, x.given.ArenaBytes, func() error { return nil }}, nil
		}
		opts.Order = x.given.Order()
	case x.orderOf != nil:
		opts.Order = x.orderOf.Order()
	case x.inOrder:
		for id := range x.tasks {
			opts.Order = append(opts.Order, id)
		}
	}
	refused := func(err error) (plans, error) {
		if x.orderOf != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w: the order is not one for this program: %w", ErrInvalid, err)
		}
		return plans{}, err
	}
	if x.form == loop {
		l, err := plan.MakeLoop(ctx, w, opts)
		if err != nil {
			return refused(err)
		}
		return plans{[]*plan.Plan{l.Prologue, l.Body, l.Epilogue}, l.Kept, l.ArenaBytes, func() error { return plan.CheckLoop(w, l) }}, nil
	}
	p, err := plan.Make(ctx, w, opts)
	if err != nil {
		return refused(err)
	}
	return plans{[]*plan.Plan{p}, nil, p.ArenaBytes, func() error { return plan.Check(w, p) }}, nil
}
