package graphexec_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/memmgr"
)

// counters is a set of arrays with tasks that add 1 to every element.
type counters struct {
	bench
	mem    *memmgr.Manager
	prog   *graphexec.Program
	data   [][]uint32
	arrays []*memmgr.Array[uint32]
}

func newCounters(t testing.TB, b bench, count, length int) *counters {
	c := &counters{bench: b, mem: memmgr.New(b.dev)}
	t.Cleanup(func() { assert.NoError(t, c.mem.Close()) })
	c.prog = graphexec.NewProgram(c.mem)
	for i := range count {
		data := make([]uint32, length)
		array, err := memmgr.Register(c.mem, fmt.Sprint("c", i), data)
		require.NoError(t, err)
		c.data, c.arrays = append(c.data, data), append(c.arrays, array)
	}
	return c
}

type limitError int32

func (e limitError) Error() string { return fmt.Sprint("reached ", int32(e)) }

// task increments array i, and fails if an element reaches limit.
func (c *counters) task(i int, limit uint32) graphexec.Task {
	x := c.arrays[i]
	return graphexec.Task{
		Name:   "increment",
		Uses:   []memmgr.Use{x.Update()},
		Status: func(word int32) error { return limitError(word) },
		GPU:    func(t *graphexec.GPU) error { return c.increment(t.Stream, t.Ptr(x), x.Len(), limit, t.Status()) },
		CPU: func(t *graphexec.CPU) error {
			if word := increment(x.Slice(t), limit); word != 0 {
				return limitError(word)
			}
			return nil
		},
	}
}

// sweep adds rounds of tasks that each increment every array.
func (c *counters) sweep(rounds int) *counters {
	for range rounds {
		for i := range c.arrays {
			c.prog.Add(c.task(i, 0))
		}
	}
	return c
}

func (c *counters) requireAll(t *testing.T, want uint32) {
	t.Helper()
	for i, data := range c.data {
		require.Equal(t, [2]uint32{want, want}, [2]uint32{slices.Min(data), slices.Max(data)}, "array %d", i)
	}
}

// both makes f the function of task on either device.
func both(task graphexec.Task, f func() error) graphexec.Task {
	task.GPU = func(*graphexec.GPU) error { return f() }
	task.CPU = func(*graphexec.CPU) error { return f() }
	return task
}
