package disk

import (
	"cmp"
	"context"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuflume/cuflume/internal/concurrent/parallel"
	"github.com/cuflume/cuflume/internal/memory/align"
)

const (
	// One transfer has this many calls in flight, each for about pieceBytes of the file at most.
	threads    = 5
	pieceBytes = 1 << 20
	// Pieces that need no buffer are larger, which is faster.
	directPieceBytes = 4 << 20
	// Small pieces, such as the rows of a tile within a matrix, need more calls in flight to keep a disk busy.
	smallThreads    = 32
	smallPieceBytes = 128 << 10
	// A gap between rows is read with them if it is at most this long, since a call costs as much.
	gapBytes = 8 << 10
	// Writes through the page cache are flushed and dropped after this many bytes.
	flushBytes = 32 << 20
)

// WideRowBytes is the length from which rows are read nearly as fast as one flat block.
const WideRowBytes = 256 << 10

// Aligned returns data from its first address that is a multiple of BlockBytes.
func Aligned(data []byte) []byte {
	return data[-uintptr(unsafe.Pointer(unsafe.SliceData(data)))%BlockBytes:]
}

func isAligned(data []byte, offset int64) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(data)))%BlockBytes == 0 && offset%BlockBytes == 0
}

// Rows is a part of a file: Count rows of Bytes each, the first at Offset and the others Pitch apart.
// In memory they are packed.
type Rows struct{ Offset, Bytes, Count, Pitch int64 }

// End returns the offset just past the last row.
func (r Rows) End() int64 { return r.Offset + (r.Count-1)*r.Pitch + r.Bytes }

// needsNoBuffer reports whether r is one row of whole blocks, which can be read straight into dst.
func (r Rows) needsNoBuffer(dst []byte) bool {
	return r.Count == 1 && r.Bytes%BlockBytes == 0 && isAligned(dst, r.Offset)
}

// cut returns how many rows a piece has, and how many threads move the pieces.
func (r Rows) cut() (together int64, workers int) {
	switch {
	case r.Pitch-r.Bytes <= gapBytes:
		return max(pieceBytes/r.Pitch, 1), threads
	case r.Bytes <= smallPieceBytes:
		return 1, smallThreads
	}
	return 1, threads
}

// eachPiece calls move, on several threads, with parts of r and their offsets in its packed rows: each
// is at most the given bytes of one row, or whole rows with short gaps. It stops at the first error.
func (r Rows) eachPiece(ctx context.Context, most int64, move func(worker int, piece Rows, at int64) error) error {
	together, workers := r.cut()
	across := align.Count(r.Bytes, most)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	parallel.Workers(workers, int(align.Count(r.Count, together)*across), func(worker, i int) {
		if ctx.Err() != nil {
			return
		}
		row, skip := int64(i)/across*together, int64(i)%across*most
		piece := Rows{r.Offset + row*r.Pitch + skip, min(r.Bytes-skip, most), min(r.Count-row, together), r.Pitch}
		if err := move(worker, piece, row*r.Bytes+skip); err != nil {
			fail(err)
		}
	})
	return context.Cause(ctx)
}

// Read fills dst with the rows, which are not empty.
func (f *File) Read(ctx context.Context, dst []byte, r Rows) error {
	if r.Pitch == r.Bytes {
		r = Rows{r.Offset, r.Count * r.Bytes, 1, r.Count * r.Bytes}
	}
	inPlace := func(_ int, piece Rows, at int64) error {
		return f.readBlocks(dst[at:][:piece.Bytes], piece.Offset, piece.End())
	}
	if r.needsNoBuffer(dst) {
		return r.eachPiece(ctx, directPieceBytes, inPlace)
	}
	return r.eachBuffered(ctx, func(buffer []byte, piece Rows, at int64) error {
		if piece.needsNoBuffer(dst[at:]) {
			return inPlace(0, piece, at)
		}
		return f.readBuffered(buffer, piece, func(i int64, row []byte) { copy(dst[at+i*piece.Bytes:], row) })
	})
}

// ReadSideBySide is Read for rows of at most WideRowBytes that are shared out: each of dsts gets
// its part of every row, from left to right.
func (f *File) ReadSideBySide(ctx context.Context, dsts [][]byte, r Rows) error {
	return r.eachBuffered(ctx, func(buffer []byte, piece Rows, at int64) error {
		return f.readBuffered(buffer, piece, func(i int64, row []byte) {
			for _, dst := range dsts {
				width := int64(len(dst)) / r.Count
				row = row[copy(dst[(at/r.Bytes+i)*width:][:width], row):]
			}
		})
	})
}

// eachBuffered is eachPiece with an aligned buffer for each thread, which holds the blocks of a piece.
func (r Rows) eachBuffered(ctx context.Context, move func(buffer []byte, piece Rows, at int64) error) error {
	_, workers := r.cut()
	share := slabBytes / workers / BlockBytes * BlockBytes
	return withSlab(func(slab []byte) error {
		return r.eachPiece(ctx, pieceBytes, func(worker int, piece Rows, at int64) error {
			return move(slab[worker*share:][:share:share], piece, at)
		})
	})
}

// readBuffered reads a piece into buffer, and calls use with each of its rows.
func (f *File) readBuffered(buffer []byte, piece Rows, use func(i int64, row []byte)) error {
	start := piece.Offset - piece.Offset%BlockBytes
	if err := f.readBlocks(buffer[:align.Up(piece.End(), BlockBytes)-start], start, piece.End()); err != nil {
		return err
	}
	for i := range piece.Count {
		use(i, buffer[piece.Offset-start+i*piece.Pitch:][:piece.Bytes])
	}
	return nil
}

// readBlocks reads whole blocks from offset on. The file must reach at least to end.
func (f *File) readBlocks(dst []byte, offset, end int64) error {
	err := Call("read", f.name, func() error {
		n, err := cmp.Or(f.reader.direct, f.reader.cached).ReadAt(dst, offset)
		if offset+int64(n) >= end {
			return nil
		}
		return err
	})
	if err != nil {
		return cmp.Or(f.Holds(end), err)
	}
	if f.reader.direct == nil {
		f.reader.drop(offset, int64(len(dst)))
	}
	return nil
}

// drop asks the kernel to forget a part of the file. Pages that it keeps do no harm.
func (d *descriptors) drop(offset, bytes int64) {
	const folioBytes = 2 << 20 // At most. The kernel drops only whole folios.
	start := offset - offset%folioBytes
	_ = unix.Fadvise(int(d.cached.Fd()), start, align.Up(offset+bytes, BlockBytes)-start, unix.FADV_DONTNEED)
}

// Write sets the rows, which are not empty, of a writable file to src. It does not extend the file,
// nor sync it.
func (f *File) Write(ctx context.Context, src []byte, r Rows) error {
	if err := f.Holds(r.End()); err != nil {
		return err
	}
	d := f.writer.Load()
	if blocks := r.Bytes - r.Bytes%BlockBytes; d.direct != nil && r.Count == 1 && blocks > 0 && isAligned(src, r.Offset) {
		f.writing.RLock()
		err := Rows{r.Offset, blocks, 1, blocks}.eachPiece(ctx, directPieceBytes, func(_ int, piece Rows, at int64) error {
			return Call("write", f.name, func() error {
				_, err := d.direct.WriteAt(src[at:][:piece.Bytes], piece.Offset)
				return err
			})
		})
		f.writing.RUnlock()
		if src, r.Offset, r.Bytes = src[blocks:], r.Offset+blocks, r.Bytes-blocks; err != nil || r.Bytes == 0 {
			return err
		}
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	for done, total := int64(0), r.Count*r.Bytes; done < total; done += flushBytes {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := Call("write", f.name, func() error { return d.writeCached(src, r, done, min(done+flushBytes, total)) }); err != nil {
			return err
		}
	}
	return nil
}

// writeCached writes src[from:to], of the packed rows r, through the page cache and out of it.
func (d *descriptors) writeCached(src []byte, r Rows, from, to int64) error {
	inFile := func(at int64) int64 { return r.Offset + at/r.Bytes*r.Pitch + at%r.Bytes }
	for at := from; at < to; {
		n, err := d.cached.WriteAt(src[at:min(to, (at/r.Bytes+1)*r.Bytes)], inFile(at))
		if err != nil {
			return err
		}
		at += int64(n)
	}
	start, bytes := inFile(from), inFile(to-1)+1-inFile(from)
	if err := unix.SyncFileRange(int(d.cached.Fd()), start, bytes, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT); err != nil && !errors.Is(err, unix.ENOSYS) {
		return err
	}
	d.drop(start, bytes)
	return nil
}
