package tiling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/memmgr"
)

// Report describes a finished run.
type Report struct {
	Budget Budget
	Engine *graphexec.Report // the time taken and the bytes moved

	// Fallbacks names each way in which the run fell short of its configuration.
	Fallbacks []string
}

// Runner runs one operation many times. It keeps its plan, its device memory
// and its constants from run to run, and reads and writes the arrays' slices
// in place. During a run, and so in the operation's functions, Run and Close do
// nothing and return [graphexec.ErrBusy].
type Runner struct {
	budget    Budget
	schedule  Schedule
	fallbacks []string
	mem       *memmgr.Manager
	graph     *graphexec.Graph

	running sync.Mutex
	ctx     context.Context // of the run in progress
}

// Run runs an operation once.
func Run(ctx context.Context, dev *device.Device, op *Operation, c Config) (*Report, error) {
	if c.Transfer == Automatic {
		c.Transfer = Staged
	}
	r, err := NewRunner(ctx, dev, op, c)
	if err != nil {
		return nil, err
	}
	report, err := r.Run(ctx)
	return report, errors.Join(err, r.Close())
}

// NewRunner chooses tiles for the operation and plans them. Its errors include
// those of [Footprint.Budget], [ErrPin] and [ErrStream].
func NewRunner(ctx context.Context, dev *device.Device, op *Operation, c Config) (*Runner, error) {
	if dev == nil || op == nil {
		return nil, invalid("it needs a device from device.Open, and an operation")
	}
	c, err := c.resolve()
	if err != nil {
		return nil, err
	}
	if dev.CUDA() != nil && op.GPU == nil || dev.CUDA() == nil && op.CPU == nil {
		return nil, invalid("%q has no function for the device %s", op.Name, dev)
	}
	footprint, err := op.Footprint()
	if err != nil {
		return nil, err
	}
	free, total, err := dev.Memory()
	if err != nil {
		return nil, err
	}
	r := &Runner{}
	if r.budget, err = footprint.Budget(free, total, c); err != nil {
		return nil, err
	}
	if r.schedule, err = NewSchedule(op.Surfaces, r.budget.TileSurfaces, op.Halo); err != nil {
		return nil, err
	}
	if c.BudgetBytes > free {
		r.fallbacks = append(r.fallbacks, fmt.Sprintf("the budget of %d bytes is more than is free, so it is cut to %d", c.BudgetBytes, r.budget.AvailableBytes))
	}
	if want := min(c.InFlight, r.budget.Tiles); r.budget.InFlight < want {
		r.fallbacks = append(r.fallbacks, fmt.Sprintf("only %d of %d tiles in flight fit, so copies overlap computation less", r.budget.InFlight, want))
	}
	r.mem = memmgr.New(dev)
	if err := r.compile(ctx, *op, c); err != nil {
		return nil, errors.Join(classify(err), r.mem.Close())
	}
	return r, nil
}

// compile describes each tile to the engine as one task.
func (r *Runner) compile(ctx context.Context, op Operation, c Config) (err error) {
	arenaBytes := r.budget.NeededBytes
	bindings := make([]binding, len(op.Arrays))
	for i, a := range op.Arrays {
		if bindings[i], err = a.bind(r, !c.ReloadConstants); err != nil {
			return err
		}
		if err := r.pin(bindings[i], a.describe().name, c.Transfer); err != nil {
			return err
		}
		arenaBytes -= bindings[i].residentBytes
	}

	tiles := slices.Collect(r.schedule.Tiles())
	if op.Inwards {
		slices.Reverse(tiles)
	}
	program := graphexec.NewProgram(r.mem)
	for _, tile := range tiles {
		task, parts := graphexec.Task{Name: op.Name, Flops: op.Flops * float64(tile.Len())}, parts{}
		for i, a := range op.Arrays {
			part, err := bindings[i].part(tile)
			if err != nil {
				return err
			}
			d := a.describe()
			parts[d.identity], task.Uses = part, append(task.Uses, d.role.use(part))
		}
		task.CPU = func(t *graphexec.CPU) error { return op.CPU(&CPU{tile, t, parts, r.ctx}) }
		task.GPU = func(t *graphexec.GPU) error { return op.GPU(&GPU{tile, t.Stream, t, parts}) }
		program.Add(task)
	}
	r.graph, err = program.Compile(ctx, graphexec.Budget(arenaBytes), graphexec.OnStreams())
	return err
}

func (r *Runner) pin(b binding, name string, how Transfer) error {
	if b.pin == nil || how == Staged {
		return nil
	}
	switch err := b.pin(); {
	case err != nil && how == Pinned:
		return fmt.Errorf("%w: %w", ErrPin, err)
	case err != nil:
		r.fallbacks = append(r.fallbacks, fmt.Sprintf("array %q is staged: %v", name, err))
	}
	return nil
}

// Budget returns how the operation was fitted into the device.
func (r *Runner) Budget() Budget { return r.budget }

// Schedule returns the tiles.
func (r *Runner) Schedule() Schedule { return r.schedule }

// Run runs every tile, and returns when all results are in the arrays' slices.
func (r *Runner) Run(ctx context.Context) (*Report, error) {
	if !r.running.TryLock() {
		return nil, graphexec.ErrBusy
	}
	defer r.running.Unlock()
	r.ctx = ctx
	engine, err := r.graph.Launch(ctx)
	if err != nil {
		return nil, classify(err)
	}
	return &Report{Budget: r.budget, Engine: engine, Fallbacks: slices.Clone(r.fallbacks)}, nil
}

// Close frees the device memory and unpins the slices. It is idempotent.
func (r *Runner) Close() error {
	err := r.graph.Close()
	if errors.Is(err, graphexec.ErrBusy) {
		return err
	}
	return errors.Join(err, r.mem.Close())
}
