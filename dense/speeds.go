package dense

import (
	"math"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/dense/internal/residue"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/internal/memory/arrays"
)

// speeds is what predicts the time of an operation on one device.
type speeds struct {
	device.Rates
	int8OpsPerSecond float64
	onGPU            bool
	multiplier       residue.Multiplier
}

func speedsOf(dev *device.Device) speeds {
	s := speeds{Rates: dev.Rates(), onGPU: dev.CUDA() != nil, multiplier: residue.MultiplierOf(dev)}
	if !s.onGPU {
		s.int8OpsPerSecond = 4 * s.FlopsPerSecond
		return s
	}
	// The first two rates, each of one multiprocessor, are measured on an H200. There cuBLAS
	// reaches 44% of NVIDIA's peak, so the last is that share of a typical other card's.
	switch units := float64(dev.CUDA().Info().Multiprocessors); {
	case s.multiplier == residue.Hopper:
		s.int8OpsPerSecond = 10.5e12 * units
	case s.FlopsPerSecond > 0.3e12*units:
		s.int8OpsPerSecond = 6.5e12 * units
	default:
		s.int8OpsPerSecond = 2e12 * units
	}
	return s
}

// times predicts the seconds of tasks on one type of element.
type times struct {
	speeds
	// The bytes of an element, its int8 planes, and the real operations of a multiplication and addition.
	bytes, planes, flops float64
	// sumBytes returns the scratch memory of an integer product into a square tile.
	sumBytes func(edge int) float64
}

func timesOf[T Number](s speeds) times {
	t := times{s, float64(arrays.SizeOf[T]()), float64(residue.Planes[T]()), 2, func(edge int) float64 {
		return 8 * float64(residue.SumWords[T](s.multiplier, block.Piece[T]{Rows: edge, Cols: edge}))
	}}
	if block.IsComplex[T]() {
		t.flops = 8
	}
	return t
}

// native returns the time of a native product with so many elements in its result.
func (t times) native(elements, depth float64) float64 {
	return t.flops * elements * depth / t.FlopsPerSecond
}

// multiply is native for split operands. Joining reads a sum for each plane, and updates the result.
func (t times) multiply(elements, depth float64) float64 {
	return 2*t.LatencySeconds + elements*(2*t.planes*depth/t.int8OpsPerSecond+(float64(t.multiplier.SumBytes())*t.planes+2*t.bytes)/t.MemoryBytesPerSecond)
}

// split returns the time to split so many elements, each of which is read twice.
func (t times) split(elements float64) float64 {
	return 3*t.LatencySeconds + elements*(2*t.bytes+t.planes)/t.MemoryBytesPerSecond
}

// mergedTiles returns how many products of tiles, each of the given depth, are merged into
// one, in matrices whose longest side is extent. A deeper product is faster, but its planes leave less
// of the budget for results. So tiles that are deep already are merged only if there are many.
func (t times) mergedTiles(depth, extent int) int {
	const goodRowBytes, least, most, deep, many = 32 << 10, 2, 4, 4096, 16
	if depth >= deep && extent <= many*depth {
		return 1
	}
	return min(max(least, goodRowBytes/int(t.bytes)/depth), most, residue.MostDepth/residue.Padded(depth))
}

// leastInnerOrder returns the order from which a product inside a solve or a panel, whose
// operands are split for it alone, is faster in integers. It is MaxInt if none is.
func (t times) leastInnerOrder() int {
	if !t.onGPU {
		return 16 // The CPU's integer products are for testing those of a GPU.
	}
	const cols = 2048
	for order := 128.0; order <= cols; order *= 2 {
		if t.split(order*order)+t.split(order*cols)+t.multiply(order*cols, order) < leastGain*t.native(order*cols, order) {
			return int(order)
		}
	}
	return math.MaxInt
}

// innerShare returns the share of a solve's or a panel's native time that remains when its inner products are in integers.
func (t times) innerShare(order int) float64 {
	return min(1, 2*float64(t.leastInnerOrder())/float64(order)) // The native products, and as long again.
}

// leastGain is the most that a predicted time may be of native's, for integers to be chosen.
const leastGain = 0.9
