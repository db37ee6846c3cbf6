package graphexec_test

import (
	"bytes"
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/memmgr"
)

func (c *counters) compile(t testing.TB, opts ...graphexec.Option) *graphexec.Graph {
	t.Helper()
	g, err := c.prog.Compile(t.Context(), opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Close()) })
	return g
}

func TestLaunchSeesChangedSlices(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, b bench) {
		c := newCounters(t, b, 3, 100).sweep(1)
		g := c.compile(t)
		for i := range uint32(20) {
			c.data[1][7] = 5 * i
			_, err := g.Launch(t.Context())
			require.NoError(t, err)
			require.Equal(t, [2]uint32{i + 1, 5*i + 1}, [2]uint32{c.data[0][0], c.data[1][7]})
		}
		if b.dev.CUDA() != nil {
			assert.Positive(t, g.Report().GraphBytes)
			assert.Positive(t, g.Report().Instantiate)
		}
	})
}

func TestRepeatKeepsWhatFitsOnTheDevice(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, b bench) {
		c := newCounters(t, b, 4, 64).sweep(1)
		report, err := c.compile(t).Repeat(t.Context(), 500, nil)
		require.NoError(t, err)
		c.requireAll(t, 500)
		assert.Equal(t, [2]int64{1024, 1024}, [2]int64{report.LoadedBytes, report.StoredBytes})
		assert.Equal(t, report.Execution, report.Prologue+report.Steady+report.Epilogue)
	})
}

func TestRepeatStopsWhenTheTestSaysSo(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, b bench) {
		for _, tight := range []bool{false, true} {
			c := newCounters(t, b, 4, 1<<14).sweep(1)
			budget := int64(1 << 30)
			if tight {
				_, err := c.prog.Compile(t.Context(), graphexec.Budget(0))
				budget = minimumOf(t, err)
			}
			g, x := c.compile(t, graphexec.Budget(budget)), c.arrays[2]
			var seen []uint32
			until := &graphexec.Until{Every: 3, Reads: []memmgr.Handle{x}, Done: func(now memmgr.Resolver) bool {
				seen = append(seen, x.Slice(now)[9])
				return x.Slice(now)[9] >= 7
			}}
			report, err := g.Repeat(t.Context(), 5, until)
			require.NoError(t, err)
			assert.False(t, report.Stopped)
			report, err = g.Repeat(t.Context(), 100, until)
			require.NoError(t, err)
			assert.True(t, report.Stopped)
			assert.Equal(t, 3, report.Iterations)
			assert.Equal(t, []uint32{3, 5, 8}, seen)
			c.requireAll(t, 8)

			until.Reads = nil
			_, err = g.Repeat(t.Context(), 100, until)
			require.ErrorContains(t, err, "not in the stopping test's Reads")
		}
	})
}

func TestRepeatCanBeCancelled(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, b bench) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		c := newCounters(t, b, 2, 64).sweep(1)
		_, err := c.compile(t, graphexec.Progress(func(done, _ int) {
			if done > 10 {
				cancel()
			}
		})).Repeat(ctx, 100_000, nil)
		require.ErrorIs(t, err, context.Canceled)
		assert.Len(t, c.requireHonest(t, err, 0).Incomplete, 2)
	})
}

func TestRepeatCanBeCancelledBetweenStoppingTests(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, b bench) {
		g := newCounters(t, b, 1, 64).sweep(1).compile(t)
		for every := range 4 {
			ctx, cancel := context.WithCancel(t.Context())
			tests := 0
			_, err := g.Repeat(ctx, 100, &graphexec.Until{Every: every, Done: func(memmgr.Resolver) bool {
				tests++
				cancel()
				return false
			}})
			require.ErrorIs(t, err, context.Canceled, every)
			assert.Equal(t, 1, tests)
		}
	})
}

func TestRepeatNeverLoadsWhatItOverwrites(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, b bench) {
		c := newCounters(t, b, 10, 64)
		for _, x := range c.arrays {
			c.prog.Add(graphexec.Task{
				Uses: []memmgr.Use{x.Write()},
				GPU:  func(t *graphexec.GPU) error { return t.Stream.Fill(t.Ptr(x), 1, x.Bytes()) },
				CPU:  func(t *graphexec.CPU) error { copy(t.Bytes(x), bytes.Repeat([]byte{1}, 256)); return nil },
			})
		}
		minimum := minimumOf(t, failure(c.prog.Compile(t.Context(), graphexec.ForRepeat(), graphexec.Budget(0))))
		for _, spare := range []int64{0, 1024, 2560, 1 << 20} {
			report, err := c.compile(t, graphexec.ForRepeat(), graphexec.Budget(minimum+spare)).Repeat(t.Context(), 3, &graphexec.Until{
				Reads: []memmgr.Handle{c.arrays[0]},
				Done:  func(now memmgr.Resolver) bool { return now.Bytes(c.arrays[0])[0] != 1 },
			})
			require.NoError(t, err)
			assert.Equal(t, []int64{0, minimum, 3}, []int64{report.LoadedBytes, report.MinimumBytes, int64(report.Iterations)})
			c.requireAll(t, 0x01010101)
		}
	})
}

func TestGraphMisuse(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, b bench) {
		c := newCounters(t, b, 2, 64).sweep(1)
		_, err := c.prog.Compile(t.Context(), graphexec.Timed())
		require.ErrorIs(t, err, graphexec.ErrInvalid)

		g := c.compile(t)
		_, err = g.Repeat(t.Context(), -1, nil)
		require.ErrorIs(t, err, graphexec.ErrInvalid)
		_, err = g.Repeat(t.Context(), 1, &graphexec.Until{})
		require.ErrorIs(t, err, graphexec.ErrInvalid)

		require.NoError(t, c.arrays[0].Resize(65))
		_, err = g.Launch(t.Context())
		require.ErrorIs(t, err, graphexec.ErrStale)
		require.NoError(t, c.arrays[1].Close())
		_, err = g.Launch(t.Context())
		require.ErrorIs(t, err, memmgr.ErrClosed)
		require.NoError(t, g.Close())
		_, err = g.Launch(t.Context())
		require.ErrorIs(t, err, graphexec.ErrClosed)

		if b.dev.CUDA() != nil {
			idle := newCounters(t, b, 1, 64).sweep(1)
			idle.prog.Add(both(idle.task(0, 0), func() error { return nil }))
			_, err = idle.prog.Compile(t.Context())
			require.ErrorContains(t, err, "task 1 (\"increment\"): invalid program: its GPU function put no work")
		}
	})
}

func TestAGraphsCallbacksFindItBusy(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, b bench) {
		for _, opts := range [][]graphexec.Option{nil, {graphexec.OnStreams()}} {
			var g *graphexec.Graph
			var callers sync.Map
			reenter := func(caller string) {
				if g == nil { // Compile is capturing.
					return
				}
				callers.Store(caller, true)
				for _, err := range []error{failure(g.Launch(t.Context())), failure(g.Repeat(t.Context(), 1, nil)), g.Close()} {
					assert.ErrorIs(t, err, graphexec.ErrBusy, caller)
				}
				assert.NotNil(t, g.Report().Plan)
			}
			c := newCounters(t, b, 1, 8)
			task, inner := c.task(0, 0), c.task(0, 0)
			task.CPU = func(t *graphexec.CPU) error { reenter("task"); return inner.CPU(t) }
			task.GPU = func(t *graphexec.GPU) error { reenter("task"); return inner.GPU(t) }
			c.prog.Add(task)
			g = c.compile(t, append(opts, graphexec.Progress(func(int, int) { reenter("progress") }))...)
			require.NoError(t, failure(g.Repeat(t.Context(), 2, &graphexec.Until{Done: func(memmgr.Resolver) bool { reenter("test"); return false }})))
			require.NoError(t, failure(g.Launch(t.Context())))
			c.requireAll(t, 3)
			for _, caller := range []string{"task", "progress", "test"} {
				_, called := callers.Load(caller)
				assert.True(t, called, caller)
			}
		}
	})
}
