package dense

import (
	"errors"
	"iter"
	"slices"

	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/arrays"
	"github.com/cuflume/cuflume/internal/tiles"
	"github.com/cuflume/cuflume/memmgr"
)

// Float is an element type.
type Float interface{ float32 | float64 }

// Tile is one tile of a matrix. A task sees its elements by rows, packed:
// element (Row+i, Col+j) of the matrix is at i*Cols+j.
type Tile[T Float] struct {
	Block
	Array *memmgr.Array[T]
}

// homeStride returns the distance between the rows of the tile's home, and
// whether its array still has the tile's size.
func (t Tile[T]) homeStride() (stride int, ok bool) {
	r := arrays.Of(t.Array)
	r.Table.Mu.Lock()
	defer r.Table.Mu.Unlock()
	size := arrays.SizeOf[T]()
	if ok = r.Bytes == int64(t.Len())*size; r.Home.Rows <= 1 {
		return t.Cols, ok
	}
	return int(r.Home.Pitch / size), ok && r.Home.Rows == int64(t.Rows)
}

func (t Tile[T]) misfit() error {
	return shapeError("tile (%d, %d) needs an array of %d x %d elements", t.I, t.J, t.Rows, t.Cols)
}

// Tiled is a matrix whose tiles are arrays of a manager.
type Tiled[T Float] struct {
	shape Shape
	tiles []Tile[T] // The whole grid by rows, with no Array where no tile exists.
	home  *memmgr.Array[T]
}

// NewTiled returns a matrix of zeros in library memory, which is pinned on a GPU.
// It lives until it or the manager is closed.
func NewTiled[T Float](mem *memmgr.Manager, name string, shape Shape) (*Tiled[T], error) {
	if err := shape.Validate(); err != nil {
		return nil, err
	}
	home, err := tiles.NewHome[T](mem, name, shape.Blocks())
	if err != nil {
		return nil, err
	}
	return assembleIn(home.Array, shape, func(b Block) (*memmgr.Array[T], error) {
		return home.Next(tiles.Name(name, b.I, b.J), b.Len())
	})
}

// Wrap returns a matrix whose tiles are parts of data, in which element (i, j)
// is at i*stride+j. Nothing is copied.
func Wrap[T Float](mem *memmgr.Manager, name string, shape Shape, data []T, stride int) (*Tiled[T], error) {
	if err := shape.Validate(); err != nil {
		return nil, err
	}
	home, err := memmgr.RegisterBlock(mem, name, data, shape.Rows, shape.Cols, stride)
	if err != nil {
		return nil, err
	}
	return assembleIn(home, shape, func(b Block) (*memmgr.Array[T], error) {
		return memmgr.RegisterBlock(mem, tiles.Name(name, b.I, b.J), data[b.Row*stride+b.Col:], b.Rows, b.Cols, stride)
	})
}

// assembleIn is Assemble for tiles that lie in home, which closes with them.
func assembleIn[T Float](home *memmgr.Array[T], shape Shape, create func(b Block) (*memmgr.Array[T], error)) (*Tiled[T], error) {
	t, err := Assemble(shape, create)
	if err != nil {
		return nil, errors.Join(err, home.Close())
	}
	t.home = home
	return t, nil
}

// Assemble returns a matrix whose tiles are the arrays that create makes, each
// of b.Rows x b.Cols elements and all of one manager. Use it for tiles that are
// temporaries, or that live on the device. On failure it closes the arrays made so far.
func Assemble[T Float](shape Shape, create func(b Block) (*memmgr.Array[T], error)) (*Tiled[T], error) {
	if err := shape.Validate(); err != nil {
		return nil, err
	}
	if create == nil {
		return nil, shapeError("it needs a function that makes its tiles")
	}
	rows, cols := shape.Grid()
	t := &Tiled[T]{shape: shape, tiles: make([]Tile[T], rows*cols)}
	for b := range shape.Blocks() {
		array, err := create(b)
		tile := Tile[T]{b, array}
		if t.tiles[b.I*cols+b.J] = tile; err == nil {
			err = t.checkTile(tile)
		}
		if err != nil {
			return nil, errors.Join(err, t.Close())
		}
	}
	return t, nil
}

func (t *Tiled[T]) checkTile(tile Tile[T]) error {
	if tile.Array == nil {
		return tile.misfit()
	}
	if tile.Array.Manager() != t.tiles[0].Array.Manager() {
		return shapeError("tile (%d, %d) belongs to another manager than the first", tile.I, tile.J)
	}
	if _, ok := tile.homeStride(); !ok {
		return tile.misfit()
	}
	return nil
}

// checkOperands returns an error unless prog and the matrices are there, and
// no tile has been resized, which would let a kernel run past its end.
func checkOperands[T Float](prog graphexec.Recorder, matrices ...*Tiled[T]) error {
	if prog == nil {
		return missing("the program")
	}
	for _, t := range matrices {
		if t == nil || t.tiles == nil {
			return errNilMatrix
		}
		for tile := range t.Tiles() {
			if err := t.checkTile(tile); err != nil {
				return err
			}
		}
	}
	return nil
}

// Shape returns the matrix's size and tiling.
func (t *Tiled[T]) Shape() Shape { return t.shape }

// Tile returns tile (i, j). Its Array is nil if it is on the missing side of a
// triangle. Tile panics if (i, j) is outside the grid.
func (t *Tiled[T]) Tile(i, j int) Tile[T] {
	_, cols := t.shape.Grid()
	return t.tiles[i*cols : (i+1)*cols][j]
}

// Tiles yields the tiles that exist, row by row.
func (t *Tiled[T]) Tiles() iter.Seq[Tile[T]] {
	return func(yield func(Tile[T]) bool) {
		for _, tile := range t.tiles {
			if tile.Array != nil && !yield(tile) {
				return
			}
		}
	}
}

// Pin page-locks the memory of a matrix from [Wrap] until the matrix is closed.
// It does nothing for other matrices.
func (t *Tiled[T]) Pin() error {
	if t.home == nil {
		return nil
	}
	return t.home.Pin()
}

// Close closes the tiles before their manager does. It is idempotent. While a
// tile is in use it does nothing and returns [memmgr.ErrBusy].
func (t *Tiled[T]) Close() error {
	for tile := range t.Tiles() {
		r := arrays.Of(tile.Array)
		r.Table.Mu.Lock()
		err := r.Usable(true)
		r.Table.Mu.Unlock()
		if errors.Is(err, memmgr.ErrBusy) {
			return err
		}
	}
	for tile := range t.Tiles() {
		if err := tile.Array.Close(); err != nil {
			return err
		}
	}
	if t.home == nil {
		return nil
	}
	return t.home.Close()
}

func (t *Tiled[T]) device() *device.Device { return t.tiles[0].Array.Manager().Device() }

// checkApart returns an error if t, which an operation writes, shares memory
// among its tiles or with one of the operands, or is tiled differently.
func (t *Tiled[T]) checkApart(operands ...*Tiled[T]) error {
	var records []*arrays.Record
	own := map[*arrays.Record]bool{}
	for tile := range t.Tiles() {
		records, own[arrays.Of(tile.Array)] = append(records, arrays.Of(tile.Array)), true
	}
	if len(own) < len(records) {
		return ErrAliased
	}
	written := slices.Repeat([]bool{true}, len(records))
	table := records[0].Table
	for _, operand := range operands {
		if operand.shape.Edge != t.shape.Edge {
			return shapeError("the tiles have edges of %d and %d; they must be equal", operand.shape.Edge, t.shape.Edge)
		}
		for tile := range operand.Tiles() {
			r := arrays.Of(tile.Array)
			switch {
			case r.Table != table:
				return shapeError("the matrices belong to different managers")
			case own[r]:
				return ErrAliased
			}
			records, written = append(records, r), append(written, false)
		}
	}
	var err error
	arrays.EachOverlap(table.Extents(records), written, func(int, int) { err = ErrAliased })
	return err
}
