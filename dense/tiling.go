package dense

import (
	"math"
	"math/bits"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/device"
)

// CholeskyTiling returns the tile edge and the arithmetic that suit the Cholesky factorisation of a
// matrix of order n from [NewTiled], within budget, when asked is requested. The arithmetic is not [Auto].
func CholeskyTiling[T Number](dev *device.Device, n int, budget int64, asked Arithmetic) (edge int, chosen Arithmetic) {
	return tiling[T](choleskyWork(n), speedsOf(dev), budget, asked)
}

// LUTiling is [CholeskyTiling] for the LU factorisation of an m x n matrix.
func LUTiling[T Number](dev *device.Device, m, n int, budget int64, asked Arithmetic) (edge int, chosen Arithmetic) {
	return tiling[T](luWork(m, n), speedsOf(dev), budget, asked)
}

// QRTiling is [CholeskyTiling] for the QR factorisation of an m x n matrix, and for least squares.
func QRTiling[T Number](dev *device.Device, m, n int, budget int64, asked Arithmetic) (edge int, chosen Arithmetic) {
	return tiling[T](qrWork(m, n), speedsOf(dev), budget, asked)
}

// tiling returns the default edge and the arithmetic for w.
func tiling[T Number](w work, s speeds, budget int64, asked Arithmetic) (int, Arithmetic) {
	t := timesOf[T](s)
	native := w.edgeAt(s.Rates, s.onGPU, int64(t.bytes), budget)
	if asked == Native || block.IsSingle[T]() || asked == Auto && (!w.solves || !s.onGPU) {
		return native, Native
	}
	largest := 1 << (bits.Len(uint(native)) - 1)
	if s.onGPU && 8*largest <= min(w.m, w.k, w.n) { // Deeper products spend less on joining.
		largest *= 2
	}
	best, least := w.leastEdge(), math.Inf(1)
	for edge := largest; edge >= w.leastEdge(); edge /= 2 {
		if seconds := t.predict(w, edge, budget, Integer); seconds < least {
			best, least = edge, seconds
		}
	}
	if asked == Auto && !t.integersPay(w, budget, best, native) {
		return native, Native
	}
	return best, Integer
}

// integersPay reports whether integers in tiles of the given edge are safely faster than native arithmetic in its own.
// They must also gain in equal tiles, or the gain may be the model's error. They load more, so they must not lose on a slow host.
func (t times) integersPay(w work, budget int64, edge, nativeEdge int) bool {
	ratio := func(t times) float64 {
		return t.predict(w, edge, budget, Integer) / min(t.predict(w, nativeEdge, budget, Native), t.predict(w, edge, budget, Native))
	}
	slow := t
	slow.LoadBytesPerSecond = w.homes.slowRate(t.LoadBytesPerSecond)
	return isWide(min(w.m, w.n, edge), min(w.k, edge)) && ratio(t) < leastGain && ratio(slow) < 1
}

// predict estimates the time of w in tiles of the given edge, or returns infinity if integers
// have too little room. Its constants are fitted to runs on an H200.
func (t times) predict(w work, edge int, budget int64, a Arithmetic) float64 {
	const (
		halfPeakEdge       = 192   // Of integer products.
		panelColumnSeconds = 10e-6 // For each of w.n, which is less than the number of columns.
		// The seconds that recording and planning take for each product.
		nativePlanning, integerPlanning = 9e-6, 30e-6
	)
	link := w.homes.rate(t.LoadBytesPerSecond, float64(edge)*t.bytes)
	m, k, n, e := float64(w.m), float64(w.k), float64(w.n), float64(edge)
	depth := e
	if a == Integer && !w.unmerged && !w.byPanels() {
		depth *= float64(t.mergedTiles(edge, max(w.order, w.m, w.k, w.n)))
	}
	rows, cols := t.keptBlock(w, edge, depth, budget, a)
	if cols < e && a == Integer {
		return math.Inf(1)
	}
	operands := m * k * n * (1/min(max(rows, e), m) + 1/min(max(cols, e), n))

	elements, depth := min(e, m)*min(e, n), min(depth, k)
	products := m * k * n / (elements * depth)
	each, planning, splitting, solving := t.LatencySeconds+t.native(elements, depth), nativePlanning, 0.0, 0.0
	if w.solves {
		solving = 1.5 * t.native(m*n, min(e, k))
	}
	if a == Integer {
		each, planning = t.multiply(elements, depth)*(1+halfPeakEdge/e), integerPlanning
		splitting, solving = operands/(e*e)*t.split(e*e), solving*t.innerShare(edge)
	}
	// Few products run before a row and a column of operands have come.
	alone := products*planning + 2*min(m, n)*depth*t.bytes/link
	running := products*each + splitting
	if w.byPanels() { // The arena is full while a panel is factored, so little is loaded then.
		alone += n*panelColumnSeconds + 1.5*solving
	} else if w.solves { // The tiles on the diagonal are native.
		running += solving + potrfSlowdown/3*t.native(elements, k)
	}
	if w.substitutes { // Its result is larger than the product's, and integers weigh the triangle, which loads again what does not stay.
		if operands *= math.Sqrt2; a == Integer {
			operands += max(0, m*k-float64(budget)/t.bytes)
		}
	}
	// Running and loading overlap, but least well where they are equal.
	loading := operands * t.bytes / link
	return alone + math.Pow(math.Pow(running, 4)+math.Pow(loading, 4), 0.25)
}

// keptBlock returns the size of the block of the result that a plan keeps in the arena while operands
// of the given depth pass. In integers their planes leave less room, so more is loaded and split.
func (t times) keptBlock(w work, edge int, depth float64, budget int64, a Arithmetic) (rows, cols float64) {
	const usable = 0.78 // The share of the budget that is not headroom.
	// The sizes, in tiles, of the budget, of an operand and of the scratch memory.
	e := float64(edge)
	tiles, operand, scratch := float64(budget)/(e*e*t.bytes), 1.0, 0.0
	if a == Integer {
		operand, scratch = depth/e*t.planes/t.bytes, t.sumBytes(edge)/(e*e*t.bytes)
	}
	if w.byPanels() { // The block is some whole columns, beside a panel.
		column, beside := w.footprint(edge)/(3*e*e), 1.1
		if a == Integer && tiles < 2*column+2*operand+scratch+1 { // A panel's task would not fit.
			return 0, 0
		}
		if a == Integer && w.reflects { // Both forms of the panel's planes must stay.
			beside += 2*operand + 1.5
		}
		return float64(w.m), e * math.Floor(tiles/column-beside)
	}
	// It is square, beside a row of operands and three more.
	side := e * (math.Sqrt(operand*operand/4+max(0, usable*tiles-3*operand-scratch)) - operand/2)
	if w.solves || side < e {
		return side, side
	}
	// A product is cut into equal blocks of at most that area, whose rows are rounded up or down.
	m, n := float64(w.m), float64(w.n)
	for _, down := range []float64{math.Ceil(m / side), max(1, math.Floor(m/side))} {
		height := max(e, m/down)
		if width := max(e, n/math.Ceil(n*height/(side*side))); rows == 0 || 1/height+1/width < 1/rows+1/cols {
			rows, cols = height, width
		}
	}
	return rows, cols
}

// byPanels reports whether w factors or applies whole columns of tiles at a time.
func (w work) byPanels() bool { return w.solves && w.footprint != nil }
