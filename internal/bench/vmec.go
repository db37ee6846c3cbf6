package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/tiling"
	"github.com/cuflume/cuflume/tiling/vmec"
)

var vmecCases = []Case{
	vmecInBudget(100, 128, 200e6, 1.05),
	vmecInBudget(200, 128, 200e6, 1.10),
	vmecInBudget(500, 256, 500e6, 1.10),
	{Name: "vmec-kernels", About: "VMEC forces on 500 x 256 x 256, against one pass over 49 arrays", NeedsGPU: true, Run: vmecKernels},
}

const vmecRuns = 101

// vmecPlasma returns a helical torus with a ripple in every coefficient. Its
// current is imposed, which takes one more pass than imposing ι.
func vmecPlasma(ns, angles int) (*vmec.Equilibrium, error) {
	torus := vmec.Torus{MajorRadius: 5.5, MinorRadius: 0.5, Helical: 0.15, Flux: 2, Iota: 0.9, Pressure: 5e4}
	e, err := torus.Equilibrium(vmec.Grid{NS: ns, MPol: 12, NTor: 15, NFP: 5, NTheta: angles, NZeta: angles})
	if err != nil {
		return nil, err
	}
	e.CurrentGiven = true
	for j := range e.NS {
		random := rand.New(rand.NewPCG(1, 1)) // The same ripple on each surface keeps them nested.
		for i := range e.Modes() {
			size := 1e-5 * math.Pow(float64(j)/float64(e.NS-1), float64(i/(e.NTor+1))/2)
			x := &e.Coefficients[j*e.Modes()+i]
			for _, amplitude := range []*float64{&x.Rcc, &x.Rss, &x.Zsc, &x.Zcs, &x.Lsc, &x.Lcs} {
				*amplitude += size * random.NormFloat64()
			}
		}
	}
	return e, nil
}

// A vmecTiming is a result, and the median time from host coefficients to host forces.
type vmecTiming struct {
	*vmec.Result
	seconds float64
}

// timeVMEC times each configuration. They take turns, so that a drift in the card's speed touches all alike.
func timeVMEC(ctx context.Context, dev *device.Device, e *vmec.Equilibrium, runs int, configs ...tiling.Config) (timings []vmecTiming, err error) {
	timings = make([]vmecTiming, len(configs))
	measures := make([]func() (float64, error), len(configs))
	for i, c := range configs {
		ev, openErr := vmec.NewEvaluator(ctx, dev, e, c)
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, ev.Close()) }()
		measures[i] = func() (float64, error) {
			return Time(func() (err error) {
				timings[i].Result, err = ev.Evaluate(ctx)
				return err
			})
		}
	}
	seconds, err := medians(ctx, runs, measures...)
	if err != nil {
		return nil, err
	}
	for i := range timings {
		if timings[i].seconds = seconds[i]; timings[i].BadJacobian {
			return nil, errors.New("the Jacobian is bad")
		}
	}
	return timings, nil
}

// vmecInBudget times a budget against no tiling. The fused kernels need so
// little that the budget may hold all surfaces, so a second result takes a
// quarter of what they need.
func vmecInBudget(ns, angles int, budget int64, limit float64) Case {
	name := fmt.Sprint("vmec-", ns)
	run := func(ctx context.Context, s *Session) ([]Result, error) {
		e, err := vmecPlasma(ns, angles)
		if err != nil {
			return nil, err
		}
		pair, err := timeVMEC(ctx, s.Device, e, vmecRuns, tiling.Config{TileSurfaces: ns}, tiling.Config{BudgetBytes: budget})
		if err != nil {
			return nil, err
		}
		untiled := pair[0]
		budgets := []int64{budget, untiled.Report.Budget.NeededBytes / 4}
		quarter, err := timeVMEC(ctx, s.Device, e, vmecRuns, tiling.Config{BudgetBytes: budgets[1]})
		if err != nil {
			return nil, err
		}
		results := []Result{{Limit: limit}, {Name: name + "-quarter"}}
		for i, tiled := range []vmecTiming{pair[1], quarter[0]} {
			if !slices.Equal(tiled.Forces, untiled.Forces) || tiled.Summary != untiled.Summary {
				return nil, errors.New("the tiled and the untiled forces differ")
			}
			r, fit := &results[i], tiled.Report.Budget
			r.Seconds, r.Peer, r.PeerSeconds = tiled.seconds, "untiled", untiled.seconds
			r.Figures = map[string]float64{"tiles": float64(fit.Tiles), "budget_bytes": float64(budgets[i]), "needed_bytes": float64(fit.NeededBytes)}
		}
		cpuSeconds, err := checkOnCPU(ctx, e, untiled.Result)
		results[0].Figures["cpu_seconds"], results[0].Figures["cpu_speedup"] = cpuSeconds, cpuSeconds/results[0].Seconds
		return results, err
	}
	about := fmt.Sprintf("VMEC forces on %d x %d x %d in %d MB, against no tiling", ns, angles, angles, budget/1e6)
	return Case{Name: name, About: about, NeedsGPU: true, Run: run}
}

// checkOnCPU compares a GPU's result with that of the CPU device, and returns the CPU's time.
func checkOnCPU(ctx context.Context, e *vmec.Equilibrium, got *vmec.Result) (float64, error) {
	cpu, err := device.Open("cpu")
	if err != nil {
		return 0, err
	}
	defer cpu.Close()
	timings, err := timeVMEC(ctx, cpu, e, 3, tiling.Config{})
	if err != nil {
		return 0, err
	}
	want := timings[0]
	for _, ratio := range []float64{got.FsqR / want.FsqR, got.FsqZ / want.FsqZ, got.FsqL / want.FsqL, got.WB / want.WB} {
		if !(math.Abs(ratio-1) < 1e-8) {
			return 0, fmt.Errorf("the GPU gives %+v, but the CPU %+v", got.Summary, want.Summary)
		}
	}
	return want.seconds, nil
}

func vmecKernels(ctx context.Context, s *Session) ([]Result, error) {
	const arrays = 49 // what an unfused code keeps in real space
	e, err := vmecPlasma(500, 256)
	if err != nil {
		return nil, err
	}
	untiled := tiling.Config{TileSurfaces: e.NS}
	currentGiven, err := timeVMEC(ctx, s.Device, e, vmecRuns, untiled)
	if err != nil {
		return nil, err
	}
	e.CurrentGiven = false
	iotaGiven, err := timeVMEC(ctx, s.Device, e, vmecRuns, untiled)
	if err != nil {
		return nil, err
	}
	rate, err := deviceCopyRate(ctx, s.Device.CUDA())
	if err != nil {
		return nil, err
	}
	return []Result{{
		Seconds: currentGiven[0].seconds, Peer: "49 arrays written and read", PeerSeconds: 2 * arrays * 8 * float64(e.NS*e.Points()) / rate, Limit: 2,
		Figures: map[string]float64{"copy_bytes_per_second": rate, "iota_given_seconds": iotaGiven[0].seconds},
	}}, nil
}

// deviceCopyRate returns the bytes read plus the bytes written in a second of copying within the GPU.
func deviceCopyRate(ctx context.Context, gpu *cuda.Device) (float64, error) {
	const bytes, copies = 1 << 30, 8
	buffer, err := gpu.Alloc(2 * bytes)
	if err != nil {
		return 0, err
	}
	defer buffer.Close()
	stream, err := gpu.NewStream()
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	if err := errors.Join(stream.Fill(buffer.Ptr(), 0x5a, bytes), stream.Sync()); err != nil {
		return 0, err
	}
	seconds, err := Median(ctx, 5, func() (float64, error) {
		return Time(func() (err error) {
			for range copies {
				err = errors.Join(err, stream.Copy(buffer.Ptr().Add(bytes), buffer.Ptr(), bytes))
			}
			return errors.Join(err, stream.Sync())
		})
	})
	return 2 * bytes * copies / seconds, err
}
