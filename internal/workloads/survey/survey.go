// Package survey generates programs of many kinds, shapes and loop orders, to find where the planner is weak.
package survey

import (
	"fmt"

	"github.com/cuflume/cuflume/graphexec/plan"
	"github.com/cuflume/cuflume/internal/workloads"
)

// A Case is a program, and its budget as a percentage of its arrays.
type Case struct {
	Family, Name string
	Percent      int64
	Workload     func() *plan.Workload
}

type cases []Case

func (c *cases) add(family, name string, write func(*program)) {
	*c = append(*c, Case{Family: family, Name: name, Percent: 20, Workload: func() *plan.Workload {
		var p program
		write(&p)
		return p.workload()
	}})
}

// sized adds one case for each size.
func (c *cases) sized(family, name string, write func(*program, int), sizes ...int) {
	for _, n := range sizes {
		c.add(family, fmt.Sprint(name, "-", n), func(p *program) { write(p, n) })
	}
}

// Cases returns the whole survey.
func Cases() []Case {
	var c cases
	c.factorisations()
	c.inverses()
	c.products()
	c.sweeps()
	c.workflows()
	return c
}

func (c *cases) factorisations() {
	for _, order := range []loopOrder{rightLooking, leftLooking, byColumns, byRows} {
		c.sized("cholesky", order.name, func(p *program, n int) { p.cholesky(tiles(), n, n, measured, order) }, 16, 24, 48)
		c.sized("cholesky", order.name+"-even", func(p *program, n int) { p.cholesky(tiles(), n, n, even, order) }, 18, 28)
	}
	for _, order := range []loopOrder{rightLooking, leftLooking, byRows, crout} {
		c.sized("lu", order.name, func(p *program, n int) { p.lu(tiles(), n, measured, order) }, 16, 20, 32)
		c.sized("lu", order.name+"-even", func(p *program, n int) { p.lu(tiles(), n, even, order) }, 12, 13, 14, 18)
	}
	for _, shape := range [][2]int{{12, 12}, {16, 16}, {24, 24}, {48, 12}} {
		name := fmt.Sprintf("%dx%d", shape[0], shape[1])
		c.add("qr", "right-"+name, func(p *program) { p.qr(shape[0], shape[1], false, asWritten) })
		c.add("qr", "left-"+name, func(p *program) { p.qr(shape[0], shape[1], false, leftLooking) })
		c.add("qr", "tree-"+name, func(p *program) { p.qr(shape[0], shape[1], true, asWritten) })
	}
	c.sized("factor", "ldl", (*program).ldl, 16, 24, 32)
	c.sized("factor", "pivoted-lu", (*program).pivotedLU, 16, 20, 24, 32)
	c.sized("factor", "band", func(p *program, band int) { p.cholesky(tiles(), 64, band, measured, asWritten) }, 4, 8, 16, 24)
	c.sized("factor", "dissection", func(p *program, side int) { p.dissection(3, side, nil) }, 4, 6, 10)
	c.sized("factor", "cholesky-and-solves", func(p *program, columns int) {
		a, x := tiles(), tiles()
		p.cholesky(a, 24, 24, measured, asWritten)
		p.solve(a, x, 24, columns, false)
		p.solve(a, x, 24, columns, true)
	}, 2, 4, 12)
	c.sized("factor", "normal-equations", func(p *program, n int) {
		a := tiles()
		p.syrk(a, tiles(), n, 2*n)
		p.cholesky(a, n, n, measured, asWritten)
	}, 12, 20)
}

func (c *cases) inverses() {
	c.sized("inverse", "apart", (*program).invertApart, 16, 24, 40)
	c.sized("inverse", "rectangles", func(p *program, n int) { p.invertByRectangles(tiles(), n, measured) }, 16, 24, 32, 40)
	c.sized("inverse", "rectangles-even", func(p *program, n int) { p.invertByRectangles(tiles(), n, even) }, 20, 28)
	c.sized("inverse", "columns", func(p *program, n int) { p.invertByColumns(n, measured) }, 16, 24, 32, 40)
	c.sized("inverse", "columns-even", func(p *program, n int) { p.invertByColumns(n, even) }, 20, 26, 28, 34)
	c.sized("inverse", "gauss-jordan", (*program).eliminateAll, 12, 16, 20, 24)
	c.sized("inverse", "definite", func(p *program, n int) {
		a := tiles()
		p.cholesky(a, n, n, measured, asWritten)
		p.invertByRectangles(a, n, measured)
		p.square(a, n)
	}, 20, 24, 32)
}

func (c *cases) products() {
	shapes := [][3]int{{12, 12, 12}, {16, 16, 16}, {20, 20, 20}, {48, 10, 10}, {10, 48, 10}, {10, 10, 48}, {24, 24, 8}, {32, 16, 8}, {12, 20, 16}, {8, 32, 16}}
	for i, shape := range shapes {
		for j, loops := range []string{"ijk", "ikj", "jik", "jki", "kij", "kji"} {
			overwrite := (i+j)%2 == 0
			name := fmt.Sprintf("%dx%dx%d-%s-overwrite=%t", shape[0], shape[1], shape[2], loops, overwrite)
			c.add("product", name, func(p *program) { p.product(tiles(), tiles(), tiles(), shape, loops, overwrite) })
		}
	}
	c.sized("product-like", "syrk", func(p *program, n int) { p.syrk(tiles(), tiles(), n, n) }, 16, 24)
	c.sized("product-like", "solve", func(p *program, columns int) { p.solve(tiles(), tiles(), 24, columns, false) }, 4, 12, 24)
	c.sized("product-like", "layers", func(p *program, n int) { p.layers(4, 16, n) }, 6, 12)
	c.sized("product-like", "attention", (*program).attention, 32, 64)
	c.sized("product-like", "all-pairs", func(p *program, n int) { p.allPairs(n, false) }, 48, 96)
	c.sized("product-like", "mutual-pairs", func(p *program, n int) { p.allPairs(n, true) }, 48, 96)
}

func (c *cases) sweeps() {
	add := func(family string, styles []style, shape sweep) {
		for _, style := range styles {
			s := shape
			s.style = style
			c.add(family, s.String(), func(p *program) { p.sweep(s) })
		}
	}
	for _, s := range [][3]int{{24, 16, 1}, {32, 32, 1}, {48, 10, 2}, {64, 3, 1}, {64, 16, 1}, {96, 24, 1}, {128, 4, 1}, {128, 15, 3}, {128, 64, 1}, {256, 8, 1}} {
		add("row", []style{star}, sweep{sides: [3]int{s[0]}, steps: s[1], reach: s[2]})
	}
	add("row", []style{periodic, zigzag, halos, gaussSeidel, redBlack}, sweep{sides: [3]int{128}, steps: 16, reach: 1})
	for _, s := range [][3]int{{8, 8, 16}, {10, 10, 10}, {12, 12, 16}, {16, 16, 8}, {32, 8, 12}, {6, 40, 10}, {24, 24, 8}} {
		add("grid", []style{star, halos}, sweep{sides: [3]int{s[0], s[1]}, steps: s[2], reach: 1})
	}
	add("grid", []style{gaussSeidel}, sweep{sides: [3]int{12, 12}, steps: 12, reach: 1})
	add("grid", []style{box, periodic, zigzag, gaussSeidel, redBlack}, sweep{sides: [3]int{16, 16}, steps: 12, reach: 1})
	add("grid", []style{star, halos}, sweep{sides: [3]int{8, 8, 8}, steps: 8, reach: 1})
	add("grid", []style{halos}, sweep{sides: [3]int{6, 6, 6}, steps: 12, reach: 1})
	c.sized("other", "butterflies", (*program).butterflies, 7, 8, 10)
	c.sized("other", "wavefront", (*program).wavefront, 16, 40)
	c.sized("other", "adjoint", func(p *program, steps int) { p.adjoint(64, steps) }, 8, 24)
}

// workflows have a quarter of their memory. Those with a task that is too large for that are left out.
func (c *cases) workflows() {
	add := func(name string, w *plan.Workload) {
		if w.MinimumBytes() <= w.Bytes()/4 {
			*c = append(*c, Case{Family: "workflow", Name: name, Percent: 25, Workload: func() *plan.Workload { return w }})
		}
	}
	for seed := range uint64(80) {
		add(fmt.Sprint("random-", seed), workloads.Workflow(seed))
	}
	for _, percent := range []int{5, 10, 20} {
		var p program
		p.search(96, percent)
		add(fmt.Sprint("search-", percent), p.workload())
	}
}
