package residue

import (
	_ "embed"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/internal/memory/align"
)

//go:generate go run github.com/cuflume/cuflume/cmd/fatbin --only sm_90a hopper.cu -- -fmad=false

//go:embed hopper.fatbin
var hopperImage []byte

// What hopper.cu expects.
const (
	hopperThreads, hopperCluster   = 288, 2
	hopperTileRows, hopperTileCols = 128, 256
	hopperRingBytes                = 4*(hopperTileRows+hopperTileCols)*slab + 1024
)

// hopperOperand is the Operand of hopper.cu.
type hopperOperand struct {
	bytes                     cuda.Ptr
	rows, slabStep, planeStep int
}

// hopperProduct is the Product of hopper.cu.
type hopperProduct struct {
	a, b          hopperOperand
	residues      sums
	planes, slabs int
	moduli        [mostModuli]hopperModulus
}

// hopperModulus is the Modulus of hopper.cu.
type hopperModulus struct{ p, reciprocal int32 }

func newHopperModulus(p int64) hopperModulus {
	p *= 256 / p // Any multiple that fits a byte will do.
	return hopperModulus{int32(p), int32((1<<38 + p - 1) / p)}
}

// operand returns the rows in the planes from the given one on.
func (r rowRange) operand(plane int) hopperOperand {
	return hopperOperand{r.bytes.Add(int64(plane*r.rows*r.depth + r.first*slab)), Padded(r.count), r.rows * slab, r.rows * r.depth}
}

// onHopper updates c with a bᴴ. The residues of a row lie together, as the join reads them.
func (o gpuOps[T]) onHopper(a, b rowRange, c result, scratch cuda.Ptr) {
	const threadCols = 4
	cols := Hopper.sumCols(b.count)
	all := sums{scratch, Planes[T]() * cols, cols}
	for _, plane := range halves[T]() {
		half := all
		half.data = scratch.Add(int64(plane[0] * all.planeStep))
		o.multiplyOnHopper(hopperProduct{a.operand(plane[0]), b.operand(plane[1]), half, moduli[T](), a.depth / slab, tablesOf[T]().hopper})
	}
	o.launch(joinBytes, cuda.Dim{X: align.Count(cols, threadCols*blockThreads), Y: a.count}, c, all, tablesOf[T]().joinBytes)
}

// shape returns a launch with a block for each multiprocessor, so that a block's first copies for one tile overlap its end of the last.
func (p hopperProduct) shape(multiprocessors int) cuda.Shape {
	pieces := p.planes * align.Count(p.a.rows, hopperCluster*hopperTileRows) * align.Count(p.b.rows, hopperTileCols)
	clusters := min(pieces, max(1, multiprocessors/hopperCluster))
	return cuda.Shape{Grid: cuda.Dim{X: hopperCluster * clusters}, Block: cuda.Dim{X: hopperThreads}, SharedBytes: hopperRingBytes}
}
