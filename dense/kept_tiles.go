package dense

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/blas"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/dense/internal/factorfile"
	"github.com/cuflume/cuflume/internal/memory/arrays"
	"github.com/cuflume/cuflume/internal/memory/disk"
	"github.com/cuflume/cuflume/internal/memory/hostmem"
	"github.com/cuflume/cuflume/internal/tiles"
	"github.com/cuflume/cuflume/memmgr"
)

// keptTiles is the storage of a factor on disk.
//
// While the factor is made, a tile that has not been written yet is read from the matrix. So the
// program is that of a factorisation in place, and has the same plan, with no task that copies.
type keptTiles[T Number] struct {
	file *factorfile.File
	// source is the matrix, transposed if the tiles are, until the factor is complete.
	source View[T]
	// sourceBytes counts what has been read of it.
	sourceBytes atomic.Int64
	// diagonals has the diagonal of each tile on the diagonal whose last value has been seen.
	diagonals [][]T
	// pivots, if set, are those of an LU factorisation. The rows of L are then read in their final order.
	pivots []int
}

func newKeptTiles[T Number](file *factorfile.File, a View[T]) *keptTiles[T] {
	if file.ByColumns {
		a = a.T()
	}
	return &keptTiles[T]{file: file, source: a, diagonals: make([][]T, cut{min(file.Rows, file.Cols), file.Edge}.count())}
}

// shape returns that of the tiles as they are stored.
func (k *keptTiles[T]) shape() Shape {
	shape, triangle := General(k.file.Rows, k.file.Cols, k.file.Edge), blas.Upper
	if k.file.ByColumns {
		shape.Rows, shape.Cols, triangle = shape.Cols, shape.Rows, blas.Lower
	}
	if k.file.Method == factorfile.Cholesky {
		shape.Uplo = triangle
	}
	return shape
}

// view returns the matrix that holds the factors.
func (k *keptTiles[T]) view() View[T] {
	v := viewOnDisk[T](k.shape().Rows, k.shape().Cols, k)
	if k.file.ByColumns {
		v = v.T()
	}
	if k.file.Method == factorfile.Cholesky {
		return v.as(block.Upper)
	}
	return v
}

// flipped turns a tile as it is stored into the tile as it is seen, and back.
func (k *keptTiles[T]) flipped(b Block) Block {
	if k.file.ByColumns {
		return b.transposed()
	}
	return b
}

// keptTile is one of the tiles, and the [arrays.Copier] of its array.
type keptTile[T Number] struct {
	*keptTiles[T]
	Block                  // As it is stored.
	slot  *factorfile.Slot // Nil on the missing side of a triangle.
}

func (k *keptTiles[T]) tile(i, j int) keptTile[T] {
	shape := k.shape()
	b := Block{i, j, i * shape.Edge, j * shape.Edge, cut{shape.Rows, shape.Edge}.length(i), cut{shape.Cols, shape.Edge}.length(j)}
	return keptTile[T]{k, b, k.file.Slot(factorfile.Tiles, k.flipped(b).I, k.flipped(b).J)}
}

func (k *keptTiles[T]) all() iter.Seq[keptTile[T]] {
	return func(yield func(keptTile[T]) bool) {
		for b := range k.shape().Blocks() {
			if !yield(k.tile(b.I, b.J)) {
				return
			}
		}
	}
}

func (t keptTile[T]) Read(ctx context.Context, dst []byte) error {
	switch {
	case t.slot == nil:
		clear(dst)
		return nil
	case t.pivots != nil:
		return t.readReordered(ctx, arrays.Cast[T](dst))
	case t.slot.HasValue():
		return t.slot.Read(ctx, dst)
	}
	return t.readSource(ctx, dst)
}

func (t keptTile[T]) readSource(ctx context.Context, dst []byte) error {
	if err := t.source.copyPart(ctx, t.matrix(arrays.Cast[T](dst)), t.Row, t.Col); err != nil {
		return err
	}
	return t.noteSource(dst)
}

func (t keptTile[T]) noteSource(value []byte) error {
	t.sourceBytes.Add(int64(len(value)))
	return t.slot.SetSource(value)
}

func (t keptTile[T]) Source() (*disk.File, disk.Rows) {
	file, ok := t.source.disk.(flatFile[T])
	if !ok || t.source.m.Has(block.Transposed) || t.source.needsMirror(t.Block) || t.slot.HasValue() {
		return nil, disk.Rows{}
	}
	return file.handle.File, file.rowsOf(t.Block)
}

func (t keptTile[T]) Accept(ctx context.Context, value []byte) error {
	if err := t.source.interpret(ctx, t.Block, arrays.Cast[T](value)); err != nil {
		return err
	}
	return t.noteSource(value)
}

func (t keptTile[T]) Write(ctx context.Context, value []byte, last bool) error {
	if last {
		t.noteDiagonal(value)
	}
	return t.slot.Write(ctx, value, last)
}

// matrix returns the tile as it is stored, with its elements in data.
func (t keptTile[T]) matrix(data []T) block.Matrix[T] { return NewView(t.Rows, t.Cols, data, t.Cols).m }

// seen is matrix for the tile as it is seen.
func (t keptTile[T]) seen(data []T) block.Matrix[T] {
	if t.file.ByColumns {
		return t.matrix(data).T()
	}
	return t.matrix(data)
}

func (t keptTile[T]) noteDiagonal(value []byte) {
	if t.I == t.J {
		diagonal := make([]T, min(t.Rows, t.Cols))
		block.Host[T]().Combine(1, t.matrix(arrays.Cast[T](value)).Diagonal(), 0, NewView(len(diagonal), 1, diagonal, 1).m)
		t.diagonals[t.I] = diagonal
	}
}

// readReordered is Read with the interchanges of later columns of tiles, which the file lacks.
// It may read every tile of its column from the diagonal down.
func (t keptTile[T]) readReordered(ctx context.Context, dst []T) error {
	seen, edge := t.flipped(t.Block), t.file.Edge
	origins := make([]int, t.file.Rows)
	for i := range origins {
		origins[i] = i
	}
	for i := seen.Col + seen.Cols; i < len(t.pivots); i++ {
		origins[i], origins[t.pivots[i]] = origins[t.pivots[i]], origins[i]
	}
	wanted := map[int][]int{} // The rows of this tile, by the tile that has them.
	for i, origin := range origins[seen.Row:][:seen.Rows] {
		wanted[origin/edge] = append(wanted[origin/edge], i)
	}
	buffer := make([]T, min(edge, t.file.Rows)*seen.Cols)
	for k, rows := range wanted {
		at := t.flipped(Block{I: k, J: seen.J})
		other := t.tile(at.I, at.J)
		if err := other.slot.Read(ctx, arrays.Cast[byte](buffer[:other.Len()])); err != nil {
			return err
		}
		for _, i := range rows {
			block.Host[T]().Combine(1, other.seen(buffer).RowsFrom(origins[seen.Row+i]%edge, 1), 0, t.seen(dst).RowsFrom(i, 1))
		}
	}
	return nil
}

func (k *keptTiles[T]) read(ctx context.Context, b Block, dst []T) error { //nolint:unused // It implements the generic storage.
	edge, to := k.file.Edge, NewView(b.Rows, b.Cols, dst, b.Cols).m
	buffer := make([]T, k.tile(0, 0).Len())
	for i := b.Row / edge; i <= (b.Row+b.Rows-1)/edge; i++ {
		for j := b.Col / edge; j <= (b.Col+b.Cols-1)/edge; j++ {
			t := k.tile(i, j)
			if err := t.Read(ctx, arrays.Cast[byte](buffer[:t.Len()])); err != nil {
				return err
			}
			row, col := max(b.Row, t.Row), max(b.Col, t.Col)
			rows, cols := min(b.Row+b.Rows, t.Row+t.Rows)-row, min(b.Col+b.Cols, t.Col+t.Cols)-col
			block.Host[T]().Combine(1, t.matrix(buffer).Part(row-t.Row, col-t.Col, rows, cols), 0, to.Part(row-b.Row, col-b.Col, rows, cols))
		}
	}
	return nil
}

func (k *keptTiles[T]) readEdge() int { return k.file.Edge } //nolint:unused // It implements the generic storage.

// edgeError says that an operation must cut its matrices as a factor on disk is cut.
type edgeError struct{ edge int }

func (e *edgeError) Error() string {
	return fmt.Sprintf("%v: a factor on disk has tiles of %d, and the other matrices cannot be cut so", ErrShape, e.edge)
}

func (*edgeError) Unwrap() error { return ErrShape }

func (k *keptTiles[T]) inTiles(mem *memmgr.Manager, name string, shape Shape) (*Tiled[T], error) { //nolint:unused // It implements the generic storage.
	if shape.Edge != k.file.Edge || shape.height() != k.file.Edge {
		return nil, &edgeError{k.file.Edge}
	}
	return Assemble(k.shape(), func(b Block) (*memmgr.Array[T], error) {
		t := k.tile(b.I, b.J)
		return slotArray[T](mem, tiles.Name(name, b.I, b.J), k.file, t.slot, t)
	})
}

// slotArray returns the array whose home is a slot of file.
func slotArray[E any](mem *memmgr.Manager, name string, file *factorfile.File, slot *factorfile.Slot, keeper arrays.Keeper) (*memmgr.Array[E], error) {
	n := int(slot.Bytes / arrays.SizeOf[E]())
	array, err := memmgr.RegisterFile[E](mem, name, file.OS(), slot.Offset, 1, n, n)
	if err == nil {
		arrays.Of(array).Keeper = keeper
	}
	return array, err
}

// withBuffer calls f with room for the largest slot, which it then gives back to the system.
func (k *keptTiles[T]) withBuffer(f func(buffer []byte) error) error {
	var bytes int64
	for _, slot := range k.file.Slots() {
		bytes = max(bytes, slot.PaddedBytes())
	}
	pages, err := hostmem.Map(bytes)
	if err != nil {
		return err
	}
	return errors.Join(f(pages.Data), pages.Unmap())
}

// verify checks all the work in the file, and that it was done on the source. It returns the bytes that it read of the file.
func (k *keptTiles[T]) verify(ctx context.Context) (bytes int64, err error) {
	err = k.withBuffer(func(buffer []byte) error {
		for t := range k.all() {
			if !t.slot.HasSource() {
				continue
			}
			if err := t.readSource(ctx, buffer[:t.slot.Bytes]); err != nil {
				return err
			}
		}
		for _, slot := range k.file.Slots() {
			if !slot.Done() {
				continue
			}
			if err := slot.Read(ctx, buffer[:slot.PaddedBytes()]); err != nil {
				return err
			}
			if bytes += slot.Bytes; slot.Part == factorfile.Tiles && slot.I == slot.J {
				k.tile(slot.I, slot.I).noteDiagonal(buffer)
			}
		}
		return ctx.Err()
	})
	return bytes, err
}

// diagonal returns a matrix in memory that has the diagonal of the complete factor.
func (k *keptTiles[T]) diagonal(ctx context.Context) (View[T], error) {
	var err error
	if slices.ContainsFunc(k.diagonals, func(d []T) bool { return d == nil }) {
		err = k.withBuffer(func(buffer []byte) error {
			for i := range k.diagonals {
				t := k.tile(i, i)
				if err := t.slot.Read(ctx, buffer[:t.slot.Bytes]); err != nil {
					return err
				}
				t.noteDiagonal(buffer)
			}
			return nil
		})
	}
	elements := slices.Concat(k.diagonals...)
	return NewView(len(elements), len(elements), elements, 0), err // Every row is the diagonal.
}

// vectorOf returns the elements of all the slots of one part of a complete factor.
func vectorOf[E any](ctx context.Context, file *factorfile.File, part factorfile.Part) (vector []E, err error) {
	for _, slot := range file.Slots() {
		if slot.Part == part {
			piece := make([]E, slot.Bytes/arrays.SizeOf[E]())
			if err := slot.Read(ctx, arrays.Cast[byte](piece)); err != nil {
				return nil, err
			}
			vector = append(vector, piece...)
		}
	}
	return vector, nil
}
