package dense

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/memmgr"
)

// call is one attempt at an operation on host matrices, with one tile edge.
type call[T Number] struct {
	ctx context.Context
	settings
	mem      *memmgr.Manager
	operands []Operand[T]
	report   *graphexec.Report // Of the last run.
	err      error             // Of the first wrap that failed.
}

// perform calls operation, which wraps its matrices and runs its tasks. If the edge is
// the default and a budget proves too small, it tries again with a smaller edge. A factor on
// disk among the matrices decides the edge.
func perform[T Number](ctx context.Context, dev *device.Device, s settings, w work, operation func(c *call[T]) error) (*call[T], error) {
	if dev == nil {
		return nil, missing("the device")
	}
	if !s.hasBudget {
		var err error
		if s.budget, err = graphexec.DefaultBudget(dev); err != nil {
			return nil, err
		}
	}
	asked := s.arithmetic
	if !s.hasEdge {
		s.edge, s.arithmetic = tiling[T](w, speedsOf(dev), s.budget, asked)
	} else if asked == Auto { // Integers need more memory, and the bits may not depend on the budget.
		s.arithmetic = Native
	}
	s.engine = slices.Concat([]graphexec.Option{graphexec.Budget(s.budget)}, s.engine)
	for edgeIsStored := false; ; {
		c := &call[T]{ctx: ctx, settings: s, mem: memmgr.New(dev)}
		err := operation(c)
		if closeErr := c.mem.Close(); err == nil {
			return c, closeErr
		}
		if stored, ok := errors.AsType[*edgeError](err); ok && !edgeIsStored {
			s.edge, s.hasEdge, edgeIsStored = stored.edge, true, true
			if asked == Auto { // Its choice was for another edge.
				s.arithmetic = Native
			}
			continue
		}
		// The model of the edge leaves out the host, and workspaces, which matter in a tiny budget.
		tooSmall := errors.As(err, new(*graphexec.BudgetError)) || errors.As(err, new(*graphexec.HostBudgetError))
		switch {
		case !tooSmall:
			return nil, err
		case asked == Auto && s.arithmetic == Integer:
			if s.arithmetic = Native; !s.hasEdge {
				s.edge, _ = tiling[T](w, speedsOf(dev), s.budget, Native)
			}
		case !s.hasEdge && s.edge > w.leastEdge():
			s.edge = w.halved(s.edge)
		default:
			return nil, err
		}
	}
}

// runOnce is perform for an operation whose only result is its report.
func runOnce[T Number](ctx context.Context, dev *device.Device, opts []Option, w work, operation func(c *call[T]) error) (*graphexec.Report, error) {
	s, err := settingsOf(opts)
	if err != nil {
		return nil, err
	}
	c, err := perform(ctx, dev, s, w, operation)
	if err != nil {
		return nil, err
	}
	return c.report, nil
}

// wrap returns v in square tiles. If that fails, so does the next run.
func (c *call[T]) wrap(name string, v View[T]) Operand[T] {
	o, err := v.inTiles(c.mem, name, c.edge, c.edge)
	c.operands, c.err = append(c.operands, o), cmp.Or(c.err, err)
	return o
}

// record appends to prog the tasks that operation records on the matrices wrapped so far.
func (c *call[T]) record(prog graphexec.Recorder, operation func(r *recorder[T]) error) error {
	if c.err != nil {
		return c.err
	}
	return record(prog, c.operands, func(r *recorder[T]) error {
		r.unchecked = c.unchecked
		r.use(c.arithmetic)
		return operation(r)
	})
}

// run runs those tasks.
func (c *call[T]) run(operation func(r *recorder[T]) error) (err error) {
	if c.err != nil {
		return c.err
	}
	prog := graphexec.NewProgram(c.mem)
	if err = c.record(prog, operation); err == nil {
		c.report, err = prog.Run(c.ctx, c.engine...)
	}
	return err
}

// inTiles wraps v's elements in tiles of height x width, as v sees them.
func (v View[T]) inTiles(mem *memmgr.Manager, name string, height, width int) (Operand[T], error) {
	if v.m.Has(block.Transposed) {
		o, err := v.T().inTiles(mem, name, width, height)
		return o.T(), err
	}
	shape := Shape{Rows: v.m.Rows, Cols: v.m.Cols, Edge: width, Height: height}
	switch {
	case shape.Rows != shape.Cols:
	case v.m.Has(block.NoLower):
		shape.Uplo = blas.Upper
	case v.m.Has(block.NoUpper):
		shape.Uplo = blas.Lower
	}
	var t *Tiled[T]
	var err error
	if v.disk != nil {
		t, err = v.disk.inTiles(mem, name, shape)
	} else {
		t, err = Wrap(mem, name, shape, v.m.Store.Data[v.m.Offset:], v.m.Stride)
	}
	o := t.Op().leading(v.Dims())
	o.v.Form = v.m.Form
	return o, err
}
