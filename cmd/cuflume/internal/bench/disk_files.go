package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/cuflume/cuflume/internal/concurrent/parallel"
	"github.com/cuflume/cuflume/internal/memory/align"
	"github.com/cuflume/cuflume/internal/memory/arrays"
	"github.com/cuflume/cuflume/internal/memory/disk"
	"github.com/cuflume/cuflume/internal/memory/hostmem"
	"github.com/cuflume/cuflume/internal/problems/spd"
	"github.com/cuflume/cuflume/npy"
)

// checkDisk refuses a folder that is in memory or lacks direct I/O, before minutes are spent on it.
func checkDisk(dir string) error {
	const cure = "set TMPDIR to a folder on a disk with direct I/O"
	var volume unix.Statfs_t
	if unix.Statfs(dir, &volume) == nil && volume.Type == unix.TMPFS_MAGIC {
		return fmt.Errorf("%s is in memory: %s", dir, cure)
	}
	f, err := os.OpenFile(filepath.Join(dir, "probe"), os.O_CREATE|os.O_RDWR|unix.O_DIRECT, 0o600)
	if err != nil {
		return fmt.Errorf("%w: %s", err, cure)
	}
	return f.Close()
}

// An inputFile is a .npy file of float64, by rows. It has no name, and vanishes when it is closed.
type inputFile struct {
	*disk.Handle
	path       string
	offset     int64
	rows, cols int
	// upperOnly leaves holes for the blocks left of the diagonal, which halves the space and the time to write.
	upperOnly bool
}

func (d *diskBench) createInput(rows, cols int, upperOnly bool) (*inputFile, error) {
	unnamed, err := disk.Unnamed(d.dir)
	if err != nil {
		return nil, err
	}
	f := &inputFile{path: fmt.Sprint("/proc/self/fd/", unnamed.Fd()), rows: rows, cols: cols, upperOnly: upperOnly}
	if f.Handle, err = disk.NewHandle(unnamed); err != nil {
		return nil, err
	}
	if err = npy.WriteHeader[float64](unnamed, npy.RowMajor, rows, cols); err == nil {
		f.offset, err = unnamed.Seek(0, io.SeekCurrent)
	}
	if err == nil {
		err = unnamed.Truncate(f.offset + 8*int64(rows)*int64(cols))
	}
	for i := 0; i < rows && err == nil; i += f.runRows() {
		run := f.run(i, min(f.runRows(), rows-i))
		err = f.Reserve(run.Offset, run.Bytes)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: set TMPDIR to a folder on the disk to measure", err), f.Close())
	}
	return f, nil
}

// runRows returns how many rows at most lie in the file without a hole between them.
func (f *inputFile) runRows() int {
	if f.upperOnly {
		return 1
	}
	return f.rows
}

// run returns the part of the file that holds count rows from row i on.
func (f *inputFile) run(i, count int) disk.Rows {
	var hole int64
	if f.upperOnly {
		hole = 8 * int64(i) / disk.BlockBytes * disk.BlockBytes
	}
	bytes := 8*int64(count*f.cols) - hole
	return disk.Rows{Offset: f.offset + 8*int64(i*f.cols) + hole, Bytes: bytes, Count: 1, Pitch: bytes}
}

// fill writes each band of rows once set has set it.
func (f *inputFile) fill(ctx context.Context, set func(spd.Band) error) error {
	const bandBytes = 128 << 20
	err := eachBand(f.rows, f.cols, min(bandBytes/8/f.cols, f.rows), func(band spd.Band) error {
		if err := set(band); err != nil {
			return err
		}
		count := min(f.runRows(), band.Rows)
		return parallel.Try(band.Rows/count, func(k int) error {
			run, raw := f.run(band.First+k*count, count), arrays.Cast[byte](band.Data[:(k+1)*count*f.cols])
			return f.Write(ctx, raw[int64(len(raw))-run.Bytes:], run)
		})
	})
	return cmp.Or(err, f.OS.Sync())
}

// eachBand calls visit with one buffer, aligned for direct I/O, as each band of a matrix in turn.
func eachBand(rows, cols, height int, visit func(spd.Band) error) error {
	data := arrays.Cast[float64](disk.Aligned(make([]byte, 8*height*cols+disk.BlockBytes)))
	for first := 0; first < rows; first += height {
		if err := visit(spd.Band{First: first, General: blas64.General{Rows: min(height, rows-first), Cols: cols, Stride: cols, Data: data}}); err != nil {
			return err
		}
	}
	return nil
}

// timeDirectIO times reading and overwriting so many bytes of a file, both at once and in large
// blocks, and a sync. It goes round the file as often as that takes, and spoils it if it writes.
func timeDirectIO(ctx context.Context, path string, read, written int64) (float64, error) {
	const threads, mostBlockBytes = 4, 32 << 20 // Of each direction.
	f, err := os.OpenFile(path, os.O_RDWR|unix.O_DIRECT, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	blockBytes := min(mostBlockBytes, size/disk.BlockBytes*disk.BlockBytes)
	blocks, buffers := size/blockBytes, make([][]byte, 2*threads)
	pages, err := hostmem.Map(int64(len(buffers)) * blockBytes) // A disk is faster with huge pages.
	if err != nil {
		return 0, err
	}
	defer func() { _ = pages.Unmap() }()
	for k := range buffers {
		buffers[k] = pages.Data[int64(k)*blockBytes:][:blockBytes]
		// Some disks store zeros faster than data.
		randomMatrix[float64]{}.row(arrays.Cast[float64](buffers[k]), 0, k<<32)
	}
	return Time(func() error {
		errs := make([]error, len(buffers))
		parallel.Workers(len(buffers), len(buffers), func(_, k int) {
			move, bytes, start := f.ReadAt, read, blocks/2
			if k >= threads {
				move, bytes, start = f.WriteAt, written, 0
			}
			for i := int64(k % threads); i*blockBytes < bytes && errs[k] == nil; i += threads {
				block := buffers[k][:min(blockBytes, align.Up(bytes-i*blockBytes, disk.BlockBytes))]
				_, err := move(block, (start+i)%blocks*blockBytes)
				errs[k] = cmp.Or(err, ctx.Err())
			}
		})
		return cmp.Or(cmp.Or(errs...), f.Sync())
	})
}
