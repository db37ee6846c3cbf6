package residue

import (
	"math"
	"math/big"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/test/devicetest"
	"github.com/cuflume/cuflume/memmgr"
)

// exact is a complex number with enough bits for any sum of products of three float64.
type exact struct{ re, im *big.Float }

func newExact() *big.Float { return new(big.Float).SetPrec(6400) }

func exactOf[T block.Number](x T) exact {
	return exact{newExact().SetFloat64(partsOf(x)[0]), newExact().SetFloat64(partsOf(x)[1])}
}

// addProduct adds x y to z.
func (z exact) addProduct(x, y exact) {
	z.re.Add(z.re, newExact().Mul(x.re, y.re)).Sub(z.re, newExact().Mul(x.im, y.im))
	z.im.Add(z.im, newExact().Mul(x.re, y.im)).Add(z.im, newExact().Mul(x.im, y.re))
}

// rowNorm returns the 2-norm of row i, or nil if that is not finite.
func rowNorm[T block.Number](m block.Matrix[T], i int) *big.Float {
	sum := exactOf(0.0)
	for k := range m.Cols {
		if !block.IsFinite(block.At(m, i, k)) {
			return nil
		}
		sum.addProduct(exactOf(block.At(m, i, k)), exactOf(block.At(m.Conj(), i, k)))
	}
	return new(big.Float).SetPrec(64).Sqrt(sum.re)
}

func TestProductsAreWithinTheirBound(t *testing.T) {
	checkBounds[float64](t)
	checkBounds[complex128](t)
}

func checkBounds[T block.Number](t *testing.T) {
	for _, p := range problems[T]() {
		m := p.memory(CuBLAS)
		p.run(cpuOps[T]{}, m)
		c, colNorms := block.Moved(p.c, m.c), make([]*big.Float, p.c.Cols)
		for j := range colNorms {
			colNorms[j] = rowNorm(p.b, j)
		}
		for i := range c.Rows {
			norm := rowNorm(p.a, i)
			for j, colNorm := range colNorms {
				switch got := *block.Element(c, i, j); {
				case !c.Holds(i, j):
					require.Equal(t, *block.Element(p.c, i, j), got, p.name)
				case norm == nil || colNorm == nil:
					require.True(t, math.IsNaN(block.Real(got)), p.name)
				default:
					p.checkElement(t, i, j, got, new(big.Float).Mul(norm, colNorm))
				}
			}
		}
	}
}

func (p problem[T]) checkElement(t *testing.T, i, j int, got T, norms *big.Float) {
	const roundoff = 0x1p-53
	product, want, terms := exactOf(0.0), exactOf(0.0), 0.0
	for k := range p.a.Cols {
		x, y := block.At(p.a, i, k), block.At(p.b.Conj(), j, k)
		product.addProduct(exactOf(x), exactOf(y))
		terms += block.Abs(x) * block.Abs(y)
	}
	want.addProduct(exactOf(p.alpha), product)
	size, _ := norms.Float64()
	if p.balanced { // The norms are 1e600, and balancing brings them down to about this.
		size = 2 * terms
	}
	bound := (math.Sqrt(float64(p.a.Cols))+1)*roundoff*size + math.SmallestNonzeroFloat64
	if old := *block.Element(p.c, i, j); p.beta != 0 {
		if i == j && p.c.Structure() != block.General {
			old = block.FromReal[T](block.Real(old))
		}
		want.addProduct(exactOf(p.beta), exactOf(old))
		bound = block.Abs(p.alpha)*bound + 4*roundoff*(block.Abs(p.alpha)*size+block.Abs(p.beta*old))
	}
	if p.name == "small integers" {
		bound = 0
	}
	want.addProduct(exactOf(-1.0), exactOf(got))
	re, _ := want.re.Float64()
	im, _ := want.im.Float64()
	require.LessOrEqual(t, math.Hypot(re, im), bound, "%s: element (%d, %d) of %T", p.name, i, j, got)
}

func TestModuliAreCoprimeAndNoSumOverflows(t *testing.T) {
	for parts, moduli := range [][]int64{1: realModuli[:], 2: complexModuli[:]} {
		for i, p := range moduli {
			assert.LessOrEqual(t, int64(parts)*(p/2)*(p/2)*MostDepth, int64(math.MaxInt32))
			for _, q := range moduli[:i] {
				assert.EqualValues(t, 1, new(big.Int).GCD(nil, nil, big.NewInt(p), big.NewInt(q)).Int64())
			}
		}
	}
}

// On the CPU this compares the definition with itself, which tests the tasks that the GPU's test needs.
func TestTasksGiveTheBitsOfTheDefinition(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		for _, by := range slices.Compact([]Multiplier{CuBLAS, MultiplierOf(dev)}) {
			compareInTasks[float64](t, dev, by)
			compareInTasks[complex128](t, dev, by)
		}
	})
}

func register[E any](t testing.TB, mem *memmgr.Manager, task *graphexec.Task, m block.Memory[E]) *memmgr.Array[E] {
	array, err := memmgr.Register(mem, "operand", m.Data)
	require.NoError(t, err)
	task.Uses = append(task.Uses, array.Update())
	return array
}

func compareInTasks[T block.Number](t *testing.T, dev *device.Device, by Multiplier) {
	blocks, err := block.Open[T](dev)
	require.NoError(t, err)
	integer, err := Open[T](dev, by)
	require.NoError(t, err)
	all := problems[T]()
	if dev.CUDA() != nil {
		all = append(all, largeProblems[T]()...)
	}
	for _, p := range all {
		mem, want, got := memmgr.New(dev), p.memory(by), p.memory(by)
		task := &graphexec.Task{Name: p.name, Needs: []graphexec.Need{graphexec.BLAS()}}
		a, b, c, weights := register(t, mem, task, got.a), register(t, mem, task, got.b), register(t, mem, task, got.c), register(t, mem, task, got.weights)
		left, right, sums := register(t, mem, task, got.left), register(t, mem, task, got.right), register(t, mem, task, got.sums)
		prog := graphexec.NewProgram(mem)
		prog.Add(blocks.Task(*task, func(w block.Worker[T]) {
			p.run(integer.Ops(w), memory[T]{
				block.MemoryOf(w, a), block.MemoryOf(w, b), block.MemoryOf(w, c), block.MemoryOf(w, weights),
				block.MemoryOf(w, left), block.MemoryOf(w, right), block.MemoryOf(w, sums),
			})
		}))
		_, err := prog.Run(t.Context())
		require.NoError(t, err)
		require.NoError(t, mem.Close())
		p.run(cpuOps[T]{}, want)
		requireSameBits(t, p.name, want.c.Data, got.c.Data)
	}
}

// Only a card with slow float64 has such products in its own plans, so this is their test on the others.
func TestProductsWithinASolve(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		solveWithin[float64](t, dev)
		solveWithin[complex128](t, dev)
	})
}

func solveWithin[T block.Number](t *testing.T, dev *device.Device) {
	const n, cols = 260, 20
	blocks, err := block.Open[T](dev)
	require.NoError(t, err)
	integer, err := Open[T](dev, MultiplierOf(dev))
	require.NoError(t, err)
	noise := func(i, j int) complex128 { return cmplx.Rect(1, float64(i*i+3*i*j+j)) }
	l := matrixOf[T](n, n, block.UnitLower, func(i, j int) complex128 { return noise(i, j) / n })
	native, got := matrixOf[T](n, cols, block.General, noise), matrixOf[T](n, cols, block.General, noise)
	inner := Inner{Least: 16, Rows: 100, Cols: cols, Depth: 100, Balanced: true} // The largest product is done in parts.

	mem := memmgr.New(dev)
	task := &graphexec.Task{Name: "solve", Needs: []graphexec.Need{graphexec.BLAS()}, Scratch: InnerBytes[T](MultiplierOf(dev), inner)}
	a, x, y := register(t, mem, task, l.Store), register(t, mem, task, native.Store), register(t, mem, task, got.Store)
	prog := graphexec.NewProgram(mem)
	prog.Add(blocks.Task(*task, func(w block.Worker[T]) {
		w.Solve(w.Find(block.Moved(l, a)), w.Find(block.Moved(native, x)))
		integer.Within(w, inner).Solve(w.Find(block.Moved(l, a)), w.Find(block.Moved(got, y)))
	}))
	_, err = prog.Run(t.Context())
	require.NoError(t, err)
	require.NoError(t, mem.Close())
	assert.NotEqual(t, native.Store.Data, got.Store.Data, "no product was in integers")
	for i, want := range native.Store.Data {
		require.Less(t, block.Abs(got.Store.Data[i]-want), 1e-14)
	}
}
