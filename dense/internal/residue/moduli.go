package residue

import (
	"math"
	"math/big"
	"sync"

	"github.com/cuflume/cuflume/dense/internal/block"
)

// The moduli are the fewest with which factorisations are as accurate as LAPACK's. Their
// products are about 2¹¹⁰ and 2¹¹¹. common.cuh knows how many there are.
var (
	realModuli    = [...]int64{256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199}
	complexModuli = [...]int64{241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101}

	realTables    = sync.OnceValue(func() *tables { return newTables(realModuli[:], 1) })
	complexTables = sync.OnceValue(func() *tables { return newTables(complexModuli[:], 2) })
)

// What the kernels expect of the tables.
const (
	mostModuli                = len(complexModuli)
	splitBias                 = 1 << 56 // It makes every scaled integer positive.
	intLimbs, intLimbBits     = 4, 28
	inverseShift              = (intLimbs-1)*intLimbBits + 64 + 24
	floatLimbs, floatLimbBits = 3, 37
	byteBias, subnormalBits   = 174, 1074
)

// parts returns the number of real numbers in a T.
func parts[T block.Number]() int {
	if block.IsComplex[T]() {
		return 2
	}
	return 1
}

// moduli returns the number of T's moduli.
func moduli[T block.Number]() int {
	if block.IsComplex[T]() {
		return len(complexModuli)
	}
	return len(realModuli)
}

// Planes returns the number of int8 products in one product of T.
func Planes[T block.Number]() int { return parts[T]() * moduli[T]() }

func tablesOf[T block.Number]() *tables {
	if block.IsComplex[T]() {
		return complexTables()
	}
	return realTables()
}

// tables holds what follows from a list of moduli.
type tables struct {
	split     splitTable
	join      int32Table
	joinBytes byteTable
	hopper    [mostModuli]hopperModulus
}

// splitTable is the SplitTable of split.cuh.
type splitTable struct {
	// A scaled row's squared norm is at most limit 4^limitShift.
	limit      uint64
	limitShift int
	moduli     [mostModuli]struct {
		p, reciprocal uint32
		// By part: what each byte of a biased integer is worth modulo p, and what undoes the bias.
		parts [2]struct {
			worth  [8]uint8
			offset uint32
		}
	}
}

// int32Table is the Table of join_int32.cuh.
type int32Table struct {
	// By part and modulus: what a sum is worth modulo P, in signed limbs.
	worth   [2][mostModuli][intLimbs]int32
	inverse int64     // 2^inverseShift / P
	product [2]uint64 // P, from its low half
}

// byteTable is the Table of join_bytes.cuh. Its limbs include their powers of two.
type byteTable struct {
	worth   [2][mostModuli][floatLimbs]float64
	product [floatLimbs]float64
	inverse float64
}

func newTables(moduli []int64, parts int) *tables {
	t, product := new(tables), big.NewInt(1)
	for _, p := range moduli {
		product.Mul(product, big.NewInt(p))
	}
	limit := new(big.Int).Mul(product, big.NewInt(100))
	limit.Quo(limit, big.NewInt(202))
	t.split.limitShift = (limit.BitLen() - 61) / 2
	t.split.limit = limit.Rsh(limit, uint(2*t.split.limitShift)).Uint64()

	inverse := new(big.Int).Lsh(big.NewInt(1), inverseShift)
	t.join.inverse = inverse.Quo(inverse, product).Int64()
	high, low := new(big.Int).QuoRem(product, new(big.Int).Lsh(big.NewInt(1), 64), new(big.Int))
	t.join.product = [2]uint64{low.Uint64(), high.Uint64()}
	t.joinBytes.product = floatLimbsOf(product, -byteBias)
	t.joinBytes.inverse = 1 / t.joinBytes.product[floatLimbs-1]

	for i, p := range moduli {
		t.hopper[i] = newHopperModulus(p)
		m := &t.split.moduli[i]
		m.p, m.reciprocal = uint32(p), uint32((1<<32+p/2)/p)
		for part := range parts {
			unit := int64(1) // The residue of 1, or of the imaginary unit.
			for part == 1 && (unit*unit+1)%p != 0 {
				unit++
			}
			for place, worth := 0, unit; place < 8; place, worth = place+1, worth*256%p {
				m.parts[part].worth[place] = uint8(worth)
			}
			m.parts[part].offset = uint32(p - splitBias%p*unit%p)
			// The sum and the difference of a complex number's residues are twice its parts, times their units.
			worth := basisElement(product, p, int64(parts)*unit)
			t.joinBytes.worth[part][i] = floatLimbsOf(worth, subnormalBits-byteBias)
			for l, limb := range signedLimbs(worth, intLimbs, intLimbBits) {
				t.join.worth[part][i][l] = int32(limb)
			}
		}
	}
	return t
}

// basisElement returns the integer nearest 0 that is 1/divisor modulo p, and 0 modulo the rest of product.
func basisElement(product *big.Int, p, divisor int64) *big.Int {
	rest := new(big.Int).Quo(product, big.NewInt(p))
	factor := new(big.Int).ModInverse(new(big.Int).Mul(rest, big.NewInt(divisor)), big.NewInt(p)).Int64()
	if factor > p/2 {
		factor -= p
	}
	return rest.Mul(rest, big.NewInt(factor))
}

// signedLimbs returns so many digits of x, from the lowest. All but the last are within half of the base.
func signedLimbs(x *big.Int, count, bits int) (digits []int64) {
	half, rest := int64(1)<<(bits-1), new(big.Int).Set(x)
	for range count - 1 {
		_, digit := rest.DivMod(rest.Add(rest, big.NewInt(half)), big.NewInt(2*half), new(big.Int))
		digits = append(digits, digit.Int64()-half)
	}
	return append(digits, rest.Int64())
}

// floatLimbsOf returns numbers whose exact sum is x 2^exponent.
func floatLimbsOf(x *big.Int, exponent int) (limbs [floatLimbs]float64) {
	for l, digit := range signedLimbs(x, floatLimbs, floatLimbBits) {
		limbs[l] = math.Ldexp(float64(digit), exponent+l*floatLimbBits)
	}
	return limbs
}
