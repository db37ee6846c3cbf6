package vmec

import (
	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/internal/align"
)

// These mirror constants of the kernels.
const (
	warpLanes      = 32
	surfaceThreads = 512
	maxArcPoints   = 160
	arcFields      = 8
	arcFigures     = 10
	allFields      = 10
)

// deviceAngles is a grid on a surface with the harmonics at its angles. The
// order of the terms is given in kernels/transform.cuh.
type deviceAngles struct {
	Zeta          cuda.Ptr // [k][zeta term]
	Theta         cuda.Ptr // [theta term][l]
	WeightedTheta cuda.Ptr // the same, times the weight of l in an average
	Zetas, Thetas int32
}

// deviceModel is a model as every kernel gets it.
type deviceModel struct {
	Angles, Coarse               deviceAngles
	TiledTheta                   cuda.Ptr // see Arc::harmonic
	Radial                       cuda.Ptr
	LambdaScale, Gamma, Strength float64
	NS, MPol, NTor, NFP          int32
	ParityTerms, Arcs            int32
	CurrentGiven, NeedsAverages  int32
}

// deviceSlab is a slab in device memory.
type deviceSlab struct {
	Data        cuda.Ptr
	First, Size int32
}

// parityTerms returns the number of theta terms of one parity, with padding.
func (g Grid) parityTerms() int { return align.Up(align.Up(g.MPol, 2), 4) }

func (g Grid) thetaTerms() int { return 2 * g.parityTerms() }

// moments and planes return the sizes of one field in those forms.
func (g Grid) moments() int { return g.thetaTerms() * 2 * (g.NTor + 1) }
func (g Grid) planes() int  { return g.thetaTerms() * g.NZeta }

// arcs returns the number of arcs that a plane is cut into.
func (g Grid) arcs() int { return align.Count(g.thetas(), maxArcPoints) }

// coarse returns the fewest angles that average a product of three series
// exactly, or g's own if they are fewer.
func (g Grid) coarse() Grid {
	g.NTheta, g.NZeta = min(g.NTheta, align.Up(3*g.MPol-2, 2)), min(g.NZeta, 3*g.NTor+1)
	return g
}

// needsAverages reports whether χ′ or the pressure depends on the geometry.
func (mod *model) needsAverages() bool { return mod.currentGiven || mod.gamma != 0 }

// tables returns the constants that the kernels read, and a model whose
// pointers are offsets into them.
func (mod *model) tables() ([]float64, deviceModel) {
	var all []float64
	add := func(table []float64) cuda.Ptr {
		offset := len(all)
		all = append(all, table...)
		all = append(all, make([]float64, -len(all)&15)...) // Start each on a cache line.
		return cuda.Ptr(8 * offset)
	}
	angles := func(g Grid) deviceAngles {
		theta := g.thetaTable()
		a := deviceAngles{Zeta: add(g.zetaTable()), Theta: add(theta), Zetas: int32(g.NZeta), Thetas: int32(g.thetas())}
		for i := range theta {
			theta[i] *= g.weight(i)
		}
		a.WeightedTheta = add(theta)
		return a
	}
	var radial []float64
	for _, r := range mod.radial {
		radial = append(radial, r.s, r.rho, r.phiFull, r.sigma, 1/r.sigma, r.phiHalf, r.mass, r.given)
	}
	d := deviceModel{
		Angles: angles(mod.Grid), Coarse: angles(mod.coarse()), TiledTheta: add(mod.tiledThetaTable()), Radial: add(radial),
		LambdaScale: mod.lambdaScale, Gamma: mod.gamma, Strength: mod.strength,
		NS: int32(mod.NS), MPol: int32(mod.MPol), NTor: int32(mod.NTor), NFP: int32(mod.NFP),
		ParityTerms: int32(mod.parityTerms()), Arcs: int32(mod.arcs()),
	}
	if mod.currentGiven {
		d.CurrentGiven = 1
	}
	if mod.needsAverages() {
		d.NeedsAverages = 1
	}
	return all, d
}

// at returns the model for tables that lie at base.
func (d deviceModel) at(base cuda.Ptr) deviceModel {
	for _, p := range []*cuda.Ptr{
		&d.Angles.Zeta, &d.Angles.Theta, &d.Angles.WeightedTheta,
		&d.Coarse.Zeta, &d.Coarse.Theta, &d.Coarse.WeightedTheta, &d.TiledTheta, &d.Radial,
	} {
		*p += base
	}
	return d
}

func (g Grid) zetaTable() []float64 {
	var table []float64
	zeta := harmonics(g.NTor+1, g.NZeta, g.NZeta)
	for k := range g.NZeta {
		for n := range zeta {
			table = append(table, zeta[n][k].cos, zeta[n][k].sin)
		}
	}
	return table
}

func (g Grid) thetaTable() []float64 {
	table := make([]float64, g.thetaTerms()*g.thetas())
	for m, row := range harmonics(g.MPol, g.thetas(), g.NTheta) {
		term := m%2*g.parityTerms() + m/2*2
		for l, e := range row {
			table[term*g.thetas()+l], table[(term+1)*g.thetas()+l] = e.cos, e.sin
		}
	}
	return table
}

// tiledThetaTable is padded with zeros to whole fragments of terms, and to whole arcs.
func (g Grid) tiledThetaTable() []float64 {
	terms := g.thetaTerms() + 4
	table := make([]float64, terms*g.arcs()*g.arcThreads())
	for i, x := range g.thetaTable() {
		term, l := i/g.thetas(), i%g.thetas()
		table[(l/4*terms+term)*4+l%4] = x
	}
	return table
}
