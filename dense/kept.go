package dense

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/dense/internal/factorfile"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/graphexec"
)

// The reasons to refuse the file of a factor. The file is left as it is, and the error names it.
var (
	// ErrNotFactor reports a file that holds something else.
	ErrNotFactor = factorfile.ErrNotFactor
	// ErrLaterVersion reports a format that this release does not know.
	ErrLaterVersion = factorfile.ErrLaterVersion
	// ErrDamaged reports a wrong size or checksum. A solve checks each tile as it reads it.
	ErrDamaged = factorfile.ErrDamaged
	// ErrFactorBusy reports a factor that another process, or another call, is writing.
	ErrFactorBusy = factorfile.ErrBusy
	// ErrOtherMatrix reports the factor of a matrix with another size, element type or element.
	ErrOtherMatrix = factorfile.ErrOtherMatrix
	// ErrOtherMethod reports a factorisation of another kind than was asked for.
	ErrOtherMethod = factorfile.ErrOtherMethod
	// ErrUnfinished reports an interrupted factorisation that the call cannot finish: it lacks
	// the matrix, or its device is of another model, which would give other bits.
	ErrUnfinished = factorfile.ErrUnfinished
)

// factorisation is one kind of factorisation of one matrix.
type factorisation[T Number] struct {
	method factorfile.Method
	a      View[T] // For Cholesky, its upper triangle.
	work   work
	// bandRows, if set, returns the Header's BandRows for an edge.
	bandRows func(edge int) int
	record   func(r *recorder[T], a Operand[T]) error
}

// onDisk reports whether the factors of a go to a file.
func onDisk[T Number](a View[T], s settings) bool { return a.disk != nil || s.keep != "" }

// intoFile makes the factor in a file, from the work that is there already. The caller closes the result.
func (job factorisation[T]) intoFile(ctx context.Context, dev *device.Device, s settings) (f factor[T], err error) {
	if f, err = factorWith[T](dev, s); err != nil {
		return f, err
	}
	var file *factorfile.File
	if s.keep != "" {
		file, err = factorfile.Claim(s.keep)
	} else {
		file, err = factorfile.Scratch(cmp.Or(s.scratchDir, os.TempDir()))
	}
	if err != nil {
		return f, fmt.Errorf("dense: %w", err)
	}
	defer func() {
		if isInTheData(err) {
			err = errors.Join(err, file.Discard())
		}
		if err != nil {
			err = errors.Join(err, file.Close())
		}
	}()
	var verified int64
	if f.resumed = file.Progress() > 0; f.resumed {
		if err := job.checkFile(file, dev, s); err != nil {
			return f, fmt.Errorf("dense: %w", err)
		}
		f.kept = newKeptTiles(file, job.a)
		if verified, err = f.kept.verify(ctx); err != nil {
			return f, fmt.Errorf("dense: %w", err)
		}
		verified += f.kept.sourceBytes.Load()
		s.edge, s.hasEdge = file.Edge, true
		if s.arithmetic.UnmarshalText([]byte(file.Arithmetic)) != nil && !file.Complete() {
			return f, fmt.Errorf("dense: %w", file.Refuse(ErrLaterVersion, "it was begun in the arithmetic %q; upgrade cuflume", file.Arithmetic))
		}
	}
	job.work.homes = fileHomes
	c, err := perform(ctx, dev, s, job.work, func(c *call[T]) error {
		if !f.resumed {
			if err := job.begin(file, c); err != nil {
				return err
			}
			f.kept = newKeptTiles(file, job.a)
		}
		return job.finish(c, f.kept)
	})
	if err != nil {
		return f, err
	}
	if err := file.End(); err != nil {
		return f, fmt.Errorf("dense: %w", err)
	}
	// The engine counts what it asks of the tiles.
	if c.report.ReadBytes += verified; job.a.disk == nil {
		c.report.ReadBytes -= f.kept.sourceBytes.Load()
	}
	f.edge, f.report, f.kept.source = file.Edge, c.report, View[T]{}
	return f, nil
}

// isInTheData reports whether err is one that every later attempt on the matrix would meet too.
func isInTheData(err error) bool {
	return errors.As(err, new(*NotPositiveDefiniteError)) || errors.As(err, new(*SingularError)) || errors.As(err, new(*NonFiniteError))
}

// modelOf returns the name of the devices that give the same bits as dev.
func modelOf(dev *device.Device) string {
	if dev.CUDA() == nil {
		return "CPU (" + runtime.GOARCH + ")"
	}
	var models []string
	for _, member := range dev.Members() {
		models = append(models, member.Name())
	}
	slices.Sort(models)
	return strings.Join(slices.Compact(models), " and ")
}

func elementName[T Number]() string { return reflect.TypeFor[T]().Name() }

// checkKind returns an error unless file holds a factor of elements T by the given method.
func checkKind[T Number](file *factorfile.File, method factorfile.Method) error {
	switch {
	case file.Method != method:
		return file.Refuse(ErrOtherMethod, "it is by %s, not %s", file.Method, method)
	case file.Element != elementName[T]():
		return file.Refuse(ErrOtherMatrix, "its elements are %s, not %s", file.Element, elementName[T]())
	}
	return nil
}

// checkFile returns an error if the header of file shows that its work is of no use to the call.
func (job factorisation[T]) checkFile(file *factorfile.File, dev *device.Device, s settings) error {
	switch rows, cols := job.a.Dims(); {
	case file.Rows != rows || file.Cols != cols:
		return file.Refuse(ErrOtherMatrix, "that is %d x %d, not %d x %d; delete the factor, or give another path", file.Rows, file.Cols, rows, cols)
	case checkKind[T](file, job.method) != nil:
		return checkKind[T](file, job.method)
	case s.oneBand && file.BandRows != 0:
		return file.Refuse(ErrOtherMethod, "it has several bands, and so is not in LAPACK's form")
	case !file.Complete() && file.Device != modelOf(dev):
		return file.Refuse(ErrUnfinished, "it was begun on %s, and %s would give other bits; finish it on the first, or delete it", file.Device, modelOf(dev))
	}
	return nil
}

// begin makes file an empty factor in the call's tiles.
func (job factorisation[T]) begin(file *factorfile.File, c *call[T]) error {
	h := factorfile.Header{
		Method: job.method, Element: elementName[T](), Rows: job.a.m.Rows, Cols: job.a.m.Cols, Edge: c.edge,
		ByColumns: job.a.m.Has(block.Transposed), Arithmetic: c.arithmetic.String(), Device: modelOf(c.mem.Device()),
	}
	if err := General(h.Rows, h.Cols, h.Edge).checkTiles(); err != nil {
		return err
	}
	if job.bandRows != nil {
		h.BandRows = job.bandRows(c.edge)
	}
	if err := file.Begin(h); err != nil {
		return fmt.Errorf("dense: making room for the factor: %w", err)
	}
	return nil
}

// finish runs the tasks whose results the file lacks.
func (job factorisation[T]) finish(c *call[T], kept *keptTiles[T]) (err error) {
	file, prog := kept.file, graphexec.NewProgram(c.mem)
	if !file.Complete() {
		a := c.wrap("A", kept.view())
		if c.err != nil {
			return c.err
		}
		a.v.Store.file = file
		var tasks taskList
		if err := c.record(&tasks, func(r *recorder[T]) error { return job.record(r, a) }); err != nil {
			return err
		}
		remaining, again := tasks.remaining()
		if err := file.Redo(again); err != nil {
			return fmt.Errorf("dense: %w", err)
		}
		for _, task := range remaining {
			prog.Add(task)
		}
	}
	if c.report, err = prog.Run(c.ctx, c.engine...); err != nil {
		return err
	}
	for _, slot := range file.Slots() {
		if slot.Part == factorfile.Norms && !slot.Done() { // The call is Unchecked.
			if err := slot.Write(c.ctx, make([]byte, slot.Bytes), true); err != nil {
				return fmt.Errorf("dense: %w", err)
			}
		}
	}
	return nil
}

// openFactor opens the complete factor at path. The caller closes the result.
func openFactor[T Number](dev *device.Device, path string, method factorfile.Method, opts []Option) (factor[T], error) {
	f, err := newFactor[T](dev, opts)
	if err != nil {
		return f, err
	}
	file, err := factorfile.Open(path)
	if err != nil {
		return f, fmt.Errorf("dense: %w", err)
	}
	if err := checkKind[T](file, method); err != nil {
		return f, errors.Join(fmt.Errorf("dense: %w", err), file.Close())
	}
	f.kept, f.edge = newKeptTiles(file, View[T]{}), file.Edge
	return f, nil
}

// abandon closes a factor whose file could not be read, and returns the error for that.
func (f *factor[T]) abandon(cause error) error {
	return errors.Join(fmt.Errorf("dense: %w", cause), f.Close())
}
