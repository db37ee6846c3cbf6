package dense

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/internal/memory/hostmem"
)

// CopyTo sets dst, which has the same size, to v. If dst stores only a triangle, it sets that.
func (v View[T]) CopyTo(dst Matrix[T]) error {
	to, err := resultOf("the destination", dst)
	if err := cmp.Or(v.check("the view"), err, checkSameSize(v, to)); err != nil {
		return err
	}
	return v.CopyPart(context.Background(), to, 0, 0)
}

// CopyPart is [View.CopyTo] for the part of v that has dst's size and starts at (row, col). It is
// how to read a matrix on disk piece by piece. A factor is read in whole tiles, so parts that
// start and end at multiples of its TileEdge are quickest.
func (v View[T]) CopyPart(ctx context.Context, dst Matrix[T], row, col int) error {
	to, err := resultOf("the destination", dst)
	if err := cmp.Or(v.check("the view"), err); err != nil {
		return err
	}
	if row < 0 || col < 0 || row > v.m.Rows-to.m.Rows || col > v.m.Cols-to.m.Cols {
		return shapeError("%d x %d has no part of %d x %d at (%d, %d)", v.m.Rows, v.m.Cols, to.m.Rows, to.m.Cols, row, col)
	}
	if v.extent().Overlaps(to.extent()) {
		return ErrAliased
	}
	return v.copyPart(ctx, to.m, row, col)
}

// copyPart is CopyPart without the checks.
func (v View[T]) copyPart(ctx context.Context, to block.Matrix[T], row, col int) (err error) {
	if v.m.Has(block.Transposed) {
		return v.T().copyPart(ctx, to.T(), col, row)
	}
	b := Block{Row: row, Col: col, Rows: to.Rows, Cols: to.Cols}
	fault := hostmem.CatchFault(func() {
		switch {
		case v.disk == nil && (row == col || v.m.Structure() == block.General):
			block.Host[T]().Combine(1, v.m.Part(row, col, to.Rows, to.Cols), 0, to)
		case to.Form == block.General && (to.Stride == to.Cols || to.Rows == 1):
			err = v.readRows(ctx, b, to.Store.Data[to.Offset:][:b.Len()])
		default:
			var aside View[T]
			if aside, err = v.load(ctx, b); err == nil {
				block.Host[T]().Combine(1, aside.m, 0, to)
			}
		}
	})
	return cmp.Or(fault, err)
}

// load returns a copy of a block of v, as a general matrix.
func (v View[T]) load(ctx context.Context, b Block) (View[T], error) {
	if v.m.Has(block.Transposed) {
		loaded, err := v.T().load(ctx, b.transposed())
		return loaded.T(), err
	}
	loaded, err := zeros[T](b.Rows, b.Cols)
	if err != nil {
		return loaded, err
	}
	return loaded, v.copyPart(ctx, loaded.m, b.Row, b.Col)
}

func (b Block) transposed() Block { return Block{b.J, b.I, b.Col, b.Row, b.Cols, b.Rows} }

// readRows sets dst to the packed rows of a block of v, which is stored by rows.
func (v View[T]) readRows(ctx context.Context, b Block, dst []T) error {
	topRight, bottomLeft := v.m.Holds(b.Row, b.Col+b.Cols-1), v.m.Holds(b.Row+b.Rows-1, b.Col)
	switch {
	case !topRight && !bottomLeft:
	case v.disk != nil:
		if err := v.disk.read(ctx, b, dst); err != nil {
			return err
		}
	default:
		for i := range b.Rows {
			copy(dst[i*b.Cols:][:b.Cols], v.m.Store.Data[v.m.Offset+(b.Row+i)*v.m.Stride+b.Col:])
		}
	}
	return v.interpret(ctx, b, dst)
}

// needsMirror reports whether some elements of a block are stored on the other side of the diagonal.
func (v View[T]) needsMirror(b Block) bool {
	return v.m.Has(block.Hermitian) && (!v.m.Holds(b.Row, b.Col+b.Cols-1) || !v.m.Holds(b.Row+b.Rows-1, b.Col))
}

// interpret turns the packed rows of a block, as they are stored, into those that v sees.
func (v View[T]) interpret(ctx context.Context, b Block, data []T) (err error) {
	if block.IsComplex[T]() && v.m.Has(block.Conjugated) {
		for at, x := range data {
			data[at] = block.Conjugate(x)
		}
	}
	if v.m.Structure() == block.General {
		return nil
	}
	var mirror View[T]
	if v.needsMirror(b) {
		if mirror, err = v.as(v.m.Structure()&^block.Hermitian).H().load(ctx, b); err != nil {
			return err
		}
	}
	for i := range b.Rows {
		row, diagonal := data[i*b.Cols:][:b.Cols], b.Row+i-b.Col
		from, to := 0, min(max(diagonal, 0), b.Cols) // The elements that are not stored.
		if v.m.Has(block.NoUpper) {
			from, to = min(max(diagonal+1, 0), b.Cols), b.Cols
		}
		clear(row[from:to])
		for j := from; j < to && v.m.Has(block.Hermitian); j++ {
			row[j] = *block.Element(mirror.m, i, j)
		}
		switch {
		case diagonal < 0 || diagonal >= b.Cols:
		case v.m.Has(block.Unit):
			row[diagonal] = 1
		case v.m.Has(block.Hermitian):
			row[diagonal] = block.FromReal[T](block.Real(row[diagonal]))
		}
	}
	return nil
}

// checkTriangle is checkFinite and then checkDiagonal, for a square triangle that may be on disk.
func (v View[T]) checkTriangle(ctx context.Context, name string) error {
	if v.disk == nil {
		return cmp.Or(v.checkFinite(name), v.checkDiagonal())
	}
	var singular error
	c := cut{v.m.Rows, v.disk.readEdge()}
	for j := range c.count() {
		var first *NonFiniteError
		for i := range c.count() {
			if !v.m.Holds(i, j) {
				continue
			}
			b := Block{i, j, i * c.step, j * c.step, c.length(i), c.length(j)}
			part, err := v.load(ctx, b)
			if err != nil {
				return err
			}
			if bad, ok := errors.AsType[*NonFiniteError](part.checkFinite(name)); ok && (first == nil || b.Col+bad.Col < first.Col) {
				first = &NonFiniteError{name, b.Row + bad.Row, b.Col + bad.Col}
			}
			if zero, ok := errors.AsType[*SingularError](part.checkDiagonal()); ok && i == j && singular == nil {
				singular = fmt.Errorf("dense: %w", &SingularError{b.Row + zero.Index})
			}
		}
		if first != nil {
			return fmt.Errorf("dense: %w", first)
		}
	}
	return singular
}
