package dense_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/cuflume/cuflume/dense"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/test/devicetest"
	"github.com/cuflume/cuflume/npy"
)

var methods = []string{"cholesky", "lu", "qr"}

// anyFactor is what the three kinds of factor share.
type anyFactor interface {
	Condition(ctx context.Context) (float64, error)
	Report() *graphexec.Report
	TileEdge() int
	Resumed() bool
	Close() error
}

func factorBy[T dense.Number](ctx context.Context, dev *device.Device, method string, a dense.Matrix[T], opts ...dense.Option) (anyFactor, error) {
	switch method {
	case "cholesky":
		return dense.HermitianCholesky(ctx, dev, a, opts...)
	case "lu":
		return dense.LU(ctx, dev, a, opts...)
	}
	return dense.QR(ctx, dev, a, opts...)
}

func openBy[T dense.Number](ctx context.Context, dev *device.Device, method, path string, opts ...dense.Option) (anyFactor, error) {
	switch method {
	case "cholesky":
		return dense.OpenCholesky[T](ctx, dev, path, opts...)
	case "lu":
		return dense.OpenLU[T](ctx, dev, path, opts...)
	}
	return dense.OpenQR[T](ctx, dev, path, opts...)
}

// solveBy returns the x of A x = b, for an A of n columns.
func solveBy[T dense.Number](ctx context.Context, f anyFactor, b ref, n int) (ref, error) {
	x := view[T](b)
	var err error
	switch f := f.(type) {
	case *dense.CholeskyFactor[T]:
		err = f.Solve(ctx, x)
	case *dense.LUFactor[T]:
		err = f.Solve(ctx, x)
	case *dense.QRFactor[T]:
		x = zeroView[T](n, len(b[0]))
		err = f.Solve(ctx, view[T](b), x)
	}
	return refOf[T](x), err
}

// matrixFor returns a matrix of n columns that suits a method. QR's has several bands in tiles of n/3.
func matrixFor[T dense.Number](method string, n int) ref {
	switch method {
	case "cholesky":
		return dominant[T](5, n)
	case "lu":
		return noise[T](seeded(5), n, n)
	}
	return noise[T](seeded(5), 2*n+1, n)
}

// partsOf returns all that a factor tells of itself.
func partsOf[T dense.Number](t *testing.T, f anyFactor) []any {
	switch f := f.(type) {
	case *dense.CholeskyFactor[T]:
		inverse := zeroView[T](f.U().Dims())
		require.NoError(t, f.InverseTo(t.Context(), inverse))
		return []any{copied(t, f.U()), f.LogDet(), refOf[T](inverse)}
	case *dense.LUFactor[T]:
		logModulus, phase := f.LogDet()
		return []any{copied(t, f.L()), copied(t, f.U()), f.Pivots(), logModulus, phase}
	case *dense.QRFactor[T]:
		return []any{copied(t, f.R()), f.Reflectors()}
	}
	return nil
}

// kept makes a factor at path, and returns the file's content.
func kept[T dense.Number](t *testing.T, dev *device.Device, method string, a dense.Matrix[T], path string, opts ...dense.Option) []byte {
	f, err := factorBy(t.Context(), dev, method, a, append(slices.Clip(opts), dense.Keep(path))...)
	require.NoError(t, err)
	require.NoError(t, f.Close())
	return contentOf(t, path)
}

func factorPath(t *testing.T) string { return filepath.Join(t.TempDir(), "a.factor") }

func TestFactorsOnDisk(t *testing.T) {
	eachType(t, factorsOnDisk[float32], factorsOnDisk[float64], factorsOnDisk[complex64], factorsOnDisk[complex128])
}

func factorsOnDisk[T dense.Number](t *testing.T, dev *device.Device) {
	const n, edge = 11, 4
	ctx, cpu := t.Context(), devicetest.CPU(t)
	for _, method := range methods {
		for _, byColumns := range []bool{false, true} {
			a, path, scratch := matrixFor[T](method, n), factorPath(t), t.TempDir()
			x := noise[T](seeded(6), n, 2)
			b := refOf[T](view[T](a.mul(x)))
			file, memory := inFileAndMemory[T](t, a, byColumns)
			opts := append(stressed(edge), dense.HostBudget(64<<20), dense.ScratchDir(scratch))

			fromMemory := kept[T](t, dev, method, memory, factorPath(t), opts...)
			require.Equal(t, a, refOf[T](memory), "a kept factor leaves its matrix")
			require.True(t, bytes.Equal(fromMemory, kept[T](t, dev, method, file, path, opts...)))

			inPlace, err := factorBy[T](ctx, dev, method, memory, opts...)
			require.NoError(t, err)
			unnamed, err := factorBy[T](ctx, dev, method, file, opts...)
			require.NoError(t, err)
			otherOrder, _ := store[T](a, !byColumns)
			again, err := factorBy[T](ctx, dev, method, otherOrder, dense.Keep(path))
			require.NoError(t, err)
			reopened, err := openBy[T](ctx, cpu, method, path, dense.TileEdge(edge+1))
			require.NoError(t, err)
			assert.Equal(t, []bool{false, true}, []bool{unnamed.Resumed(), again.Resumed()})
			assert.Equal(t, []int{edge, edge}, []int{again.TileEdge(), reopened.TileEdge()})
			assert.Zero(t, again.Report().WrittenBytes)
			assert.Empty(t, namesIn(t, scratch))

			want := partsOf[T](t, inPlace)
			assert.Equal(t, want, partsOf[T](t, unnamed))
			assert.Equal(t, want, partsOf[T](t, again))
			condition, err := inPlace.Condition(ctx)
			require.NoError(t, err)
			solved, err := solveBy[T](ctx, reopened, b, n)
			require.NoError(t, err)
			requireSolves[T](t, a, solved, b)
			estimate, err := reopened.Condition(ctx)
			require.NoError(t, err)
			assert.InEpsilon(t, condition, estimate, 0.01)

			for _, f := range []anyFactor{inPlace, unnamed, again, reopened, reopened} {
				require.NoError(t, f.Close())
			}
			_, err = solveBy[T](ctx, reopened, b, n)
			assert.ErrorIs(t, err, fs.ErrClosed)
		}
	}
}

// Tiles that are read together and tiles that come from across the diagonal lie side by side.
func TestAKeptLUOfAHermitianFile(t *testing.T) {
	const n, edge = 29, 4
	dev, a := devicetest.CPU(t), noise[complex128](seeded(7), n, n)
	for _, byColumns := range []bool{false, true} {
		file, memory := inFileAndMemory[complex128](t, a, byColumns)
		for _, uplo := range []blas.Uplo{blas.Upper, blas.Lower} {
			want := kept[complex128](t, dev, "lu", memory.Hermitian(uplo), factorPath(t), dense.TileEdge(edge))
			got := kept[complex128](t, dev, "lu", file.Hermitian(uplo), factorPath(t), dense.TileEdge(edge))
			assert.True(t, bytes.Equal(want, got), "by columns: %v, triangle %c", byColumns, uplo)
		}
	}
}

func namesIn(t *testing.T, dir string) []os.DirEntry {
	names, err := os.ReadDir(dir)
	require.NoError(t, err)
	return names
}

func TestFactorsOnDiskAreOperands(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		ctx := t.Context()
		for _, size := range [][2]int{{10, 10}, {13, 6}, {6, 13}} {
			a := noise[complex128](seeded(1), size[0], size[1])
			file, _ := inFileAndMemory[complex128](t, a.h(), false)
			lu, err := dense.LU[complex128](ctx, dev, file.H(), dense.TileEdge(4), dense.Unchecked(), dense.ScratchDir(t.TempDir()))
			require.NoError(t, err)
			defer lu.Close()
			product := zeroView[complex128](size[0], size[1])
			_, err = dense.Product[complex128](ctx, dev, 1, lu.L(), lu.U(), 0, product)
			require.NoError(t, err)
			for i, p := range lu.Pivots() {
				a[i], a[p] = a[p], a[i]
			}
			requireSmall[complex128](t, "P A - L U", refOf[complex128](product).distance(a), size[0], a.norm())
			if size[0] != size[1] {
				continue
			}
			var solves sync.WaitGroup
			for range 2 {
				solves.Go(func() { assert.NoError(t, lu.SolveTrans(ctx, blas.ConjTrans, view[complex128](a))) })
			}
			solves.Wait()
			condition, err := lu.Condition(ctx)
			require.NoError(t, err)
			assert.True(t, condition > 1 && condition < 1e4, condition)

			qr, err := dense.QR[complex128](ctx, dev, file, dense.TileEdge(5), dense.ScratchDir(t.TempDir()))
			require.NoError(t, err)
			defer qr.Close()
			_, err = dense.Product[complex128](ctx, dev, 1, qr.R(), lu.U(), 0, product)
			assert.ErrorIs(t, err, dense.ErrShape, "their tiles differ")
		}
	})
}

func TestFilesThatAreRefusedStayAsTheyAre(t *testing.T) {
	const n = 10
	ctx, dev, path := t.Context(), devicetest.CPU(t), factorPath(t)
	a := dominant[float64](1, n)
	good := kept[float64](t, dev, "lu", view[float64](a), path, dense.TileEdge(4))
	changed := func(at int, to ...byte) []byte { return slices.Concat(good[:at], to, good[at+len(to):]) }
	other := a.times(1)
	other[n-1][0] += 1e-9
	lu := func(a ref) func() (anyFactor, error) {
		return func() (anyFactor, error) { return dense.LU[float64](ctx, dev, view[float64](a), dense.Keep(path)) }
	}
	open := func() (anyFactor, error) { return dense.OpenLU[float64](ctx, dev, path) }
	for name, c := range map[string]struct {
		content []byte
		call    func() (anyFactor, error)
		want    error
	}{
		"an element":     {good, lu(other), dense.ErrOtherMatrix},
		"the transpose":  {kept[float64](t, dev, "lu", view[float64](other), factorPath(t)), lu(other.t()), dense.ErrOtherMatrix},
		"the size":       {good, lu(a[1:]), dense.ErrOtherMatrix},
		"the type":       {good, func() (anyFactor, error) { return dense.OpenLU[complex64](ctx, dev, path) }, dense.ErrOtherMatrix},
		"the method":     {good, func() (anyFactor, error) { return dense.QR[float64](ctx, dev, view[float64](a), dense.Keep(path)) }, dense.ErrOtherMethod},
		"the matrix":     {contentOf(t, saved[float64](t, a, false)), lu(a), dense.ErrNotFactor},
		"a short text":   {[]byte("\n"), lu(a), dense.ErrNotFactor},
		"zeros":          {make([]byte, len(good)), lu(a), dense.ErrNotFactor},
		"version 2":      {changed(16, 2), lu(a), dense.ErrLaterVersion},
		"half a header":  {good[:100], lu(a), dense.ErrDamaged},
		"a lost tail":    {good[:len(good)-1], open, dense.ErrDamaged},
		"a longer tail":  {append(slices.Clip(good), 0), open, dense.ErrDamaged},
		"a moved entry":  {changed(4096, good[4112:4128]...), open, dense.ErrDamaged},
		"a missing tile": {changed(4096, make([]byte, 16)...), open, dense.ErrUnfinished},
		"nothing":        {[]byte{}, open, dense.ErrUnfinished},
	} {
		require.NoError(t, os.WriteFile(path, c.content, 0o600))
		_, err := c.call()
		assert.ErrorIs(t, err, c.want, name)
		assert.ErrorContains(t, err, path, name)
		assert.True(t, bytes.Equal(c.content, contentOf(t, path)), name)
	}

	rng := seeded(2)
	for i := range 60 {
		at := rng.IntN([]int{512, 4096 + 16*15, len(good)}[i%3])
		if i%6 == 5 {
			at = at/4096*4096 + at%8 // Within a value.
		}
		require.NoError(t, os.WriteFile(path, changed(at, good[at]^1<<rng.IntN(8)), 0o600))
		_, err := lu(a)()
		assert.True(t, errors.Is(err, dense.ErrDamaged) || at < 20 && err != nil, "byte %d: %v", at, err)
	}

	require.NoError(t, os.WriteFile(path, changed(3*4096, good[3*4096]^1), 0o600))
	f, err := dense.OpenLU[float64](ctx, dev, path)
	require.NoError(t, err)
	defer f.Close()
	b := view[float64](a)
	assert.ErrorIs(t, f.Solve(ctx, b), dense.ErrDamaged)
	assert.Equal(t, a, refOf[float64](b))

	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, unix.Mkfifo(pipe, 0o600))
	for _, path = range []string{pipe, t.TempDir()} {
		_, err = open()
		assert.ErrorIs(t, err, dense.ErrNotFactor)
	}
	path = filepath.Join(t.TempDir(), "missing", "a.factor")
	_, err = lu(a)()
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestOnlySomeCallsKeep(t *testing.T) {
	ctx, dev, path := t.Context(), devicetest.CPU(t), factorPath(t)
	a, keep := view[float64](matrixFor[float64]("qr", 12)), dense.Keep(path)
	refused := func(_ any, err error) {
		t.Helper()
		assert.ErrorIs(t, err, graphexec.ErrInvalid)
		assert.ErrorContains(t, err, "can Keep")
	}
	refused(dense.Cholesky(ctx, dev, mat.NewSymDense(1, []float64{4}), keep))
	refused(dense.LeastSquares[float64](ctx, dev, a, zeroView[float64](25, 1), zeroView[float64](12, 1), keep))
	refused(dense.Gram[float64](ctx, dev, 1, a, 0, zeroView[float64](12, 12), keep))
	refused(dense.SVD[float64](ctx, dev, a, 1, keep))
	refused(dense.RebuildCholesky[float64](dev, view[float64](identity(2, 2)), keep))
	refused(dense.OpenLU[float64](ctx, dev, path, keep))
	_, err := dense.QR[float64](ctx, dev, a, dense.Keep(path), dense.TileEdge(0))
	assert.ErrorIs(t, err, dense.ErrShape)
	assert.NoFileExists(t, path)

	kept[float64](t, dev, "qr", a, path, dense.TileEdge(4))
	_, err = dense.QR[float64](ctx, dev, a, dense.Keep(path), dense.LAPACKForm())
	assert.ErrorIs(t, err, dense.ErrOtherMethod)
}

func TestAFactorThatIsBeingWrittenIsRefused(t *testing.T) {
	ctx, dev, path := t.Context(), devicetest.CPU(t), factorPath(t)
	a := view[float64](dominant[float64](1, 10))
	var errWriter, errReader error
	intrude := sync.OnceFunc(func() {
		_, errWriter = dense.HermitianCholesky[float64](ctx, dev, a, dense.Keep(path))
		_, errReader = dense.OpenCholesky[float64](ctx, dev, path)
	})
	f, err := dense.HermitianCholesky[float64](ctx, dev, a, dense.Keep(path), dense.TileEdge(4), dense.With(graphexec.Progress(func(int, int) { intrude() })))
	require.NoError(t, err)
	defer f.Close()
	assert.ErrorIs(t, errWriter, dense.ErrFactorBusy)
	assert.ErrorIs(t, errReader, dense.ErrFactorBusy)
	require.NoError(t, os.Chmod(path, 0o400))
	kept[float64](t, dev, "cholesky", a, path) // Once it is complete, anyone may use it.
}

func TestAMatrixWithoutAFactorLeavesNoFile(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		a, path := dominant[float64](1, 16), factorPath(t)
		for i := range a {
			a[i][15], a[15][i] = 0, 0
		}
		fail := func(method string) error {
			_, err := factorBy[float64](t.Context(), dev, method, view[float64](a), dense.Keep(path), dense.TileEdge(4))
			assert.NoFileExists(t, path)
			return err
		}
		assert.ErrorAs(t, fail("cholesky"), new(*dense.NotPositiveDefiniteError))
		assert.ErrorAs(t, fail("lu"), new(*dense.SingularError))
		a[15][15] = complex(math.Inf(1), 0)
		assert.ErrorAs(t, fail("qr"), new(*dense.NonFiniteError))
	})
}

// The matrix is a sparse file of zeros, whose factor would take 8 TiB.
func TestSpaceIsCheckedBeforeTheWork(t *testing.T) {
	const n = 1 << 20
	input, path := savedArray(t, []float64{0}, npy.RowMajor, 1, 1), factorPath(t)
	header := strings.Replace(string(contentOf(t, input)), "(1, 1), }            ", "(1048576, 1048576), }", 1)
	require.NoError(t, os.WriteFile(input, []byte(header), 0o600))
	var volume unix.Statfs_t
	if os.Truncate(input, 8*n*n+4096) != nil || unix.Statfs(input, &volume) != nil || volume.Blocks == 0 || volume.Bavail*uint64(volume.Frsize) > 4*n*n {
		t.Skip("the file system cannot hold the matrix, or might hold its factor")
	}
	a, err := dense.OpenFile[float64](input)
	require.NoError(t, err)
	defer a.Close()
	_, err = dense.LU[float64](t.Context(), devicetest.CPU(t), a, dense.Keep(path), dense.TileEdge(n/16))
	assert.ErrorIs(t, err, unix.ENOSPC)
	assert.ErrorContains(t, err, path)
	assert.NoFileExists(t, path)
}

var writeFixtures = flag.Bool("write-factors", false, "write those factors in testdata that are missing")

// A fixture is never written again: each later release must open it.
func TestFactorsOfVersion1(t *testing.T) {
	t.Run("cholesky", func(t *testing.T) { version1[float64](t, "cholesky", 3, false) })
	t.Run("lu", func(t *testing.T) { version1[complex128](t, "lu", 3, true) })
	t.Run("qr", func(t *testing.T) { version1[float32](t, "qr", 9, false) })
}

func version1[T dense.Number](t *testing.T, method string, rows int, byColumns bool) {
	cols := min(rows, 3-rows/9)
	a := refFrom(rows, cols, func(i, j int) complex128 {
		if method == "lu" {
			return complex(float64((1+i)*(1+j)%5+4*i*(1-j)), float64(i*j))
		}
		return complex(float64(1+min(i, j)), 0)
	})
	matrix, _ := store[T](a, byColumns)
	fixture := filepath.Join("testdata", method+"-v1.factor")
	if *writeFixtures {
		kept[T](t, devicetest.CPU(t), method, matrix, fixture, dense.TileEdge(2))
	}
	content, path := contentOf(t, fixture), factorPath(t)
	require.EqualValues(t, 1, binary.LittleEndian.Uint32(content[16:]))
	require.NoError(t, os.WriteFile(path, content, 0o600))
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		f, err := openBy[T](t.Context(), dev, method, path)
		require.NoError(t, err)
		defer f.Close()
		b := a.mul(identity(cols, cols))
		x, err := solveBy[T](t.Context(), f, b, cols)
		require.NoError(t, err)
		requireSolves[T](t, a, x, b)
		assert.True(t, bytes.Equal(content, kept[T](t, dev, method, matrix, path)), "it knows its matrix")
	})
}
