package residue

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cuflume/cuflume/dense/internal/block"
)

// A number's level is its binary exponent plus its weight's, plus levelBias, which makes it
// positive. Zero has level 0. A weight is stored as a level. The kernels have the same constants.
const (
	levelBias   = 8192
	leastWeight = -4096     // The exponent of a column of zeros: below that of any number.
	notFinite   = 1<<14 - 1 // The level of NaN and Inf, and the exponent of a row that has one.
	normBits    = 18        // The bits of a stretch's largest number that count in its norm.
	stretch     = 256       // How many parts of a segment's row are measured together.
)

// cpuOps implements Ops by the definition. Its Split holds, for each row, the row's exponent
// and then its integers: the real parts, and then any imaginary ones.
type cpuOps[T block.Number] struct{}

func (cpuOps[T]) row(s Split, i int) (exponent *int64, integers []int64) {
	length := 1 + parts[T]()*s.Depth
	words := s.Store.Data[i*length:][:length]
	return &words[0], words[1:]
}

func partsOf[T block.Number](x T) [2]float64 {
	z := block.Widen(x)
	return [2]float64{real(z), imag(z)}
}

// sizeOf returns the level of x 2^weight, and its leading normBits.
func sizeOf(x float64, weight int) (level int, leading uint64) {
	switch {
	case x == 0:
		return 0, 0
	case !block.IsFinite(x):
		return notFinite, 0
	}
	fraction, exponent := math.Frexp(math.Abs(x))
	return exponent + weight + levelBias, uint64(fraction * (1 << normBits))
}

func (cpuOps[T]) Weigh(a block.Matrix[T], first bool, weights block.Memory[int32]) {
	if first {
		clear(weights.Data[:a.Cols])
	}
	for i := range a.Rows {
		for k := range a.Cols {
			for _, x := range partsOf(*block.Element(a, i, k)) {
				if level, _ := sizeOf(x, 0); level != notFinite {
					weights.Data[k] = max(weights.Data[k], int32(level))
				}
			}
		}
	}
}

// term is a part of an element that is to be split: x 2^weight, for the given place in its row.
type term struct {
	x             float64
	weight, place int
}

func (o cpuOps[T]) Split(dst Split, segments ...Segment[T]) {
	var terms []term
	var stretches []norm
	for i := range dst.Rows {
		terms, stretches = terms[:0], stretches[:0]
		start := 0
		for _, s := range segments {
			first := len(terms)
			for k := range s.Cols {
				weight, element := 0, partsOf(block.At(s.Matrix, i, k))
				if s.Power != 0 {
					weight = s.Power * max(int(s.Weights.Data[k])-levelBias, leastWeight)
				}
				for part, x := range element[:parts[T]()] {
					terms = append(terms, term{x, weight, part*dst.Depth + start + k})
				}
			}
			for some := range slices.Chunk(terms[first:], stretch) {
				stretches = append(stretches, normOf(some))
			}
			start += Padded(s.Cols)
		}
		exponent := tablesOf[T]().split.exponent(stretches)
		stored, integers := o.row(dst, i)
		*stored = int64(exponent)
		if clear(integers); exponent == notFinite {
			continue
		}
		for _, t := range terms {
			integers[t.place] = int64(math.RoundToEven(math.Ldexp(t.x, exponent+t.weight)))
		}
	}
}

// norm bounds the squared norm of some numbers, in units of the last leading bit at their
// top level. It is in integers, which cannot overflow or vanish, and add up alike in any order.
type norm struct {
	squares uint64
	top     int
}

func normOf(terms []term) (n norm) {
	for _, e := range terms {
		level, _ := sizeOf(e.x, e.weight)
		n.top = max(n.top, level)
	}
	for _, e := range terms {
		if level, leading := sizeOf(e.x, e.weight); level != 0 {
			above := leading>>(n.top-level) + 1
			n.squares += above * above
		}
	}
	return n
}

// exponent returns that of the power of two by which a row is scaled.
func (t *splitTable) exponent(stretches []norm) int {
	top, squares := 0, uint64(0)
	for _, n := range stretches {
		top = max(top, n.top)
	}
	if top == 0 || top == notFinite {
		return top
	}
	for _, n := range stretches {
		squares += n.squares>>(2*(top-n.top)) + 1
	}
	room := (bits.LeadingZeros64(squares) - bits.LeadingZeros64(t.limit)) / 2
	if squares<<(2*room) > t.limit {
		room--
	}
	return room + t.limitShift + normBits + levelBias - top
}

func (o cpuOps[T]) Multiply(alpha T, a, b Split, beta T, c block.Matrix[T], _ block.Memory[int64]) {
	depth, factor, oldFactor := a.Depth, partsOf(alpha), partsOf(beta)
	for i := range c.Rows {
		rowExponent, x := o.row(a, i)
		for j := range c.Cols {
			if !c.Holds(i, j) {
				continue
			}
			colExponent, y := o.row(b, j)
			product, exponent := [2]float64{math.NaN(), math.NaN()}, -int(*rowExponent+*colExponent)
			if *rowExponent != notFinite && *colExponent != notFinite {
				product = [2]float64{dot(x, y).scaled(exponent)}
				if len(x) > depth {
					product[1] = dot(x[depth:], y).minus(dot(y[depth:], x)).scaled(exponent)
				}
			}
			out := block.Element(c, i, j)
			sum := times(factor, product)
			if beta != 0 {
				old := times(oldFactor, partsOf(*out))
				sum = [2]float64{sum[0] + old[0], sum[1] + old[1]}
			}
			if i == j && c.Structure() != block.General {
				sum[1] = 0
			}
			*out = block.Narrow[T](complex(sum[0], sum[1]))
		}
	}
}

// times returns the complex product f x. The conversions forbid fused operations.
func times(f, x [2]float64) [2]float64 {
	if f[1] == 0 {
		return [2]float64{float64(f[0] * x[0]), float64(f[0] * x[1])}
	}
	return [2]float64{float64(f[0]*x[0]) - float64(f[1]*x[1]), float64(f[0]*x[1]) + float64(f[1]*x[0])}
}

// int128 is an integer in two's complement.
type int128 struct{ high, low uint64 }

// dot returns the sum of x[k] y[k] over x.
func dot(x, y []int64) (sum int128) {
	y = y[:len(x)]
	for k, a := range x {
		high, low := bits.Mul64(uint64(a), uint64(y[k]))
		high -= uint64(a>>63&y[k] + y[k]>>63&a) // That makes the product a signed one.
		var carry uint64
		sum.low, carry = bits.Add64(sum.low, low, 0)
		sum.high, _ = bits.Add64(sum.high, high, carry)
	}
	return sum
}

func (x int128) minus(y int128) int128 {
	low, borrow := bits.Sub64(x.low, y.low, 0)
	return int128{x.high - y.high - borrow, low}
}

// scaled returns x, rounded to the nearest float64, times 2^exponent.
func (x int128) scaled(exponent int) float64 {
	if int64(x.high) < 0 {
		return -int128{}.minus(x).scaled(exponent)
	}
	shift := bits.Len64(x.high)
	leading := x.high<<(64-shift) | x.low>>shift
	if x.low<<(64-shift) != 0 {
		leading |= 1 // It is above a tie.
	}
	return math.Ldexp(float64(leading), exponent+shift)
}
