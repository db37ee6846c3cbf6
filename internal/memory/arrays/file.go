package arrays

import (
	"context"

	"github.com/cuflume/cuflume/internal/concurrent/parallel"
	"github.com/cuflume/cuflume/internal/memory/disk"
)

// The bytes of files have addresses in the upper half of the range, which no memory of a process
// or a GPU has. So extents, views and leases serve files as they do memory.
const fileAddresses = 1 << 63

// MaxFiles is the number of files whose addresses fit that half.
const MaxFiles = fileAddresses/disk.MaxBytes - 1

// InFile returns the home that is some rows of a file.
func InFile(f *disk.File, writable bool, r disk.Rows) Home {
	start := fileAddresses + uintptr(f.Number)*disk.MaxBytes + uintptr(r.Offset)
	return Home{Kind: FileHome, Extent: Extent{start, r.Bytes, r.Count, r.Pitch}, File: f, Writable: writable}
}

func (h Home) rows() disk.Rows {
	return disk.Rows{Offset: int64(h.Start % disk.MaxBytes), Bytes: h.RowBytes, Count: h.Rows, Pitch: h.Pitch}
}

// Read fills dst with the packed rows of a home in a file.
func (h Home) Read(ctx context.Context, dst []byte) error {
	if h.Bytes() == 0 {
		return nil
	}
	return h.File.Read(ctx, dst, h.rows())
}

// Write sets a home in a writable file to the packed rows of src.
func (h Home) Write(ctx context.Context, src []byte) error {
	if h.Bytes() == 0 {
		return nil
	}
	return h.File.Write(ctx, src, h.rows())
}

// probeFile is Probe for a home in a file. It reserves the space of one that is written.
func (r *Record) probeFile(written bool) error {
	rows := r.Home.rows()
	if written && !r.Home.Writable {
		return Invalid(r.Name, "it is written, but %s is open only for reading", r.Home.File.Name())
	}
	if err := r.Home.File.Holds(rows.End()); err != nil || !written {
		return err
	}
	return r.Home.File.Reserve(rows.Offset, rows.End()-rows.Offset)
}

// Keeper reads and writes an array whose home is in a file, in place of the home's own methods:
// to keep its checksum, or to take its first value from elsewhere. Calls for one array do not overlap.
type Keeper interface {
	Read(ctx context.Context, dst []byte) error
	// Write is told whether the value is the last that the run, or the iteration, writes.
	Write(ctx context.Context, value []byte, last bool) error
}

// Copier is a Keeper whose first value may be rows of another file, which others may read for it.
type Copier interface {
	Keeper
	// Source returns those rows, or no file if its next Read would not start from them.
	Source() (*disk.File, disk.Rows)
	// Accept does the rest of that Read, given the packed rows. Many run at once, so it must keep no copy aside.
	Accept(ctx context.Context, value []byte) error
}

// Source returns the rows from which r's value is read, or no file if only ReadValue can do that.
// The caller has a lease.
func (r *Record) Source() (*disk.File, disk.Rows) {
	if copier, ok := r.Keeper.(Copier); ok {
		return copier.Source()
	}
	if r.Keeper != nil || r.Home.Kind != FileHome {
		return nil, disk.Rows{}
	}
	return r.Home.File, r.Home.rows()
}

// ReadValues is ReadValue for one array, or for several whose sources lie side by side, in that order.
func ReadValues(ctx context.Context, records []*Record, dsts [][]byte) error {
	if len(records) == 1 {
		return records[0].ReadValue(ctx, dsts[0])
	}
	file, rows := records[0].Source()
	for _, dst := range dsts[1:] {
		rows.Bytes += int64(len(dst)) / rows.Count
	}
	if err := file.ReadSideBySide(ctx, dsts, rows); err != nil {
		return err
	}
	// The disk often has nothing to do until these arrays are used.
	return parallel.Try(len(records), func(i int) error {
		if copier, ok := records[i].Keeper.(Copier); ok {
			return copier.Accept(ctx, dsts[i])
		}
		return nil
	})
}

// ReadValue fills dst from r's home in a file. The caller has a lease.
func (r *Record) ReadValue(ctx context.Context, dst []byte) error {
	if r.Keeper != nil {
		return r.Keeper.Read(ctx, dst)
	}
	return r.Home.Read(ctx, dst)
}

// WriteValue sets r's home in a file to src. The caller has a lease.
func (r *Record) WriteValue(ctx context.Context, src []byte, last bool) error {
	if r.Keeper != nil {
		return r.Keeper.Write(ctx, src, last)
	}
	return r.Home.Write(ctx, src)
}
