package bench

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/graphexec/plan"
)

// integerCases ask for integer products, whatever dense.Auto would choose.
var integerCases = []Case{
	integerProductCase[float64]("product-integer", 32768, 15, 0.75),
	integerProductCase[complex128]("product-complex-integer", 16384, 30, 0.65),
	luProblem[float64](49152).inIntegers().asCase("lu-integer", "LU of float64 with integer products, n = 49152", 0.80),
	choleskyCase("cholesky-50-integer", "integer products, a Tiled matrix in 50%", 0.72,
		func(c *choleskyBench) (Result, error) { return c.tiled(50, denseRuns, dense.Integer) }),
}

func (p problem[T]) inIntegers() problem[T] {
	p.asked = dense.Integer
	return p
}

func integerProductCase[T wide](name string, n int, percent int64, limit float64) Case {
	about := fmt.Sprintf("%T with integer products, n = %d, pinned, in %d%% of the three matrices, beside cuBLAS", T(0), n, percent)
	return Case{Name: name, About: about, NeedsGPU: true, Run: func(ctx context.Context, s *Session) ([]Result, error) {
		return withProduct(ctx, s.Device, n, func(p *productBench[T]) ([]Result, error) {
			var report *graphexec.Report
			u, err := medianUsages(ctx, denseRuns, p.timeBLAS, p.ours(percent, dense.Integer, &report))
			if err != nil {
				return nil, err
			}
			r := p.result(u, report, limit)
			return []Result{r}, r.explain(func(a dense.Arithmetic, opts ...graphexec.Option) (usage, *graphexec.Report, error) {
				u, err := p.ours(percent, a, &report, opts...)()
				return u, report, err
			})
		})
	}}
}

// explain adds to the figures of a case that ran in integers those of two more runs: a timed one, and a native one.
func (r Result) explain(run func(dense.Arithmetic, ...graphexec.Option) (usage, *graphexec.Report, error)) error {
	_, timed, err := run(dense.Integer, graphexec.Timed())
	if err != nil {
		return err
	}
	maps.Copy(r.Figures, timedFigures(timed))
	native, _, err := run(dense.Native)
	r.Figures["native_seconds"], r.Figures["native_joules"] = native.seconds, native.joules
	return err
}

// timedFigures says where the time of a run went, beside what its plan assumed.
func timedFigures(r *graphexec.Report) map[string]float64 {
	figures := map[string]float64{
		"timed_setup_seconds":             r.Setup.Seconds(),
		"timed_execution_seconds":         r.Execution.Seconds(),
		"timed_execution_assumed_seconds": r.Predicted.Seconds(),
		"timed_idle_seconds":              r.Execution.Seconds(),
		"timed_load_gb_per_second":        r.Profile.LoadBytesPerSecond / 1e9,
		"timed_spill_bytes":               float64(r.SpillBytes),
	}
	prefix := func(task string) string { return "task_" + strings.ReplaceAll(task, " ", "_") }
	for name, totals := range r.Profile.Tasks {
		figures[prefix(name)+"_runs"], figures[prefix(name)+"_seconds"] = float64(totals.Count), totals.Seconds
		figures["timed_idle_seconds"] -= totals.Seconds
	}
	for _, step := range r.Plan.Steps {
		if step.Op == plan.Run {
			task := r.Workload.Tasks[step.Task]
			figures[prefix(task.Name)+"_assumed_seconds"] += task.Seconds
		}
	}
	return figures
}
