package vmec

import (
	_ "embed"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/internal/align"
	"github.com/cuflume/cuflume/tiling"
)

//go:generate go run github.com/cuflume/cuflume/cmd/fatbin kernels/chain.cu

//go:embed kernels/chain.fatbin
var chainImage []byte

// deviceTile is what the fused kernels get for one tile. See kernels/chain.cu.
type deviceTile struct {
	Coefficients, Forces, Surfaces deviceSlab
	Planes, ForcePlanes            deviceSlab
	Figures, Profiles              deviceSlab
	Boundary                       cuda.Ptr
	Start, End                     int32
	FirstHalf, EndHalf             int32
	Sweep, _                       int32
}

// fuseStages makes op run the fused kernels.
func (mod *model) fuseStages(gpu *cuda.Device, op *tiling.Operation, ends chainEnds) error {
	module, err := gpu.Load(chainImage)
	if err != nil {
		return err
	}
	planeSize, forcePlaneSize, figureSize := mod.chainSizes()
	planes := addScratch[float64](op, "planes", planeSize)
	forcePlanes := addScratch[float64](op, "force planes", forcePlaneSize)
	figures := addScratch[float64](op, "figures", figureSize)
	profiles := addScratch[[2]float64](op, "profiles", 1)
	tables := mod.addTables(op)
	op.GPU = func(t *tiling.GPU) error {
		return mod.enqueueChain(t.Stream, module, tables(t), deviceTile{
			Coefficients: ends.coefficients.onGPU(t), Forces: ends.forces.onGPU(t), Surfaces: ends.surfaces.onGPU(t),
			Planes: planes.onGPU(t), ForcePlanes: forcePlanes.onGPU(t), Figures: figures.onGPU(t), Profiles: profiles.onGPU(t),
			Boundary: ends.boundary.onGPU(t).Data, Start: int32(t.Start), End: int32(t.End),
		})
	}
	return nil
}

// chainSizes returns the float64s that each surface takes in the slabs of a deviceTile.
func (g Grid) chainSizes() (planes, forcePlanes, figures int) {
	const constraintFields = 4
	c := g.coarse()
	finish := arcFields*g.moments() + constraintFields*(c.moments()+c.planes()+c.Points()) + c.Points()
	return max(arcFields*g.planes(), finish),
		arcFields * max(g.arcs()*g.planes(), g.moments()),
		g.NZeta * g.arcs() * arcFigures
}

// arcThreads returns the size of a block that takes one arc.
func (g Grid) arcThreads() int { return align.Up(align.Count(g.thetas(), g.arcs()), warpLanes) }

// perSurface returns the shape of a kernel with one block for each surface.
func perSurface(surfaces int) cuda.Shape {
	return cuda.Shape{Grid: cuda.Dim{X: surfaces}, Block: cuda.Dim{X: surfaceThreads}}
}

// sweepLength returns how many surfaces each block of a sweep should take, so
// that the device's slots are full in every wave of blocks, while few surfaces
// are computed twice.
func sweepLength(surfaces, arcs, slots int) int {
	cost := func(length int) int { return align.Count(arcs*align.Count(surfaces, length), slots) * (length + 2) }
	best := surfaces
	for runs := 2; runs <= min(surfaces, slots); runs++ {
		if length := align.Count(surfaces, runs); cost(length) < cost(best) {
			best = length
		}
	}
	return best
}

// enqueueChain enqueues the fused kernels for the surfaces from t.Start up to t.End.
func (mod *model) enqueueChain(s *cuda.Stream, module *cuda.Module, d deviceModel, t deviceTile) error {
	t.FirstHalf, t.EndHalf = max(t.Start-1, 0), min(t.End, d.NS-1)
	surfaces, halves := int(t.End-t.Start), int(t.EndHalf-t.FirstHalf)
	for _, step := range []struct {
		kernel   string
		surfaces int
		sweep    bool
		needed   bool
	}{
		{"GeometryPlanes", halves + 1, false, true},
		{"SweepFlux", halves, true, mod.needsAverages()},
		{"SolveProfiles", halves, false, mod.needsAverages()},
		{"SweepForces", surfaces, true, true},
		{"FinishForces", surfaces, false, true},
	} {
		if !step.needed {
			continue
		}
		kernel, err := module.Kernel(step.kernel)
		if err != nil {
			return err
		}
		shape := perSurface(step.surfaces)
		if step.sweep {
			slots, err := kernel.MaxBlocks(mod.arcThreads(), 0)
			if err != nil {
				return err
			}
			arcs := mod.NZeta * mod.arcs()
			length := sweepLength(step.surfaces, arcs, slots)
			t.Sweep = int32(length)
			shape = cuda.Shape{Grid: cuda.Dim{X: arcs, Y: align.Count(step.surfaces, length)}, Block: cuda.Dim{X: mod.arcThreads()}}
		}
		if err := s.Launch(kernel, shape, d, t); err != nil {
			return err
		}
	}
	return nil
}
