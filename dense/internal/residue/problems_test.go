package residue

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuflume/cuflume/dense/internal/block"
)

// problem is c = alpha a bᴴ + beta c, with a and b in segments of the given widths.
type problem[T block.Number] struct {
	name        string
	alpha, beta T
	a, b, c     block.Matrix[T]
	widths      []int
	balanced    bool
}

// memory is all that a problem uses.
type memory[T block.Number] struct {
	a, b, c           block.Memory[T]
	weights           block.Memory[int32]
	left, right, sums block.Memory[int64]
}

func (p problem[T]) depth() (depth int) {
	for _, width := range p.widths {
		depth += Padded(width)
	}
	return depth
}

// memory returns copies of the operands, and scratch memory full of ones.
func (p problem[T]) memory(by Multiplier) memory[T] {
	clone := func(m block.Matrix[T]) block.Memory[T] { return block.Memory[T]{Data: slices.Clone(m.Store.Data)} }
	words := func(n int) block.Memory[int64] { return block.Memory[int64]{Data: slices.Repeat([]int64{-1}, n)} }
	return memory[T]{
		clone(p.a), clone(p.b), clone(p.c), block.Memory[int32]{Data: slices.Repeat([]int32{math.MaxInt32}, p.a.Cols)},
		words(Words[T](by, Layout{p.a.Rows, p.depth()})), words(Words[T](by, Layout{p.b.Rows, p.depth()})), words(SumWords[T](by, p.c)),
	}
}

func (p problem[T]) run(ops Ops[T], m memory[T]) {
	a, b, power := block.Moved(p.a, m.a), block.Moved(p.b, m.b), 0
	if p.balanced {
		ops.Weigh(a.RowsFrom(0, 1), true, m.weights)
		ops.Weigh(a.RowsFrom(1, a.Rows-1), false, m.weights)
		power = 1
	}
	split := func(x block.Matrix[T], power int, store block.Memory[int64]) Split {
		var segments []Segment[T]
		start, dst := 0, Split{Layout{x.Rows, p.depth()}, store}
		for _, width := range p.widths {
			segments, start = append(segments, Segment[T]{x.ColsFrom(start, width), m.weights.From(start), power}), start+width
		}
		ops.Split(dst, segments...)
		return dst
	}
	ops.Multiply(p.alpha, split(a, -power, m.left), split(b, power, m.right), p.beta, block.Moved(p.c, m.c), m.sums)
}

// matrixOf returns a strided matrix that is stored in the given form.
func matrixOf[T block.Number](rows, cols int, form block.Form, at func(i, j int) complex128) block.Matrix[T] {
	stride, size := cols+1, rows*(cols+1)
	if form.Has(block.Transposed) {
		stride, size = rows+1, cols*(rows+1)
	}
	m := block.Matrix[T]{Store: block.Memory[T]{Data: slices.Repeat([]T{7}, size+1)}, Offset: 1, Rows: rows, Cols: cols, Stride: stride, Form: form}
	for i := range rows {
		for j := range cols {
			*block.Element(m, i, j) = block.Narrow[T](at(i, j))
		}
	}
	return m
}

func scaled(z complex128, factor float64) complex128 { return complex(real(z)*factor, imag(z)*factor) }

// problems returns products that reach each path of the kernels, and each limit of the method.
func problems[T block.Number]() (all []problem[T]) {
	rng := rand.New(rand.NewPCG(16, 1))
	type element = func(i, j int) complex128
	noise := func(int, int) complex128 { return complex(rng.NormFloat64(), rng.NormFloat64()) }
	constant := func(z complex128) element { return func(int, int) complex128 { return z } }
	sized := func(size func(i, j int) float64) element {
		return func(i, j int) complex128 { return scaled(noise(i, j), size(i, j)) }
	}
	forms := []block.Form{block.General, block.Transposed, block.Conjugated, block.Transposed | block.Conjugated}
	add := func(name string, m, n int, widths []int, a, b element) *problem[T] {
		k := 0
		for _, width := range widths {
			k += width
		}
		all = append(all, problem[T]{
			name: name, alpha: 1, widths: widths, c: matrixOf[T](m, n, block.General, constant(complex(math.NaN(), 0))),
			a: matrixOf[T](m, k, forms[len(all)%4], a), b: matrixOf[T](n, k, forms[(len(all)+len(all)/4)%4], b),
		})
		return &all[len(all)-1]
	}
	add("one element", 1, 1, []int{1}, noise, noise)
	add("ragged", 37, 19, []int{131, 3}, noise, noise)
	add("deep", 3, 5, []int{300, 16, 1}, noise, noise)
	add("rising and falling", 3, 2, []int{900}, sized(func(i, k int) float64 { return math.Ldexp(1, (i-1)*k/(1+100*i)) }), noise)
	add("tall", 258, 1, []int{2}, noise, noise)
	add("wide", 2, 515, []int{5}, noise, noise)
	add("zero rows", 5, 4, []int{9}, sized(func(i, _ int) float64 { return float64(i % 2) }), sized(func(i, _ int) float64 { return float64(i % 3) }))
	add("rows from 1e-300 to 1e300", 7, 3, []int{20}, sized(func(i, _ int) float64 { return math.Pow(10, float64(100*i-300)) }), noise)
	spanning := sized(func(_, k int) float64 { return math.Pow(10, float64(30*k-300)) })
	add("each row from 1e-300 to 1e300", 3, 3, []int{21}, spanning, noise)
	add("squares that overflow and vanish", 3, 3, []int{40}, sized(func(int, int) float64 { return 1e307 }), sized(func(int, int) float64 { return 1e-305 }))
	add("subnormal operands", 4, 3, []int{17}, sized(func(i, _ int) float64 { return math.Ldexp(1, 16*i-1072) }), sized(func(int, int) float64 { return 1e300 }))
	add("subnormal results", 4, 3, []int{17}, sized(func(i, _ int) float64 { return math.Ldexp(1, 16*i-580) }), sized(func(int, int) float64 { return 0x1p-500 }))
	small := func(int, int) complex128 { return complex(float64(rng.IntN(7)-3), float64(rng.IntN(7)-3)) }
	add("small integers", 6, 6, []int{4}, small, small)
	// Equal rows meet the bound of Cauchy and Schwarz, and these come as near to P/2 as their scales allow.
	parallel := func(i, _ int) complex128 { return complex(math.Pow(-1, float64(i))*(1+float64(i)/40), 0) }
	add("parallel rows", 40, 40, []int{3}, parallel, parallel)
	steps := func(i, k int) complex128 { return scaled(parallel(4*i, k), math.Ldexp(1, -k/stretch)) }
	add("long parallel rows", 10, 10, []int{2 * stretch, 40}, steps, steps)
	// The last term, the least that the scaled rows can give, decides which way each element is rounded.
	add("near ties", 2, 6, []int{3}, func(i, k int) complex128 { return complex([]float64{1, 0x1p-26, 0x1p-54}[k]*float64(1-2*i), 0) },
		func(j, k int) complex128 {
			return complex([]float64{1, float64(1+j/3*2) * 0x1p-27, float64(j%3-1) * 0x1p-54}[k], 0)
		})
	add("NaN and Inf", 5, 4, []int{33}, func(i, k int) complex128 {
		return map[[2]int]complex128{{1, 32}: complex(math.NaN(), 0), {3, 0}: complex(math.Inf(-1), 0)}[[2]int{i, k}] + noise(i, k)
	}, func(j, k int) complex128 {
		return map[[2]int]complex128{{2, 7}: complex(math.Inf(1), math.Inf(1))}[[2]int{j, k}]
	}).balanced = true
	add("graded in opposite ways", 5, 6, []int{21}, sized(func(_, k int) float64 { return math.Pow(10, float64(300-30*k)) * float64(k%5) }), spanning).balanced = true

	p := add("alpha and beta", 18, 7, []int{8}, noise, noise)
	p.alpha, p.beta, p.c = block.Narrow[T](-1.5+0.3i), block.Narrow[T](0.7-2i), matrixOf[T](18, 7, block.General, noise)
	for _, side := range []block.Form{block.Upper, block.Lower | block.Hermitian} {
		p = add("triangle", 51, 51, []int{6}, noise, noise)
		p.alpha, p.beta, p.b, p.c = -1, 1, p.a, matrixOf[T](p.a.Rows, p.a.Rows, side, noise)
	}
	if !testing.Short() {
		// Each residue is the same all along a row, so the sums do not cancel.
		add("the greatest depth", 3, 2, []int{MostDepth}, func(i, _ int) complex128 { return complex(math.Pi*float64(i-1)+1, math.E) }, constant(complex(math.Sqrt2, 1)))
	}
	return all
}

// largeProblems returns products of several bands, tiles and slabs each way, all of them ragged.
func largeProblems[T block.Number]() []problem[T] {
	rng := rand.New(rand.NewPCG(16, 2))
	noise := func(int, int) complex128 { return complex(rng.NormFloat64(), rng.NormFloat64()) }
	large := func(name string, m, n int, form block.Form, first, second int) problem[T] {
		return problem[T]{
			name: name, alpha: -1, beta: 1, widths: []int{first, second}, c: matrixOf[T](m, n, form, noise),
			a: matrixOf[T](m, first+second, block.General, noise), b: matrixOf[T](n, first+second, block.Transposed, noise),
		}
	}
	return []problem[T]{
		large("several tiles", 300, 650, block.General, 500, 170),
		large("several bands", 2100, 70, block.General, 100, 50),
		large("a large upper triangle", 700, 700, block.Upper, 130, 20),
		large("a large lower triangle", 700, 700, block.Lower, 20, 20),
	}
}

func requireSameBits[T block.Number](t *testing.T, name string, want, got []T) {
	t.Helper()
	for i := range want {
		for part, x := range partsOf(want[i]) {
			if y := partsOf(got[i])[part]; math.Float64bits(x) != math.Float64bits(y) && (!math.IsNaN(x) || !math.IsNaN(y)) {
				require.Failf(t, "the bits differ", "%s: %T number %d is %v, not %v", name, want[i], i, got[i], want[i])
			}
		}
	}
}
