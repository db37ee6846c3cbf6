package survey

import "strings"

// product adds ab to c, or overwrites c with it. The shape is m, n and k, and loops names them from the outermost, as in "kij".
func (p *program) product(c, a, b *grid, shape [3]int, loops string, overwrite bool) {
	for n := range shape[0] * shape[1] * shape[2] {
		var index [3]int
		for depth := 2; depth >= 0; depth-- {
			loop := strings.IndexByte("ijk", loops[depth])
			index[loop], n = n%shape[loop], n/shape[loop]
		}
		i, j, k := index[0], index[1], index[2]
		p.accumulate(overwrite && k == 0, 1, c.at(i, j), a.at(i, k), b.at(k, j))
	}
}

// syrk adds to the triangle c the product of the transpose of a, which has k rows, and a.
func (p *program) syrk(c, a *grid, n, k int) {
	for l := range k {
		for i := range n {
			for j := range i {
				p.update(1, c.at(i, j), a.at(l, i), a.at(l, j))
			}
			p.update(0.5, c.at(i, i), a.at(l, i))
		}
	}
}

// solve divides x, which has the given columns, by the lower triangle a or by its transpose.
func (p *program) solve(a, x *grid, n, columns int, transposed bool) {
	for step := range n {
		for j := range columns {
			k := step
			if transposed {
				k = n - 1 - step
			}
			p.update(2, x.at(k, j), a.at(k, k))
			for i := range n {
				if i != k && i < k == transposed {
					p.update(1, x.at(i, j), a.at(max(i, k), min(i, k)), x.at(k, j))
				}
			}
		}
	}
}

// layers multiplies a batch by one square matrix after another.
func (p *program) layers(count, batch, n int) {
	x := tiles()
	for layer := range count {
		y := &grid{bytes: tileBytes, temporary: layer < count-1}
		p.product(y, x, tiles(), [3]int{batch, n, n}, "ijk", true)
		x = y
	}
}

// attention forms the scores of each block of queries with each block of keys, and folds them into the result.
func (p *program) attention(n int) {
	queries, keys, values, scores, result := tiles(), tiles(), tiles(), temporaries(), tiles()
	for i := range n {
		for j := range n {
			p.set(1, scores.at(j), queries.at(i), keys.at(j))
		}
		for j := range n {
			p.accumulate(j == 0, 1, result.at(i), scores.at(j), values.at(j))
		}
	}
}

// allPairs lets each block of bodies act on each other one. With mutual, one task serves both.
func (p *program) allPairs(n int, mutual bool) {
	bodies, forces := tiles(), tiles()
	for i := range n {
		for j := range n {
			if pair := []array{forces.at(i), forces.at(j)}; !mutual {
				p.accumulate(j == 0, 1, forces.at(i), bodies.at(i), bodies.at(j))
			} else if j < i {
				p.task(2, append(pair, bodies.at(i), bodies.at(j)), pair...)
			}
		}
	}
}

// search runs queries against one database, which is some hundredths of all the bytes.
// They take as long in all as loading everything once, and none can start before the database is loaded.
func (p *program) search(queries, percent int) {
	database, inputs, hits := &grid{bytes: int64(queries * tileBytes * percent / (100 - percent))}, tiles(), &grid{bytes: tileBytes / 1024}
	units := (tileBytes + float64(database.bytes)/float64(queries)) / loadRate / unit
	for q := range queries {
		p.set(units, hits.at(q), inputs.at(q), database.at())
	}
}
