package tiling

import (
	"fmt"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/internal/arrays"
	"github.com/cuflume/cuflume/memmgr"
)

// role is what an operation does with an array.
type role int

const (
	input role = iota
	output
	update
	scratch
	workspace
	constant
	shared
	carry
)

// Array describes data of an [Operation]. T holds no pointers. An array that is
// layered has the same number of elements on every surface, surface after surface.
type Array[T any] struct {
	name string
	role role
	data []T
	size int // of scratch on one surface, or of a workspace

	reduced bool // It holds the numbers of a Reduction.
}

// Input is layered data that tiles read, each with its halo.
func Input[T any](name string, data []T) *Array[T] {
	return &Array[T]{name: name, role: input, data: data}
}

// Output is layered data in which each tile sets every element of its own surfaces.
func Output[T any](name string, data []T) *Array[T] {
	return &Array[T]{name: name, role: output, data: data}
}

// Update is layered data of which each tile reads and changes its own surfaces. It has no halo.
func Update[T any](name string, data []T) *Array[T] {
	return &Array[T]{name: name, role: update, data: data}
}

// Scratch is layered data that exists only while a tile runs, halo included,
// and never leaves the device. It starts with arbitrary values.
func Scratch[T any](name string, perSurface int) *Array[T] {
	return &Array[T]{name: name, role: scratch, size: perSurface}
}

// Workspace is like [Scratch], but has n elements whatever the tile's size.
func Workspace[T any](name string, n int) *Array[T] {
	return &Array[T]{name: name, role: workspace, size: n}
}

// Constant is a table that every tile reads whole. It must not change while a
// [Runner] uses it, which keeps it on the device.
func Constant[T any](name string, data []T) *Array[T] {
	return &Array[T]{name: name, role: constant, data: data}
}

// Shared is data that every tile reads whole, and that may change between runs.
func Shared[T any](name string, data []T) *Array[T] {
	return &Array[T]{name: name, role: shared, data: data}
}

// Carry is state that each tile reads, changes and hands to the next, so that
// the tiles compute one after another. A run starts from the values in state,
// and leaves the last tile's there.
func Carry[T any](name string, state []T) *Array[T] {
	return &Array[T]{name: name, role: carry, data: state}
}

// Slice returns the tile's part of the array: from InputStart on for [Input]
// and [Scratch], from Start on for [Output] and [Update], and all of any other.
// It must not be kept after the tile's function returns.
func (a *Array[T]) Slice(t *CPU) []T {
	part := t.parts.of(a).(*memmgr.Array[T]).Slice(t.Task)
	if a.role == scratch {
		return part[:a.size*t.inputLen()]
	}
	return part
}

// Ptr returns the device address of the part that [Array.Slice] describes.
func (a *Array[T]) Ptr(t *GPU) cuda.Ptr { return t.Task.Ptr(t.parts.of(a)) }

// Operand is an [*Array] of any element type, or a [*Reduction].
type Operand interface {
	describe() description
	bind(r *Runner, keepConstants bool) (binding, error)
}

// description is an array without its element type.
type description struct {
	identity     Operand
	name         string
	role         role
	elements     int
	elementBytes int64
	address      uintptr
	reduced      bool
}

func (a *Array[T]) describe() description {
	d := description{a, a.name, a.role, len(a.data), arrays.SizeOf[T](), arrays.AddressOf(a.data), a.reduced}
	if !a.role.onHost() {
		d.elements = a.size
	}
	return d
}

func (d description) bytes() int64 { return multiplyAdd(d.elements, d.elementBytes, 0) }

func (r role) onHost() bool { return r != scratch && r != workspace }

func (r role) written() bool { return r == output || r == update || r == carry }

func (r role) use(part memmgr.Handle) memmgr.Use {
	switch r {
	case output, scratch, workspace:
		return part.Write()
	case update, carry:
		return part.Update()
	}
	return part.Read()
}

// binding is an array as the engine knows it.
type binding struct {
	part          func(Tile) (memmgr.Handle, error)
	pin           func() error // nil unless there is host memory to copy on each run
	residentBytes int64        // on the device, outside the engine's arena
}

func (a *Array[T]) bind(r *Runner, keepConstants bool) (binding, error) {
	switch {
	case !a.role.onHost():
		return a.bindSlots(r)
	case a.role == constant && keepConstants:
		table, err := memmgr.AllocDevice[T](r.mem, a.name, len(a.data))
		if err != nil {
			return binding{}, err
		}
		b := binding{part: func(Tile) (memmgr.Handle, error) { return table, nil }, residentBytes: table.Bytes()}
		return b, table.Host(func(values []T) { copy(values, a.data) })
	}
	whole, err := memmgr.Register(r.mem, a.name, a.data)
	size := len(a.data) / r.schedule.surfaces
	return binding{pin: whole.Pin, part: func(t Tile) (memmgr.Handle, error) {
		name := fmt.Sprintf("%s[%d]", a.name, t.Index)
		switch a.role {
		case input:
			return whole.View(name, t.InputStart()*size, t.inputLen()*size)
		case output, update:
			return whole.View(name, t.Start*size, t.Len()*size)
		}
		return whole, nil
	}}, err
}

// bindSlots gives each tile in flight a buffer of its own. As temporaries, the
// planner could lay them over each other, and the tiles would run one at a time.
func (a *Array[T]) bindSlots(r *Runner) (binding, error) {
	n := a.size
	if s := r.schedule; a.role == scratch {
		n *= min(s.size+s.halo.Before+s.halo.After, s.surfaces)
	}
	slots := make([]memmgr.Handle, r.budget.InFlight)
	b := binding{part: func(t Tile) (memmgr.Handle, error) { return slots[t.Index%len(slots)], nil }}
	for i := range slots {
		slot, err := memmgr.AllocDevice[T](r.mem, fmt.Sprintf("%s (slot %d)", a.name, i), n)
		if err != nil {
			return binding{}, err
		}
		slots[i] = slot
		b.residentBytes += slot.Bytes()
	}
	return b, nil
}
