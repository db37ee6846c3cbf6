package dense

import (
	"cmp"
	"reflect"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/cuflume/cuflume/internal/tiles"
)

// Host calls f for each tile, on all cores at once, with the tile's elements:
// element (b.Row+i, b.Col+j) of the matrix is data[i*stride+j]. f may change
// them but must not keep data. A panic in f comes back as a [*graphexec.PanicError].
func (t *Tiled[T]) Host(f func(b Block, data []T, stride int)) error {
	if f == nil {
		return missing("the function")
	}
	return tiles.Visit(t.Tiles(), func(tile Tile[T]) error { return tile.host(f) })
}

func (t Tile[T]) host(f func(Block, []T, int)) error {
	var misfit error
	err := t.Array.Host(func(data []T) {
		if stride, ok := t.homeStride(); ok {
			f(t.Block, data, stride)
		} else {
			misfit = t.misfit()
		}
	})
	return cmp.Or(err, misfit)
}

// eachRow calls f, on all cores, for each run of elements of a row that exists,
// with the position of the first.
func (t *Tiled[T]) eachRow(m mat.Matrix, f func(row, col int, data []T)) error {
	if v := reflect.ValueOf(m); m == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return errNilMatrix
	}
	if rows, cols := m.Dims(); rows != t.shape.Rows || cols != t.shape.Cols {
		return shapeError("cannot copy between %d x %d and %d x %d", rows, cols, t.shape.Rows, t.shape.Cols)
	}
	return t.Host(func(b Block, data []T, stride int) {
		for i := range b.Rows {
			from, to := 0, b.Cols
			switch {
			case b.I == b.J && t.shape.Uplo == blas.Upper:
				from = i
			case b.I == b.J && t.shape.Uplo == blas.Lower:
				to = i + 1
			}
			f(b.Row+i, b.Col+from, data[i*stride:][from:to])
		}
	})
}

// CopyFrom sets t to m, which has the same size; for a triangle, to that side of m.
// m's At must be safe for concurrent use, as gonum's is.
func (t *Tiled[T]) CopyFrom(m mat.Matrix) error {
	var source raw[float64]
	switch m := m.(type) {
	case *mat.Dense:
		source = rawDense(m)
	case *mat.SymDense:
		if m != nil && t.shape.Uplo == blas.Upper {
			source.data, source.stride = m.RawSymmetric().Data, m.RawSymmetric().Stride
		}
	}
	return t.eachRow(m, func(row, col int, data []T) {
		if source.data != nil {
			convert(data, source.data[row*source.stride+col:])
			return
		}
		for j := range data {
			data[j] = T(m.At(row, col+j))
		}
	})
}

// CopyTo sets m, which has the same size, to t. For a triangle it leaves the
// other side of m as it is.
func (t *Tiled[T]) CopyTo(m *mat.Dense) error {
	return t.eachRow(m, func(row, col int, data []T) { convert(m.RawRowView(row)[col:][:len(data)], data) })
}

// convert fills dst from the start of src.
func convert[To, From Float](dst []To, src []From) {
	for i, x := range src[:len(dst)] {
		dst[i] = To(x)
	}
}
