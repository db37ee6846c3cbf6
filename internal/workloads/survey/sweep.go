package survey

import "fmt"

// A sweep is a number of time steps on a grid of slabs, between two buffers unless it works in place.
type sweep struct {
	sides        [3]int // 0 counts as 1
	steps, reach int
	style        style
}

type style string

const (
	star        style = "star"         // reads its neighbours along each axis
	box         style = "box"          // and along the diagonals
	periodic    style = "periodic"     // a star on a torus
	zigzag      style = "zigzag"       // a star whose odd steps are listed backwards
	halos       style = "halos"        // a star that reads only its neighbours' edges
	gaussSeidel style = "gauss-seidel" // a star in place
	redBlack    style = "red-black"    // the same, every other slab first
)

func (s sweep) String() string {
	return fmt.Sprintf("%s-%dx%dx%d-reach%d-steps%d", s.style, s.sides[0], max(1, s.sides[1]), max(1, s.sides[2]), s.reach, s.steps)
}

func (p *program) sweep(s sweep) {
	sides := [3]int{s.sides[0], max(1, s.sides[1]), max(1, s.sides[2])}
	slabs := [2]*grid{{bytes: tileBytes, temporary: s.steps%2 == 1}, {bytes: tileBytes, temporary: s.steps%2 == 0}}
	edges := slabs
	switch s.style {
	case halos:
		edges = [2]*grid{{bytes: tileBytes / 32, temporary: true}, {bytes: tileBytes / 32, temporary: true}}
	case gaussSeidel, redBlack:
		slabs[0] = tiles()
		slabs[1], edges = slabs[0], [2]*grid{slabs[0], slabs[0]}
	default:
	}
	for step := range s.steps {
		from, to := step%2, 1-step%2
		for n := range sides[0] * sides[1] * sides[2] {
			at := [3]int{n / sides[2] / sides[1], n / sides[2] % sides[1], n % sides[2]}
			reads, writes := []array{{slabs[from], at}}, []array{{slabs[to], at}}
			for _, neighbour := range s.neighbours(at, sides) {
				reads = append(reads, array{edges[from], neighbour})
			}
			if s.style == halos {
				writes = append(writes, array{edges[to], at})
			}
			t := p.task(1, reads, writes...)
			if t.rank[0] = step; s.style == redBlack {
				t.rank[1] = (at[0] + at[1] + at[2]) % 2
			} else if s.style == zigzag {
				t.rank[1] = -n * from
			}
		}
	}
}

func (s sweep) neighbours(at, sides [3]int) (list [][3]int) {
	width := 2*s.reach + 1
	for n := range width * width * width {
		neighbour, axes, inside := at, 0, true
		for axis := range at {
			offset := n%width - s.reach
			if n /= width; offset == 0 {
				continue
			}
			axes++
			if neighbour[axis] += offset; s.style == periodic && sides[axis] > 1 {
				neighbour[axis] = (neighbour[axis] + sides[axis]) % sides[axis]
			}
			inside = inside && 0 <= neighbour[axis] && neighbour[axis] < sides[axis]
		}
		if inside && (axes == 1 || axes > 1 && s.style == box) {
			list = append(list, neighbour)
		}
	}
	return list
}

// butterflies is a fast Fourier transform in place of 2 to the power of levels blocks.
func (p *program) butterflies(levels int) {
	x := tiles()
	for level := range levels {
		for i := range 1 << levels {
			if pair := []array{x.at(i), x.at(i | 1<<level)}; pair[0] != pair[1] {
				p.task(2, pair, pair...)
			}
		}
	}
}

// wavefront fills a table, as in sequence alignment. Each tile needs those above it and to its left.
func (p *program) wavefront(n int) {
	table, first, second := tiles(), tiles(), tiles()
	for i := range n {
		for j := range n {
			reads := []array{first.at(i), second.at(j)}
			if i > 0 {
				reads = append(reads, table.at(i-1, j))
			}
			if j > 0 {
				reads = append(reads, table.at(i, j-1))
			}
			p.set(2, table.at(i, j), reads...)
		}
	}
}

// adjoint takes a row of slabs forwards in time, and keeps every step for the way back.
func (p *program) adjoint(slabs, steps int) {
	state, gradient := temporaries(), [2]*grid{tiles(), temporaries()}
	around := func(g *grid, i, step int) []array {
		return []array{g.at(max(i-1, 0), step), g.at(i, step), g.at(min(i+1, slabs-1), step)}
	}
	for step := range steps {
		for i := range slabs {
			p.set(1, state.at(i, step+1), around(state, i, step)...)
		}
	}
	for step := steps; step > 0; step-- {
		for i := range slabs {
			p.set(2, gradient[1-step%2].at(i), append(around(gradient[step%2], i, 0), state.at(i, step))...)
		}
	}
}
