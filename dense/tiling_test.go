package dense

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/test/devicetest"
)

func TestAutoIsNativeUnlessIntegersAreFasterAndItsPromiseAllows(t *testing.T) {
	const n, budget = 49152, 8 << 30
	chosen := func(_ int, a Arithmetic) Arithmetic { return a }
	assert.Equal(t, Integer, chosen(tiling[float64](choleskyWork(n), gaming, budget, Auto)))
	assert.Equal(t, Integer, chosen(tiling[float64](solveWork(n, n), gaming, budget, Auto)))
	assert.Equal(t, Native, chosen(tiling[float64](choleskyWork(n), gaming, budget, Native)))
	assert.Equal(t, Native, chosen(tiling[float32](choleskyWork(n), gaming, budget, Integer)))
	assert.Equal(t, Native, chosen(tiling[float64](work{m: n, k: n, n: n}, gaming, budget, Auto)), "a plain product")
	assert.Equal(t, Native, chosen(tiling[float64](gramWork(n, n), gaming, budget, Auto)))
	assert.Equal(t, Native, chosen(tiling[float64](solveWork(n, 1), gaming, budget, Auto)), "a narrow solve")
	assert.Equal(t, Native, chosen(tiling[float64](choleskyWork(300), hopper, budget, Auto)))

	assert.Equal(t, Native, chosen(tiling[float64](solveWork(n, 200), gaming, budget, Auto)), "its products would be native")
	assert.Equal(t, Native, chosen(tiling[float64](choleskyWork(0), gaming, budget, Auto)))

	slow := gaming
	slow.int8OpsPerSecond = 14 * slow.FlopsPerSecond
	assert.Equal(t, Native, chosen(tiling[float64](choleskyWork(n), slow, budget, Auto)))
	assert.Equal(t, Integer, chosen(tiling[float64](choleskyWork(n), slow, budget, Integer)))

	inFile := choleskyWork(n)
	inFile.homes = fileHomes
	assert.Equal(t, Integer, chosen(tiling[float64](choleskyWork(n), hopper, budget, Auto)))
	assert.Equal(t, Native, chosen(tiling[float64](inFile, hopper, budget, Auto)), "the disk is the limit")
	assert.Equal(t, Integer, chosen(tiling[float64](inFile, gaming, budget, Auto)))
	ordinary := loading(choleskyWork(65536), NewView(1, 1, []float64{1}, 1))
	assert.Equal(t, Integer, chosen(tiling[float64](choleskyWork(65536), hopper, 7<<29, Auto)))
	assert.Equal(t, Native, chosen(tiling[float64](ordinary, hopper, 7<<29, Auto)), "staging is the limit")

	for _, cols := range []int{512, 2048, 4096} {
		for _, room := range []int64{1 << 30, 7 << 29, 64 << 30} {
			assert.Equal(t, Native, chosen(tiling[float64](qrWork(1<<20, cols), hopper, room, Auto)), "panels are most of a tall QR of %d columns in %d", cols, room)
		}
	}

	cpu := devicetest.CPU(t)
	edge, a := CholeskyTiling[float64](cpu, n, budget, Auto)
	assert.Equal(t, Native, a)
	assert.Equal(t, CholeskyEdge[float64](cpu, n, budget), edge)
}

func TestIntegersTakeWiderTilesOfAPinnedMatrixIfTheLinkIsTheLimit(t *testing.T) {
	const triangle = 4 * 65536 * 65537
	for _, c := range []struct {
		homes      homes
		budget     int64
		edge       int
		arithmetic Arithmetic
	}{
		{tiledHomes, triangle / 5, 2048, Integer},
		{pinnedHomes, triangle / 5, 4096, Integer},
		{pinnedHomes, triangle, 2048, Integer},
		{pinnedHomes, triangle / 10, 2048, Native},
	} {
		w := choleskyWork(65536)
		w.homes = c.homes
		edge, chosen := tiling[float64](w, hopper, c.budget, Auto)
		assert.Equal(t, c.edge, edge, "%+v", c)
		assert.Equal(t, c.arithmetic, chosen, "%+v", c)
	}
}

func TestDeepTilesAreMergedOnlyIfThereAreMany(t *testing.T) {
	products := func(edge, depth int) (count int) {
		deep := simulated[float64]{record: func(r *recorder[float64], matrix func(Shape) Operand[float64], edge int) error {
			return r.product(1, matrix(General(edge, depth*edge, edge)), matrix(General(depth*edge, edge, edge)), 0, matrix(General(edge, edge, edge)))
		}}
		for _, task := range deep.workload(t, hopper, edge, Integer).Tasks {
			if task.Name == integerTask+"gemm" {
				count++
			}
		}
		return count
	}
	assert.Equal(t, 8, products(2048, 16))
	assert.Equal(t, 16, products(4096, 16))
	assert.Equal(t, 9, products(4096, 18))
}

// The callers of CholeskyTiling and the like cannot fall back as a call does.
func TestAutoChoosesIntegersOnlyWhereTheyFit(t *testing.T) {
	const n = 8192
	chosen := 0
	for _, o := range []simulated[float64]{simulatedCholesky[float64](n), simulatedLU[float64](n), simulatedQR[float64](n)} {
		for budget := int64(96 << 20); budget < 1<<30; budget += budget / 2 {
			if edge, a := tiling[float64](o.work, gaming, budget, Auto); a == Integer {
				chosen++
				assert.LessOrEqual(t, o.workload(t, gaming, edge, a).MinimumBytes(), budget-graphexec.BLAS().WorkspaceBytes)
			}
		}
	}
	assert.Positive(t, chosen)
}

// compare requires that the plan in integers take at most the given share of the native
// one's simulated time, and that Auto choose it where that is a clear gain and nowhere else.
func (o simulated[T]) compare(t *testing.T, s speeds, budget int64, most float64) {
	seconds := func(asked Arithmetic) float64 {
		edge, chosen := tiling[T](o.work, s, budget, asked)
		return o.seconds(t, s, budget, edge, chosen)
	}
	ratio := seconds(Integer) / seconds(Native)
	_, chosen := tiling[T](o.work, s, budget, Auto)
	t.Logf("integers take %.3f of the native time, and Auto is %v", ratio, chosen)
	assert.LessOrEqual(t, ratio, most)
	if ratio > 0.97 || !o.work.solves {
		assert.Equal(t, Native, chosen)
	} else if ratio < 0.8 {
		assert.Equal(t, Integer, chosen)
	}
}

// The first cases are those of "cuflume bench" and of the Gaussian-process example.
func TestSimulatedIntegerPlans(t *testing.T) {
	const triangle, gib = 4 * 65536 * 65537, 1 << 30
	for i, c := range []struct {
		name    string
		compare func(*testing.T, speeds, int64, float64)
		card    speeds
		budget  int64
		most    float64
	}{
		{"Cholesky in 50%", simulatedCholesky[float64](65536).compare, hopper, triangle / 2, 0.74},
		{"complex product in 30%", simulatedProduct[complex128](16384).compare, hopper, 3 * 16 << 28 * 3 / 10, 0.60},
		{"Cholesky in 20%", simulatedCholesky[float64](65536).compare, hopper, triangle / 5, 0.87},
		{"product in 15%", simulatedProduct[float64](32768).compare, hopper, 3 * 8 << 30 * 15 / 100, 0.72},
		{"Gaussian process", simulatedCholesky[float64](150000).compare, hopper, 16 * gib, 0.66},
		{"LU in 20%", simulatedLU[float64](49152).compare, hopper, 8 * 49152 * 49152 / 5, 0.94},
		{"complex LU in 20%", simulatedLU[complex128](32768).compare, hopper, 16 << 30 / 5, 0.82},
		{"complex LU in 50%", simulatedLU[complex128](32768).compare, hopper, 16 << 30 / 2, 0.65},
		{"Cholesky in 7%", simulatedCholesky[float64](65536).compare, hopper, triangle * 7 / 100, 2},
		{"small Cholesky", simulatedCholesky[float64](12288).compare, hopper, 64 * gib, 1.3},
		{"inverse in 20%", simulatedInverse[float64](65536).compare, hopper, triangle / 5, 0.85},
		{"inverse in 50%", simulatedInverse[float64](65536).compare, hopper, triangle / 2, 0.80},
		{"inverse that fits", simulatedInverse[float64](49152).compare, hopper, 64 * gib, 0.83},
		{"wide solve in 20%", simulatedSolve[float64](65536, 16384).compare, hopper, 24 * gib / 5, 1.1},
		{"wide solve in 50%", simulatedSolve[float64](65536, 16384).compare, hopper, 12 * gib, 0.85},
		{"solve that the link limits", simulatedSolve[float64](8192, 262144).compare, hopper, 24 * gib, 1.05},
		{"QR in 50%", simulatedQR[float64](32768).compare, hopper, 4 * gib, 1.5},
		{"complex QR in 50%", simulatedQR[complex128](24576).compare, hopper, 9 * gib / 2, 1.2},
		{"Cholesky with weak float64", simulatedCholesky[float64](49152).compare, gaming, 4 * gib, 0.12},
		{"inverse with weak float64", simulatedInverse[float64](32768).compare, gaming, 4 * gib, 0.15},
		{"LU with weak float64", simulatedLU[float64](32768).compare, gaming, 4 * gib, 0.2},
		{"QR with weak float64", simulatedQR[float64](24576).compare, gaming, 4 * gib, 0.5},
	} {
		if i < 2 || !testing.Short() {
			t.Run(c.name, func(t *testing.T) { c.compare(t, c.card, c.budget, c.most) })
		}
	}
}
