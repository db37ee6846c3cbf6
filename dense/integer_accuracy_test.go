package dense_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"
	lapack "gonum.org/v1/gonum/lapack/gonum"

	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/internal/test/devicetest"
	"github.com/cuflume/cuflume/internal/test/testenv"
)

// compensated is a sum of products in twice the working precision.
type compensated struct{ sum, lost float64 }

func (c *compensated) add(x, y float64) {
	product := float64(x * y)
	sum := c.sum + product
	part := sum - c.sum
	c.sum, c.lost = sum, c.lost+math.FMA(x, y, -product)+(c.sum-(sum-part))+(product-part)
}

// excess returns |a - Σ x y|, without rounding errors of its own.
func excess(a complex128, x, y []complex128) float64 {
	re, im := compensated{sum: -real(a)}, compensated{sum: -imag(a)}
	for k, p := range x {
		if q := y[k]; p != 0 && q != 0 {
			if re.add(real(p), real(q)); imag(p) != 0 || imag(q) != 0 {
				re.add(-imag(p), imag(q))
				im.add(real(p), imag(q))
				im.add(imag(p), real(q))
			}
		}
	}
	return math.Hypot(re.sum+re.lost, im.sum+im.lost)
}

// worst returns the largest f(i, j), in units of roundoff, over up to some 150 rows of a matrix.
func worst(rows, cols int, f func(i, j int) float64) (largest float64) {
	for i := rows - 1; i >= 0; i -= 1 + rows/150 {
		for j := range cols {
			largest = max(largest, f(i, j))
		}
	}
	return largest * 0x1p53
}

// graded is a matrix whose element (i, j) has been multiplied by rows[i] cols[j]. Backward errors
// are measured with that undone, so that small rows and columns count as much as large ones.
type graded struct {
	a          ref
	rows, cols []float64
}

// normwise returns g without the factors of its rows. Then large rows count most, as in LAPACK's tests.
func (g graded) normwise() graded { return graded{g.a, slices.Repeat([]float64{1}, len(g.a)), g.cols} }

// grade scales a's rows and columns by powers of ten that span so many decades, in random order.
func grade(a ref, rowDecades, colDecades float64) graded {
	factors := func(decades float64) (f []float64) {
		for _, rank := range seeded(20).Perm(len(a)) {
			f = append(f, math.Pow(10, decades*(float64(rank)/float64(len(a))-0.5)))
		}
		return f
	}
	g := graded{rows: factors(rowDecades), cols: factors(colDecades)}
	g.a = a.apply(func(i, j int, x complex128) complex128 { return x * complex(g.rows[i]*g.cols[j], 0) })
	return g
}

// method is a factorisation in place, by package dense and by gonum's LAPACK, and its backward error.
type method[T dense.Number] struct {
	ours     func(dev *device.Device, m dense.View[T], opts ...dense.Option) (pivots []int)
	lapack   func(n int, data []float64) (pivots []int)
	backward func(g graded, factors dense.View[T], pivots []int) float64
}

func upperOf[T dense.Number](factors dense.View[T]) ref {
	return refOf(factors.Triangle(blas.Upper, blas.NonUnit))
}

// Cholesky's error is |A - UᴴU| over √(a_ii a_jj).
func choleskyMethod[T dense.Number](t *testing.T) method[T] {
	return method[T]{
		func(dev *device.Device, m dense.View[T], opts ...dense.Option) []int {
			require.NoError(t, failure(dense.HermitianCholesky(t.Context(), dev, m, opts...)))
			return nil
		},
		func(n int, data []float64) []int {
			require.True(t, lapack.Implementation{}.Dpotrf(blas.Upper, n, data, n))
			return nil
		},
		func(g graded, factors dense.View[T], _ []int) float64 {
			a, u := g.a, upperOf(factors)
			left, right := u.h(), u.t()
			return worst(len(a), len(a), func(i, j int) float64 {
				i, j = min(i, j), max(i, j)
				return excess(a[i][j], left[i][:i+1], right[j]) / math.Sqrt(real(a[i][i])*real(a[j][j]))
			})
		},
	}
}

// LU's error is |PA - LU| over the largest element of A.
func luMethod[T dense.Number](t *testing.T) method[T] {
	return method[T]{
		func(dev *device.Device, m dense.View[T], opts ...dense.Option) []int {
			f, err := dense.LU(t.Context(), dev, m, opts...)
			require.NoError(t, err)
			return f.Pivots()
		},
		func(n int, data []float64) []int {
			pivots := make([]int, n)
			require.True(t, lapack.Implementation{}.Dgetrf(n, n, data, n, pivots))
			return pivots
		},
		func(g graded, factors dense.View[T], pivots []int) float64 {
			a, rows, largest := slices.Clone(g.a), slices.Clone(g.rows), 0.0
			for i, p := range pivots {
				a[i], a[p], rows[i], rows[p] = a[p], a[i], rows[p], rows[i]
				for j, x := range a[i] {
					largest = max(largest, cmplx.Abs(x)/(rows[i]*g.cols[j]))
				}
			}
			l, u := refOf(factors.Triangle(blas.Lower, blas.Unit)), upperOf(factors).t()
			return worst(len(a), len(a), func(i, j int) float64 {
				return excess(a[i][j], l[i][:min(i, j)+1], u[j]) / (rows[i] * g.cols[j] * largest)
			})
		},
	}
}

// The inverse's error is |A X - I| over the norms of that row and column, with the grading undone.
func inverseMethod[T dense.Number](t *testing.T) method[T] {
	return method[T]{
		func(dev *device.Device, m dense.View[T], opts ...dense.Option) []int {
			f, err := dense.HermitianCholesky(t.Context(), dev, view[T](refOf(m)), append(opts, dense.Unchecked())...)
			require.NoError(t, err)
			require.NoError(t, f.InverseTo(t.Context(), m))
			return nil
		},
		func(n int, data []float64) []int {
			require.True(t, lapack.Implementation{}.Dpotrf(blas.Upper, n, data, n) && lapack.Implementation{}.Dpotri(blas.Upper, n, data, n))
			return nil
		},
		func(g graded, inverse dense.View[T], _ []int) float64 {
			n, x := len(g.a), refOf(inverse.Hermitian(blas.Upper)).t()
			rowNorms, colNorms, one := make([]float64, n), make([]float64, n), identity(n, n)
			for i := range n {
				for k, factor := range g.cols {
					rowNorms[i], colNorms[i] = math.Hypot(rowNorms[i], cmplx.Abs(g.a[i][k])/factor), math.Hypot(colNorms[i], cmplx.Abs(x[i][k])*factor)
				}
			}
			return worst(n, n, func(i, j int) float64 { return excess(one[i][j], g.a[i], x[j]) / (rowNorms[i] * colNorms[j]) })
		},
	}
}

// QR's error is |AᴴA - RᴴR| over the norms of those two columns of A.
func qrMethod[T dense.Number](t *testing.T) method[T] {
	return method[T]{
		func(dev *device.Device, m dense.View[T], opts ...dense.Option) []int {
			require.NoError(t, failure(dense.QR(t.Context(), dev, m, opts...)))
			return nil
		},
		func(n int, data []float64) []int {
			lapack.Implementation{}.Dgeqrf(n, n, data, n, make([]float64, n), make([]float64, 64*n), 64*n)
			return nil
		},
		func(g graded, factors dense.View[T], _ []int) float64 {
			r, n := upperOf(factors), len(g.a)
			left, right := slices.Concat(g.a, r).h(), slices.Concat(g.a, r.times(-1)).t()
			norms := make([]float64, n)
			for j := range norms {
				norms[j] = math.Sqrt(excess(0, left[j][:n], right[j]))
			}
			return worst(n, n, func(i, j int) float64 { return excess(0, left[i][:n+min(i, j)+1], right[j]) / (norms[i] * norms[j]) })
		},
	}
}

// requireAsAccurateAsLAPACK requires a backward error of at most twice LAPACK's, or 4 units of
// roundoff. gonum has no complex LAPACK, so the device's native arithmetic in one tile stands in for that.
func (m method[T]) requireAsAccurateAsLAPACK(t *testing.T, dev *device.Device, name string, g graded, edge int) {
	ours, theirs := m.errors(t, dev, name, g, edge)
	assert.LessOrEqual(t, ours, max(2*theirs, 4), name)
}

func (m method[T]) errors(t *testing.T, dev *device.Device, name string, g graded, edge int) (ours, theirs float64) {
	n := len(g.a)
	data := make([]T, n*n)
	factors, integer := dense.NewView(n, n, data, n), view[T](g.a)
	require.NoError(t, integer.CopyTo(factors))
	var pivots []int
	if numbers, isReal := any(data).([]float64); isReal {
		pivots = m.lapack(n, numbers)
	} else {
		pivots = m.ours(dev, factors, natively, dense.TileEdge(n))
	}
	theirs, ours = m.backward(g, factors, pivots), m.backward(g, integer, m.ours(dev, integer, inIntegers, dense.TileEdge(edge)))
	t.Logf("%s: %.3g units of roundoff, and LAPACK %.3g", name, ours, theirs)
	return ours, theirs
}

func TestIntegerBackwardErrors(t *testing.T) {
	eachDouble(t, testBackwardErrors[float64], testBackwardErrors[complex128])
}

func testBackwardErrors[T dense.Number](t *testing.T, dev *device.Device) {
	n, edge := 150, 32
	if testing.Short() {
		n, edge = 40, 8
	}
	random, points := noise[T](seeded(21), n, n), noise[complex128](seeded(22), 1, n)[0]
	kernel := refFrom(n, n, func(i, j int) complex128 {
		d := points[i] - points[j]
		wave := block.Widen(block.Narrow[T](cmplx.Rect(1, real(d))))
		return wave * complex(math.Exp(-real(d*cmplx.Conj(d))), 0)
	}).plus(identity(n, n).times(1e-10))
	wishart := refOf(view[T](random.h().mul(random).plus(identity(n, n))).Hermitian(blas.Upper))
	for name, g := range map[string]graded{
		"a Gaussian kernel": grade(kernel, 0, 0), "a graded kernel": grade(kernel, 16, 16),
		"a Wishart matrix": grade(wishart, 0, 0), "a graded Wishart matrix": grade(wishart, 100, 100),
	} {
		choleskyMethod[T](t).requireAsAccurateAsLAPACK(t, dev, "Cholesky of "+name, g, edge)
		if dev.CUDA() == nil { // A kernel's residual varies by more than twice with the last bits of its factor.
			inverseMethod[T](t).requireAsAccurateAsLAPACK(t, dev, "the inverse of "+name, g, edge)
		}
	}
	for name, g := range map[string]graded{
		"a random matrix": grade(random, 0, 0), "a Gaussian kernel": grade(kernel, 0, 0),
		"graded rows": grade(random, 100, 0), "graded columns": grade(random, 0, 100), "graded rows and columns": grade(random, 100, 100),
	} {
		luMethod[T](t).requireAsAccurateAsLAPACK(t, dev, "LU of "+name, g.normwise(), edge)
		qrMethod[T](t).requireAsAccurateAsLAPACK(t, dev, "QR of "+name, g, edge)
	}
	// Partial pivoting promises nothing for small rows. Balanced products keep them within
	// two digits of LAPACK's, even where a tile spans twenty decades; others would lose them all.
	ours, theirs := luMethod[T](t).errors(t, dev, "LU by rows", grade(random, 100, 100), edge)
	assert.Less(t, ours, 100*theirs)
}

// A graded system is solved as well as the same one without its grading.
func TestIntegerSolvesOfGradedSystems(t *testing.T) {
	const n, edge = 70, 32
	ctx, dev, opts := t.Context(), devicetest.CPU(t), []dense.Option{inIntegers, dense.TileEdge(edge), dense.Unchecked()}
	a, x := noise[float64](seeded(23), n, n), noise[float64](seeded(24), n, edge)
	a = a.plus(a.h()).plus(identity(n, n).times(n))
	g := grade(a, 100, 100)
	byRows := func(m ref, power float64) ref {
		return m.apply(func(i, _ int, x complex128) complex128 { return x * complex(math.Pow(g.rows[i], power), 0) })
	}
	cholesky, errCholesky := dense.HermitianCholesky(ctx, dev, view[float64](g.a), opts...)
	lu, errLU := dense.LU(ctx, dev, view[float64](g.a), opts...)
	require.NoError(t, errCholesky)
	require.NoError(t, errLU)
	for name, solve := range map[string]func(b dense.View[float64]) error{
		"Cholesky":       func(b dense.View[float64]) error { return cholesky.Solve(ctx, b) },
		"LU":             func(b dense.View[float64]) error { return lu.Solve(ctx, b) },
		"LU, transposed": func(b dense.View[float64]) error { return lu.SolveTrans(ctx, blas.Trans, b) },
	} {
		b := view[float64](byRows(a.mul(x), 1))
		require.NoError(t, solve(b))
		assert.Less(t, byRows(refOf(b), 1).distance(x)/x.norm(), 1e-11, name)
	}
}

// published reads a square matrix in Matrix Market's coordinate format.
func published(t *testing.T, path ...string) graded {
	text, err := os.ReadFile(testenv.Data(t, append([]string{"matrices"}, path...)...))
	require.NoError(t, err)
	banner, _, _ := strings.Cut(string(text), "\n")
	var a ref
	for line := range strings.Lines(string(text)) {
		var i, j int
		var re, im float64
		if fields, _ := fmt.Sscan(line, &i, &j, &re, &im); fields < 3 {
			continue
		}
		if a == nil {
			a = identity(i, j).times(0)
		} else if a[i-1][j-1] = complex(re, im); strings.Contains(banner, "symmetric") {
			a[j-1][i-1] = complex(re, im)
		}
	}
	return grade(a, 0, 0)
}

func TestIntegerBackwardErrorsOfPublishedMatrices(t *testing.T) {
	testenv.Slow(t)
	west, young, stiffness := published(t, "general", "west0479.mtx"), published(t, "general", "young1c.mtx"), published(t, "bcsstk13.mtx")
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		luMethod[float64](t).requireAsAccurateAsLAPACK(t, dev, "LU of west0479", west, 64)
		qrMethod[float64](t).requireAsAccurateAsLAPACK(t, dev, "QR of west0479", west, 64)
		luMethod[complex128](t).requireAsAccurateAsLAPACK(t, dev, "LU of young1c", young, 128)
		qrMethod[complex128](t).requireAsAccurateAsLAPACK(t, dev, "QR of young1c", young, 128)
		choleskyMethod[float64](t).requireAsAccurateAsLAPACK(t, dev, "Cholesky of bcsstk13", stiffness, 256)
	})
}
