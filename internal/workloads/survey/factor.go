package survey

// costs holds the units of the kernels other than a product.
type costs struct{ diagonal, solve, symmetric float64 }

// measured is typical of a GPU. With even costs there is less work for each load, which is harder.
var measured, even = costs{3, 2, 0.5}, costs{1, 1, 1}

// A loopOrder ranks the update of tile (i, j) by step k.
type loopOrder struct {
	name string
	rank func(i, j, k int) [4]int
}

var (
	rightLooking = loopOrder{"right", func(i, j, k int) [4]int { return [4]int{k, min(1, min(i, j)-k), i, j} }}
	leftLooking  = loopOrder{"left", func(i, j, k int) [4]int { return [4]int{j, k, i} }}
	byColumns    = loopOrder{"columns", func(i, j, k int) [4]int { return [4]int{j, i, k} }}
	byRows       = loopOrder{"rows", func(i, j, k int) [4]int { return [4]int{i, j, k} }}
	crout        = loopOrder{"crout", func(i, j, k int) [4]int { return [4]int{min(i, j), i, j, k} }}
	asWritten    = loopOrder{"written", func(int, int, int) [4]int { return [4]int{} }}
)

// cholesky factors the tiles of a that are less than band below its diagonal.
func (p *program) cholesky(a *grid, n, band int, c costs, order loopOrder) {
	for k := range n {
		for j := k; j < min(n, k+band); j++ {
			for i := j; i < min(n, k+band); i++ {
				var t *task
				switch {
				case i == k:
					t = p.update(c.diagonal, a.at(k, k))
				case j == k:
					t = p.update(c.solve, a.at(i, k), a.at(k, k))
				case i == j:
					t = p.update(c.symmetric, a.at(i, i), a.at(i, k))
				default:
					t = p.update(1, a.at(i, j), a.at(i, k), a.at(j, k))
				}
				t.rank = order.rank(i, j, k)
			}
		}
	}
}

// ldl is a symmetric indefinite factorisation, which keeps the scaled panel in a workspace.
func (p *program) ldl(n int) {
	a, scaled := tiles(), temporaries()
	for k := range n {
		p.update(3, a.at(k, k))
		for i := k + 1; i < n; i++ {
			p.task(2, []array{a.at(k, k), a.at(i, k)}, a.at(i, k), scaled.at(i, k))
		}
		for j := k + 1; j < n; j++ {
			for i := j; i < n; i++ {
				p.update(1, a.at(i, j), a.at(i, k), scaled.at(j, k))
			}
		}
	}
}

// dissection factors a sparse matrix whose elimination tree has the given height. A node has a
// dense separator of some tiles, and is coupled to its parent's.
func (p *program) dissection(height, side int, parent *grid) {
	a, coupling := tiles(), tiles()
	if height > 0 {
		p.dissection(height-1, side, a)
		p.dissection(height-1, side, a)
	}
	p.cholesky(a, side, side, measured, asWritten)
	if parent == nil {
		return
	}
	p.solve(a, coupling, side, side, false)
	p.syrk(parent, coupling, side, side)
}

func (p *program) lu(a *grid, n int, c costs, order loopOrder) {
	for k := range n {
		for i := k; i < n; i++ {
			for j := k; j < n; j++ {
				var t *task
				switch {
				case i == k && j == k:
					t = p.update(c.diagonal, a.at(k, k))
				case i == k || j == k:
					t = p.update(c.solve, a.at(i, j), a.at(k, k))
				default:
					t = p.update(1, a.at(i, j), a.at(i, k), a.at(k, j))
				}
				t.rank = order.rank(i, j, k)
			}
		}
	}
}

// pivotedLU factors each panel in one task, and swaps the rows of a whole column in another.
func (p *program) pivotedLU(n int) {
	a, pivots := tiles(), &grid{bytes: 8 << 10}
	column := func(from, j int) (list []array) {
		for i := from; i < n; i++ {
			list = append(list, a.at(i, j))
		}
		return list
	}
	for k := range n {
		p.task(2*float64(n-k), column(k, k), append(column(k, k), pivots.at(k))...)
		for j := k + 1; j < n; j++ {
			p.task(2, append(column(k, j), pivots.at(k), a.at(k, k)), column(k, j)...)
			for i := k + 1; i < n; i++ {
				p.update(1, a.at(i, j), a.at(i, k), a.at(k, j))
			}
		}
	}
}

// qr eliminates each tile with the diagonal one or, with tree, in pairs of rows that are ever further apart.
func (p *program) qr(m, n int, tree bool, order loopOrder) {
	a, reflectors := tiles(), &grid{bytes: tileBytes / 8}
	factor := func(i, k int) {
		p.task(3, []array{a.at(i, k)}, a.at(i, k), reflectors.at(i, k, 1)).rank = order.rank(i, k, k)
		for j := k + 1; j < n; j++ {
			p.update(1, a.at(i, j), a.at(i, k), reflectors.at(i, k, 1)).rank = order.rank(i, j, k)
		}
	}
	eliminate := func(top, i, k int) {
		p.task(3, []array{a.at(top, k), a.at(i, k)}, a.at(top, k), a.at(i, k), reflectors.at(i, k)).rank = order.rank(i, k, k)
		for j := k + 1; j < n; j++ {
			pair := []array{a.at(top, j), a.at(i, j)}
			p.task(2, append(pair, a.at(i, k), reflectors.at(i, k)), pair...).rank = order.rank(i, j, k)
		}
	}
	for k := range n {
		factor(k, k)
		for i := k + 1; i < m; i++ {
			if tree {
				factor(i, k)
			} else {
				eliminate(k, i, k)
			}
		}
		for gap := 1; tree && k+gap < m; gap *= 2 {
			for i := k; i+gap < m; i += 2 * gap {
				eliminate(i, i+gap, k)
			}
		}
	}
}

// invertByRectangles inverts a triangle in place. Each step updates a rectangle.
func (p *program) invertByRectangles(a *grid, n int, c costs) {
	for k := range n {
		for i := k + 1; i < n; i++ {
			p.update(c.solve, a.at(i, k), a.at(k, k))
		}
		for i := k + 1; i < n; i++ {
			for j := range k {
				p.update(1, a.at(i, j), a.at(i, k), a.at(k, j))
			}
		}
		for j := range k {
			p.update(c.solve, a.at(k, j), a.at(k, k))
		}
		p.update(c.diagonal, a.at(k, k))
	}
}

// invertByColumns inverts a triangle in place from its last column. No two tiles of a row can advance together.
func (p *program) invertByColumns(n int, c costs) {
	a := tiles()
	for j := n - 1; j >= 0; j-- {
		for i := n - 1; i > j; i-- {
			p.update(1, a.at(i, j), a.at(i, i))
			for k := j + 1; k < i; k++ {
				p.update(1, a.at(i, j), a.at(i, k), a.at(k, j))
			}
			p.update(c.solve, a.at(i, j), a.at(j, j))
		}
		p.update(c.diagonal, a.at(j, j))
	}
}

// invertApart writes the inverse of a triangle to a second one.
func (p *program) invertApart(n int) {
	a, x := tiles(), tiles()
	for j := range n {
		for i := j; i < n; i++ {
			for k := j; k < i; k++ {
				p.accumulate(k == j, 1, x.at(i, j), a.at(i, k), x.at(k, j))
			}
			p.accumulate(i == j, 2, x.at(i, j), a.at(i, i))
		}
	}
}

// square replaces a triangle by the product of its transpose and itself.
func (p *program) square(a *grid, n int) {
	for k := range n {
		for j := range k {
			p.update(0.5, a.at(j, j), a.at(k, j))
			for i := j + 1; i < k; i++ {
				p.update(1, a.at(i, j), a.at(k, i), a.at(k, j))
			}
		}
		for j := range k {
			p.update(1, a.at(k, j), a.at(k, k))
		}
		p.update(3, a.at(k, k))
	}
}

// eliminateAll is Gauss-Jordan inversion, and also the Floyd-Warshall algorithm: each step updates every tile.
func (p *program) eliminateAll(n int) {
	a := tiles()
	for k := range n {
		p.update(3, a.at(k, k))
		for i := range n {
			if i != k {
				p.update(2, a.at(k, i), a.at(k, k))
				p.update(2, a.at(i, k), a.at(k, k))
			}
		}
		for ij := range n * n {
			if i, j := ij/n, ij%n; i != k && j != k {
				p.update(1, a.at(i, j), a.at(i, k), a.at(k, j))
			}
		}
	}
}
