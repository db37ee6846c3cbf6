// Package residue multiplies float64 and complex128 blocks on a GPU's int8 tensor cores,
// by scheme II of Ozaki, Uchino and Imamura (arXiv:2504.08009 and 2508.03984).
//
// For C = A Bᴴ, with pairwise coprime moduli p of at most 256 whose product is P:
//
//  1. Each row of A and of B is scaled by a power of two, to a 2-norm of at most √(P/2.02),
//     and rounded to integers. By Cauchy and Schwarz every dot product then lies within ±P/2.
//  2. The integers are split into one plane of int8 residues for each p.
//  3. The planes are multiplied pair by pair, in int32, by a [Multiplier].
//  4. The Chinese remainder theorem joins those sums into the dot product, which is rounded once.
//
// The complex moduli all have a square root r of -1. A complex integer x + iy is then known
// by the two residues x + ry and x - ry, which multiply apart and which conjugation swaps.
// So a modulus takes two planes and two products, where the definition takes four.
//
// Steps 2 to 4 are exact, so the result is defined by step 1 alone, and does not depend on the
// order of any sum. The CPU uses that: it keeps the integers whole, sums their products in 128
// bits, and gets the same bits as the kernels.
//
// With k terms, an element is within (√k + 1) 2⁻⁵³ ‖a‖ ‖b‖ of the true one, for a row a of A
// and b of B, unless it is subnormal. Typical errors are about 2⁻⁵⁵ ‖a‖ ‖b‖ beside the last rounding.
// A NaN or Inf in a row makes each element that depends on the row NaN.
package residue
