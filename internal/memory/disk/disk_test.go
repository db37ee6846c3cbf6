package disk_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/cuflume/cuflume/internal/memory/disk"
)

func create(t *testing.T, data []byte) (*os.File, *disk.File) {
	f, err := os.Create(filepath.Join(t.TempDir(), "data"))
	require.NoError(t, err)
	_, err = f.Write(data)
	require.NoError(t, err)
	file, writable, err := disk.Open(f)
	require.NoError(t, err)
	require.True(t, writable)
	t.Cleanup(func() { assert.NoError(t, errors.Join(file.Close(), f.Close())) })
	return f, file
}

// failing fails every operation that starts with prefix.
func failing(t *testing.T, prefix string, err error) {
	fault := func(operation string) error {
		if strings.HasPrefix(operation, prefix) {
			return err
		}
		return nil
	}
	disk.Fault.Store(&fault)
	t.Cleanup(func() { disk.Fault.Store(nil) })
}

func TestRowsOfAnyShape(t *testing.T) {
	for _, mode := range []string{"direct", "cached"} {
		t.Run(mode, func(t *testing.T) {
			if mode == "cached" {
				failing(t, "open for direct I/O", unix.EINVAL)
			}
			rng, want := rand.NewChaCha8([32]byte{}), make([]byte, 9<<20+123)
			_, _ = rng.Read(want)
			f, file := create(t, want)
			for _, r := range []disk.Rows{
				{Offset: 0, Bytes: int64(len(want)), Count: 1, Pitch: int64(len(want))},
				{Offset: 4096, Bytes: 8192, Count: 1, Pitch: 8192},
				{Offset: 4096, Bytes: 9<<20 - 4096, Count: 1, Pitch: 9 << 20},
				{Offset: 4095, Bytes: 128 << 10, Count: 40, Pitch: 200 << 10},
				{Offset: 4095, Bytes: disk.WideRowBytes, Count: 20, Pitch: 400 << 10},
				{Offset: 128, Bytes: 5 << 20, Count: 1, Pitch: 5 << 20},
				{Offset: int64(len(want)) - 1, Bytes: 1, Count: 1, Pitch: 1},
				{Offset: 128, Bytes: 8, Count: 3000, Pitch: 1000},
				{Offset: 7, Bytes: 5000, Count: 90, Pitch: 100_000},
				{Offset: 8192, Bytes: 4096, Count: 20, Pitch: 8192},
				{Offset: 3, Bytes: 3 << 20, Count: 2, Pitch: 4 << 20},
				{Offset: 4095, Bytes: 2<<20 - 1, Count: 3, Pitch: 2 << 20},
			} {
				for _, skew := range []int{0, 256} {
					packed := disk.Aligned(make([]byte, r.Count*r.Bytes+2*disk.BlockBytes))[skew:][:r.Count*r.Bytes]
					require.NoError(t, file.Read(t.Context(), packed, r), r)
					for row := range r.Count {
						got, inFile := packed[row*r.Bytes:][:r.Bytes], want[r.Offset+row*r.Pitch:][:r.Bytes]
						require.True(t, slices.Equal(inFile, got), "row %d of %v", row, r)
						_, _ = rng.Read(got)
						copy(inFile, got)
					}
					require.NoError(t, file.Write(t.Context(), packed, r), r)
				}
			}
			got, err := os.ReadFile(f.Name())
			require.NoError(t, err)
			assert.True(t, slices.Equal(want, got))
		})
	}
}

func TestRowsAreSharedOut(t *testing.T) {
	data := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	_, file := create(t, data)
	for _, pitch := range []int64{9000, 9001, 18_000} {
		r, widths := disk.Rows{Offset: 128, Bytes: 9000, Count: 280, Pitch: pitch}, []int64{4096, 1, 4903}
		dsts := make([][]byte, len(widths))
		for k, width := range widths {
			dsts[k] = make([]byte, r.Count*width)
		}
		require.NoError(t, file.ReadSideBySide(t.Context(), dsts, r))
		for k, width := range widths {
			for row := range r.Count {
				require.True(t, slices.Equal(data[r.Offset+row*pitch:][:width], dsts[k][row*width:][:width]), "row %d of part %d", row, k)
			}
			r.Offset += width
		}
	}
}

func TestAFileThatShrinksIsNamed(t *testing.T) {
	f, file := create(t, make([]byte, 10_000))
	require.NoError(t, f.Truncate(9000))
	data, all := make([]byte, 10_000), disk.Rows{Bytes: 10_000, Count: 1, Pitch: 10_000}
	for _, err := range []error{file.Read(t.Context(), data, all), file.Write(t.Context(), data, all)} {
		assert.ErrorContains(t, err, f.Name()+": it has 9000 bytes, but the data ends at 10000")
	}
}

func TestOneFileByTwoNames(t *testing.T) {
	f, file := create(t, nil)
	require.NoError(t, os.Link(f.Name(), f.Name()+"2"))
	again, err := os.Open(f.Name() + "2")
	require.NoError(t, err)
	defer again.Close()
	same, writable, err := disk.Open(again)
	require.NoError(t, err)
	defer same.Close()
	assert.Same(t, file, same)
	assert.False(t, writable)
}

func TestScratchHasNoName(t *testing.T) {
	dir := t.TempDir()
	file, err := disk.Scratch(dir, 1<<20)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Holds(1<<20))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)

	_, err = disk.Scratch(filepath.Join(dir, "missing"), 1)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	failing(t, "reserve", unix.ENOSPC)
	_, err = disk.Scratch(dir, 1<<20)
	assert.EqualError(t, err, "reserve 1048576 bytes for a scratch file in "+dir+": no space left on device")
}
