package dense

import (
	"cmp"
	"slices"

	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/internal/memory/arrays"
	"github.com/cuflume/cuflume/internal/tiles"
	"github.com/cuflume/cuflume/memmgr"
)

// recorder collects the tasks of an operation, and keeps the first error.
type recorder[T Number] struct {
	mem   *memmgr.Manager
	dev   *block.Device[T]
	tasks []graphexec.Task
	// unchecked leaves out the tasks that look for NaN, Inf and vanishing pivots.
	unchecked bool
	extent    int                 // The longest side of any operand.
	integer   *integerProducts[T] // Nil in native arithmetic.
	err       error
}

func newRecorder[T Number](mem *memmgr.Manager) *recorder[T] {
	r := &recorder[T]{mem: mem}
	r.dev, r.err = block.Open[T](mem.Device())
	return r
}

// record checks the operands, and appends to prog all of the tasks that operation
// records, or none if it fails.
func record[T Number](prog graphexec.Recorder, operands []Operand[T], operation func(r *recorder[T]) error) error {
	prog, arithmetic := unwrapped(prog)
	if prog == nil {
		return missing("the program")
	}
	for _, o := range operands {
		if err := o.check(); err != nil {
			return err
		}
		if o.v.Store.manager() != operands[0].v.Store.manager() {
			return shapeError("the matrices belong to different managers")
		}
	}
	r := newRecorder[T](operands[0].v.Store.manager())
	for _, o := range operands {
		r.extent = max(r.extent, o.v.Rows, o.v.Cols)
	}
	if r.use(arithmetic); r.err == nil {
		r.fail(operation(r))
	}
	if r.releaseAll(); r.err != nil {
		return r.err
	}
	for _, task := range r.tasks {
		tiles.Add(prog, task)
	}
	return nil
}

func (r *recorder[T]) fail(err error) { r.err = cmp.Or(r.err, err) }

// admit returns an error unless there is room for count more tasks, and result, which
// they write, shares no memory among its tiles or with an operand.
func (r *recorder[T]) admit(count float64, result Operand[T], operands ...Operand[T]) error {
	count += float64(len(r.tasks))
	edge := result.v.Store.shape.Edge
	if err := cmp.Or(checkLimit(count, "tasks", edge), checkRoom(count, bytesPerTask, "tasks", edge)); err != nil {
		return err
	}
	records, own := result.v.Store.records(), map[*arrays.Record]bool{}
	written := slices.Repeat([]bool{true}, len(records))
	for _, record := range records {
		own[record] = true
	}
	aliased := len(own) < len(records)
	for _, o := range operands {
		for _, record := range o.v.Store.records() {
			aliased = aliased || own[record]
			records, written = append(records, record), append(written, false)
		}
	}
	arrays.EachOverlap(arrays.TableOf(r.mem).Extents(records), written, func(int, int) { aliased = true })
	if aliased {
		return ErrAliased
	}
	return nil
}

// add records a task. Its Flops count a complex multiplication and addition as two.
func (r *recorder[T]) add(task graphexec.Task, body func(w block.Worker[T])) {
	if block.IsComplex[T]() {
		task.Flops *= 4
	}
	r.appendTask(task, body)
}

func (r *recorder[T]) appendTask(task graphexec.Task, body func(w block.Worker[T])) {
	if r.integer != nil {
		r.makeWayFor(task.Uses)
	}
	r.tasks = append(r.tasks, r.dev.Task(task, body))
}

// temporary returns an array without a home, or nil after a failure.
func temporary[E any, T Number](r *recorder[T], name string, n int) *memmgr.Array[E] {
	array, err := memmgr.Temp[E](r.mem, name, n)
	r.fail(err)
	return array
}

// tempPiece returns a general matrix without a home.
func (r *recorder[T]) tempPiece(name string, rows, cols int) block.Piece[T] {
	return block.Packed(temporary[T](r, name, rows*cols), rows, cols)
}

// tempLike returns a general matrix without a home, of o's size and tiling.
func (r *recorder[T]) tempLike(name string, o Operand[T]) Operand[T] {
	t, err := Assemble(Shape{Rows: o.v.Rows, Cols: o.v.Cols, Edge: o.cols().step, Height: o.rows().step}, func(b Block) (*memmgr.Array[T], error) {
		return memmgr.Temp[T](r.mem, tiles.Name(name, b.I, b.J), b.Len())
	})
	r.fail(err)
	return t.Op()
}

// using returns the uses of the pieces' arrays, in one mode.
func using[T Number](mode memmgr.Mode, pieces ...block.Piece[T]) []memmgr.Use {
	uses := make([]memmgr.Use, len(pieces))
	for i, p := range pieces {
		uses[i] = memmgr.Use{Array: p.Store, Mode: mode}
	}
	return uses
}

// scaling returns the use of a result whose old value is multiplied by beta. Even
// if that is 0, the elements of its array that c does not cover must be kept.
func scaling[T Number](beta T, c block.Piece[T]) memmgr.Use {
	if beta == 0 && c.Store != nil {
		r := arrays.Of(c.Store)
		if int64(c.Len())*arrays.SizeOf[T]() == r.Current().Bytes && (c.Structure() == block.General || !r.Lasts()) {
			return c.Store.Write()
		}
	}
	return c.Store.Update()
}
