package dense

import (
	"context"
	"errors"
	"slices"

	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/arrays"
	"github.com/cuflume/cuflume/memmgr"
)

// Option adjusts one call on gonum matrices.
type Option func(*settings)

type settings struct {
	budget    int64
	hasBudget bool
	edge      int
	hasEdge   bool
	engine    []graphexec.Option
}

// Budget limits the device memory that the call adds, as [graphexec.Budget] does.
func Budget(bytes int64) Option {
	return func(s *settings) { s.budget, s.hasBudget = bytes, true }
}

// TileEdge sets the number of rows and columns of a tile, which is otherwise
// chosen from the budget.
func TileEdge(n int) Option { return func(s *settings) { s.edge, s.hasEdge = n, true } }

// With passes options, such as [graphexec.Progress], on to the run.
func With(opts ...graphexec.Option) Option {
	return func(s *settings) { s.engine = slices.Concat(s.engine, opts) }
}

// recording appends one operation to prog, in tiles of the given edge.
type recording func(mem *memmgr.Manager, prog *graphexec.Program, edge int) error

// run records an operation and runs it. It returns the tile edge that it used.
func run[T Float](ctx context.Context, dev *device.Device, w work, opts []Option, record recording) (*graphexec.Report, int, error) {
	if dev == nil {
		return nil, 0, missing("the device")
	}
	var s settings
	for _, apply := range opts {
		if apply == nil {
			return nil, 0, missing("an option")
		}
		apply(&s)
	}
	if !s.hasBudget {
		var err error
		if s.budget, err = graphexec.DefaultBudget(dev); err != nil {
			return nil, 0, err
		}
	}
	if !s.hasEdge {
		s.edge = w.edge(dev, arrays.SizeOf[T](), s.budget)
	}
	engine := slices.Concat([]graphexec.Option{graphexec.Budget(s.budget)}, s.engine)
	for {
		mem := memmgr.New(dev)
		prog := graphexec.NewProgram(mem)
		var report *graphexec.Report
		err := record(mem, prog, s.edge)
		if err == nil {
			report, err = prog.Run(ctx, engine...)
		}
		if closeErr := mem.Close(); err == nil {
			return report, s.edge, closeErr
		}
		// The model of the edge leaves out workspaces, which matter in a tiny budget.
		if _, tooSmall := errors.AsType[*graphexec.BudgetError](err); !tooSmall || s.hasEdge || s.edge <= w.leastEdge() {
			return nil, 0, err
		}
		s.edge = max(s.edge/2/leastEdge*leastEdge, w.leastEdge())
	}
}
