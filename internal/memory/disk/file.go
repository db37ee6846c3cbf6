// Package disk moves blocks between memory and files without filling the page cache.
//
// It uses direct I/O where the file system has it. Reads that are not aligned for that pass
// through a small buffer. Writes that are not, and everything on other file systems, use the
// page cache and then drop what they put there.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// BlockBytes is the alignment, in memory and in the file, at which I/O is fastest.
const BlockBytes = 4096

// MaxBytes is the size of the largest file.
const MaxBytes = 1 << 48

// File is an open regular file. All who open one file, by whatever name, share one File.
type File struct {
	name     string
	identity identity
	// Number tells the open files apart. It is small, and is used again after the last Close.
	Number int

	users  int // Guarded by open.
	reader *descriptors
	writer atomic.Pointer[descriptors] // Nil until someone opens it for writing.
	// writing keeps direct writes, which share it, apart from those through the page cache.
	// Linux does not keep the two coherent within a page.
	writing sync.RWMutex
}

type identity struct{ device, inode uint64 }

// descriptors are two ways into a file. direct is nil if the file system has no direct I/O.
type descriptors struct{ cached, direct *os.File }

// open lists the open files by Number, with nil for a number that is free.
var open struct {
	sync.Mutex
	files []*File
}

// Open returns the File of f, which the caller may then close, and whether f is open for writing.
func Open(f *os.File) (file *File, writable bool, err error) {
	info, err := f.Stat()
	if err != nil {
		return nil, false, err
	}
	flags, err := unix.FcntlInt(f.Fd(), unix.F_GETFL, 0)
	switch {
	case err != nil:
		return nil, false, err
	case !info.Mode().IsRegular():
		return nil, false, fmt.Errorf("%s is not a regular file; copy its data to one", f.Name())
	case flags&unix.O_ACCMODE == unix.O_WRONLY || flags&(unix.O_APPEND|unix.O_DIRECT) != 0:
		return nil, false, fmt.Errorf("%s must be opened with O_RDONLY or O_RDWR, and without O_APPEND and O_DIRECT", f.Name())
	}
	stat := info.Sys().(*syscall.Stat_t)
	id, writable := identity{stat.Dev, stat.Ino}, flags&unix.O_ACCMODE == unix.O_RDWR

	open.Lock()
	defer open.Unlock()
	if i := slices.IndexFunc(open.files, func(known *File) bool { return known != nil && known.identity == id }); i >= 0 {
		file = open.files[i]
	}
	if file == nil || writable && file.writer.Load() == nil {
		d, err := reopen(f, flags&unix.O_ACCMODE)
		if err != nil {
			return nil, false, err
		}
		if file == nil {
			file = &File{name: f.Name(), identity: id, reader: d}
			file.enter()
		}
		if writable {
			file.writer.Store(d)
		}
	}
	file.users++
	return file, writable, nil
}

// enter gives f the first free number. The caller has locked open.
func (f *File) enter() {
	if f.Number = slices.Index(open.files, nil); f.Number < 0 {
		f.Number, open.files = len(open.files), append(open.files, nil)
	}
	open.files[f.Number] = f
}

func reopen(f *os.File, access int) (*descriptors, error) {
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: f.Name(), Err: err}
	}
	d := &descriptors{cached: os.NewFile(uintptr(fd), f.Name())}
	// Some file systems refuse direct I/O when the file is opened, and others when it is read.
	direct, err := os.OpenFile("/proc/self/fd/"+strconv.Itoa(fd), access|unix.O_DIRECT, 0)
	if err != nil || Call("open for direct I/O", f.Name(), func() error {
		_, err := unix.Pread(int(direct.Fd()), Aligned(make([]byte, 2*BlockBytes))[:BlockBytes], 0)
		return err
	}) != nil {
		_ = direct.Close()
		return d, nil //nolint:nilerr // The page cache serves instead.
	}
	d.direct = direct
	return d, nil
}

// Close ends one use of the file.
func (f *File) Close() (err error) {
	open.Lock()
	defer open.Unlock()
	if f.users--; f.users > 0 {
		return nil
	}
	if open.files[f.Number] = nil; !slices.ContainsFunc(open.files, func(f *File) bool { return f != nil }) {
		freeSpareSlabs()
	}
	for _, d := range slices.Compact([]*descriptors{f.reader, f.writer.Load()}) {
		if d == nil {
			continue
		}
		if err = errors.Join(err, d.cached.Close()); d.direct != nil {
			err = errors.Join(err, d.direct.Close())
		}
	}
	return err
}

// Name returns the name by which the file was first opened.
func (f *File) Name() string { return f.name }

// Holds returns an error if the file ends before the given offset.
func (f *File) Holds(end int64) error {
	return Call("check", f.name, func() error {
		info, err := f.reader.cached.Stat()
		if err == nil && info.Size() < end {
			err = fmt.Errorf("it has %d bytes, but the data ends at %d: it is too short, or has shrunk", info.Size(), end)
		}
		return err
	})
}

// Reserve takes the disk space of a part of a writable file, so that a later write does not find
// the disk full. Where the file system cannot do that, it only checks that there is room.
func (f *File) Reserve(offset, bytes int64) error {
	return Call(fmt.Sprintf("reserve %d bytes for", bytes), f.name, func() error {
		fd := int(f.writer.Load().cached.Fd())
		if err := checkRoom(fd, bytes); err != nil {
			return err
		}
		for {
			switch err := unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, offset, bytes); {
			case errors.Is(err, unix.EOPNOTSUPP):
				return nil
			case !errors.Is(err, unix.EINTR):
				return err
			}
		}
	})
}

// checkRoom refuses a size that the file's own space and the free space cannot hold, if those are
// known. A failing fallocate would first fill the disk.
func checkRoom(fd int, bytes int64) error {
	var file unix.Stat_t
	var volume unix.Statfs_t
	lacks := unix.Fstat(fd, &file) == nil && bytes > 512*file.Blocks && unix.Fstatfs(fd, &volume) == nil && volume.Blocks > 0
	if free := volume.Bavail * uint64(volume.Frsize); lacks && uint64(bytes-512*file.Blocks) > free {
		return fmt.Errorf("%w: %d bytes are free", unix.ENOSPC, free)
	}
	return nil
}

// Unnamed returns an empty file in the folder dir. It has no name there, so it vanishes when it
// is closed or the process dies.
func Unnamed(dir string) (f *os.File, err error) {
	name := "a scratch file in " + dir
	err = Call("create", name, func() (err error) {
		if fd, err := unix.Open(dir, unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600); err == nil {
			f = os.NewFile(uintptr(fd), name)
			return nil
		}
		if f, err = os.CreateTemp(dir, ".cuflume-scratch-"); err != nil { // NFS has no O_TMPFILE.
			return err
		}
		return os.Remove(f.Name())
	})
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// Scratch returns an [Unnamed] file of the given positive size, with its space reserved.
func Scratch(dir string, bytes int64) (*File, error) {
	f, err := Unnamed(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := Call("resize", f.Name(), func() error { return f.Truncate(bytes) }); err != nil {
		return nil, err
	}
	file, _, err := Open(f)
	if err != nil {
		return nil, err
	}
	if err := file.Reserve(0, bytes); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Fault is asked before each call on a file, and may fail it. Only tests set it.
var Fault atomic.Pointer[func(operation string) error]

// Call makes one call on a file. Its error is an [*fs.PathError] with the given operation and name.
func Call(operation, name string, call func() error) (err error) {
	if fault := Fault.Load(); fault != nil {
		err = (*fault)(operation)
	}
	if err == nil {
		err = call()
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if err != nil {
		return &fs.PathError{Op: operation, Path: name, Err: err}
	}
	return nil
}
