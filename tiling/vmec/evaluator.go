package vmec

import (
	"context"

	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/tiling"
)

// Evaluator runs the whole chain from coefficients to forces, again and again.
// Only those two cross the link to the device. Evaluations must not overlap.
type Evaluator struct {
	runner      *tiling.Runner
	forces      []Mode
	surfaces    []Surface
	lambdaScale float64
}

// Result is one evaluation. Its slices are the evaluator's, and the next
// evaluation overwrites them.
type Result struct {
	Summary

	// Forces has the force on each of the Coefficients. It is zero for R and Z
	// on the boundary, and on the axis for λ and for m > 0.
	Forces   []Mode
	Surfaces []Surface
	Report   *tiling.Report
}

// FullIota returns the rotational transform on the full grid (iotaf): the mean
// of the neighbouring half surfaces, extrapolated at either end.
func (r *Result) FullIota() []float64 {
	half, last := r.Surfaces, len(r.Surfaces)-1
	full := make([]float64, last+1)
	for j := 1; j < last; j++ {
		full[j] = (half[j-1].Iota + half[j].Iota) / 2
	}
	full[0] = 1.5*half[0].Iota - 0.5*half[1].Iota
	full[last] = 1.5*half[last-1].Iota - 0.5*half[last-2].Iota
	return full
}

// NewEvaluator prepares to evaluate e on dev. It keeps e.Coefficients, whose
// elements the caller may change between evaluations, and copies the rest of e.
func NewEvaluator(ctx context.Context, dev *device.Device, e *Equilibrium, c tiling.Config) (*Evaluator, error) {
	ev, op, err := prepare(dev, e)
	if err != nil {
		return nil, err
	}
	if ev.runner, err = tiling.NewRunner(ctx, dev, op, c); err != nil {
		return nil, err
	}
	return ev, nil
}

// Footprint returns the memory that an [Evaluator] of e needs on dev.
func Footprint(dev *device.Device, e *Equilibrium) (tiling.Footprint, error) {
	_, op, err := prepare(dev, e)
	if err != nil {
		return tiling.Footprint{}, err
	}
	return op.Footprint()
}

// Evaluate finds the forces for the present coefficients. A bad Jacobian is not
// an error, since a solver recovers from it: check the result's BadJacobian.
func (ev *Evaluator) Evaluate(ctx context.Context) (*Result, error) {
	report, err := ev.runner.Run(ctx)
	if err != nil {
		return nil, err
	}
	return &Result{summarize(ev.surfaces, ev.lambdaScale), ev.forces, ev.surfaces, report}, nil
}

// Close frees the evaluator's device memory. Results stay valid. It is idempotent.
func (ev *Evaluator) Close() error { return ev.runner.Close() }

// prepare returns an evaluator without its runner, and the operation to run.
func prepare(dev *device.Device, e *Equilibrium) (*Evaluator, *tiling.Operation, error) {
	if dev == nil {
		return nil, nil, missing("the device")
	}
	mod, err := newModel(e)
	if err != nil {
		return nil, nil, err
	}
	ev := &Evaluator{forces: make([]Mode, len(e.Coefficients)), surfaces: make([]Surface, mod.NS), lambdaScale: mod.lambdaScale}
	op := &tiling.Operation{Name: "vmec forces", Surfaces: mod.NS, Halo: tiling.Halo{Before: 1, After: 1}}
	op.Flops = 1e4 * float64(mod.Points()+mod.coarse().Points()) // as measured against a matrix product
	ends := chainEnds{
		coefficients: addLayer(op, tiling.Input("Coefficients", e.Coefficients), mod.Modes(), true),
		boundary:     addLayer(op, tiling.Shared("boundary", e.Coefficients[mod.ModeIndex(mod.NS-1, 0, 0):]), mod.Modes(), false),
		forces:       addLayer(op, tiling.Output("Forces", ev.forces), mod.Modes(), false),
		surfaces:     addLayer(op, tiling.Output("Surfaces", ev.surfaces), 1, false),
	}
	if gpu := dev.CUDA(); gpu != nil {
		return ev, op, mod.fuseStages(gpu, op, ends)
	}
	mod.chainStages(op, ends)
	return ev, op, nil
}

// chainEnds are the arrays of the chain that cross the link.
type chainEnds struct {
	coefficients, boundary, forces layer[Mode]
	surfaces                       layer[Surface]
}
