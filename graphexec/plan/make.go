package plan

import (
	"context"
	"fmt"
)

// Options direct [Make] and [MakeLoop].
type Options struct {
	// Budget is the most bytes that the arena may take.
	Budget int64
	// Order, if not nil, is the order in which to run the tasks, in place of the best
	// that the planner finds. It must list each task once and respect their
	// dependencies and stages. The Order of a plan for the same tasks does.
	Order []int
	// Thorough is for a plan that will be saved or run many times. It lets the planner
	// spend a second on a workload that ends well above its floor, and up to about twenty
	// if that is by over 14%, even if one run of the plan could not gain as much.
	// [MakeLoop] may do so for each of five bodies.
	Thorough bool
}

// BudgetError reports a budget that cannot hold the arrays of some task.
type BudgetError struct {
	Budget, Minimum int64
}

func (e *BudgetError) Error() string {
	return fmt.Sprintf("a budget of %d bytes is below the minimum of %d bytes, which the largest task needs; raise the budget or use smaller tiles", e.Budget, e.Minimum)
}

// Make plans a workload. Any budget from [Workload.MinimumBytes] up yields a plan;
// a smaller one yields a [*BudgetError]. The plan depends only on the workload's
// structure, sizes and costs and on the options: not on names, the machine or GOMAXPROCS.
func Make(ctx context.Context, w *Workload, o Options) (*Plan, error) {
	if err := admit(w, o); err != nil {
		return nil, err
	}
	return planValid(ctx, w, o)
}

func admit(w *Workload, o Options) error {
	if err := w.Validate(); err != nil {
		return err
	}
	if minimum := w.MinimumBytes(); o.Budget < minimum {
		return &BudgetError{Budget: o.Budget, Minimum: minimum}
	}
	return nil
}

func planValid(ctx context.Context, w *Workload, o Options) (*Plan, error) {
	g := newGraph(w)
	var order []int32
	if o.Order != nil {
		var err error
		if order, err = g.legalOrder(o.Order); err != nil {
			return nil, err
		}
	}
	return newSearcher(g, o.Budget, order).search(ctx, o.Thorough)
}

func (g *graph) legalOrder(order []int) ([]int32, error) {
	w := g.w
	if len(order) != g.tasks() {
		return nil, fmt.Errorf("the order lists %d tasks, but the workload has %d", len(order), g.tasks())
	}
	legal, done := make([]int32, len(order)), make([]bool, len(order))
	for i, t := range order {
		switch {
		case t < 0 || t >= g.tasks():
			return nil, fmt.Errorf("the order lists task %d, which does not exist", t)
		case done[t]:
			return nil, fmt.Errorf("the order lists %s twice", w.describeTask(t))
		case i > 0 && w.Tasks[t].Stage < w.Tasks[order[i-1]].Stage:
			return nil, fmt.Errorf("the order puts %s before %s, which is in an earlier stage", w.describeTask(order[i-1]), w.describeTask(t))
		}
		for _, pred := range g.preds.row(int32(t)) {
			if !done[pred] {
				return nil, fmt.Errorf("the order puts %s before %s, on which it depends", w.describeTask(t), w.describeTask(int(pred)))
			}
		}
		legal[i], done[t] = int32(t), true
	}
	return legal, nil
}
