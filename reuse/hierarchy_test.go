package reuse_test

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cuflume/cuflume/reuse"
)

func preset(t testing.TB, name string) *reuse.Hierarchy {
	h, err := reuse.Preset(name)
	require.NoError(t, err)
	return h
}

func TestPresetsSurviveJSON(t *testing.T) {
	for _, name := range []string{"H100", "tpu-v4", "distributed-l3", "kpu"} {
		h := preset(t, name)
		text, err := json.Marshal(h)
		require.NoError(t, err)
		read, err := reuse.ReadHierarchy(bytes.NewReader(append([]byte("\ufeff"), text...)))
		require.NoError(t, err)
		assert.Equal(t, h, read)
		assert.Equal(t, name == "H100" || name == "tpu-v4", h.VendorFlops)
		assert.False(t, h.Levels[0].VendorBandwidth)
	}
	_, err := reuse.Preset("a100")
	assert.ErrorContains(t, err, "h100 tpu-v4 distributed-l3 kpu")
}

const hierarchyV1 = `{"version": 1, "name": "mine", "flops_per_second": 1e12, "levels": [
 {"name": "SRAM", "capacity_bytes": 262144, "bytes_per_second": 1e12, "picojoules_per_byte": 1},
 {"name": "DRAM", "capacity_bytes": 1073741824, "bytes_per_second": 5e10, "picojoules_per_byte": 40}]}`

func TestReadHierarchy(t *testing.T) {
	h, err := reuse.ReadHierarchy(strings.NewReader(hierarchyV1))
	require.NoError(t, err)
	assert.Equal(t, reuse.Level{Name: "SRAM", Capacity: 256 << 10, BytesPerSecond: 1e12, PicojoulesPerByte: 1, Buffers: 2}, h.Levels[0])

	reals, err := reuse.ReadHierarchy(strings.NewReader(strings.NewReplacer(`: 1,`, `: 1.0,`, `262144`, `2.62144e5, "buffers": 2.0`).Replace(hierarchyV1)))
	require.NoError(t, err)
	assert.Equal(t, h, reals)

	for _, c := range [][3]string{
		{`262144`, `0.5`, "levels.capacity_bytes: expected a whole number, found 0.5"},
		{`5e10`, `"fast"`, "levels.bytes_per_second: expected a finite number"},
		{`"version": 1`, `"version": 2`, "version 2"},
		{`"capacity_bytes": 262144`, `"capacity": 262144`, `unknown field "capacity"`},
		{`262144`, `0`, "the capacity of SRAM is 0"},
		{`5e10`, `-1`, "the bandwidth of DRAM is -1"},
		{`"DRAM"`, `"sram"`, "two levels"},
		{`"DRAM"`, `""`, "level 2"},
		{`"flops_per_second": 1e12,`, ``, "the compute rate is 0"},
		{`]}`, `]}{}`, "more text"},
		{hierarchyV1, `{}`, "2 to 16 levels"},
	} {
		_, err := reuse.ReadHierarchy(strings.NewReader(strings.Replace(hierarchyV1, c[0], c[1], 1)))
		assert.ErrorContains(t, err, c[2])
		assert.ErrorIs(t, err, reuse.ErrInvalid)
	}
}

func TestCheck(t *testing.T) {
	fits, err := preset(t, "h100").Check(caseX, shape(256, 64, 128))
	require.NoError(t, err)
	assert.Equal(t, reuse.Fit{Level: "SMEM", Needed: 360448, Fraction: 360448.0 / (228 << 10), NeedsBlocking: true}, fits[0])
	assert.Equal(t, reuse.Fit{Level: "L2", Needed: 360448, Fraction: 360448.0 / (50 << 20), Fits: true}, fits[1])
}

func TestCost(t *testing.T) {
	h := preset(t, "h100")
	h.Levels[0].Capacity = 524288
	c, err := h.Cost(t.Context(), caseX, reuse.Tiling{Tile: tileXY}, reuse.LRU)
	require.NoError(t, err)

	const mib, terms = 1 << 20, 1024 * 512 * 1024
	assert.Equal(t, float64(terms/2+13*mib*(1+3)+6*mib*(3+30)), c.Picojoules)
	assert.Equal(t, float64(terms/2+80*mib*(1+3+3+30)), c.NoReusePicojoules)
	assert.Equal(t, reuse.PerOperand[float64]{A: 2 * mib * 3, B: 9 * mib * 3, C: 8 * mib * 3}, c.Levels[1].Picojoules)
	assert.Equal(t, "L2", c.Limit)
	assert.Equal(t, 13*mib/5500e9, c.Seconds)
	sum := c.ComputePicojoules
	for _, l := range c.Levels {
		sum += l.Picojoules.A + l.Picojoules.B + l.Picojoules.C
	}
	assert.Equal(t, c.Picojoules, sum)

	h.FlopsPerSecond = 1e12
	c, err = h.Cost(t.Context(), caseX, reuse.Tiling{Tile: tileXY}, "")
	require.NoError(t, err)
	assert.Equal(t, "compute", c.Limit)

	_, err = h.Cost(t.Context(), caseX, reuse.Tiling{Tile: cube(512)}, "")
	assert.ErrorAs(t, err, new(*reuse.CapacityError))
	assert.ErrorContains(t, err, "SMEM")
}

func TestWorkedBlocking(t *testing.T) {
	b, err := preset(t, "h100").Block(t.Context(), product(cube(8192)), 0)
	require.NoError(t, err)
	assert.Equal(t, 393392160768.0, b.Picojoules)
	covered := map[string]int64{"M": 8192, "K": 8192, "N": 8192}
	for _, loop := range b.Loops {
		assert.Equal(t, covered[loop.Axis], loop.Count*loop.Stride)
		covered[loop.Axis] = loop.Stride
	}
	assert.Equal(t, b.Boundaries[0].Tile, shape(covered["M"], covered["K"], covered["N"]))

	_, err = preset(t, "h100").Block(t.Context(), product(cube(8192)), 256)
	assert.ErrorContains(t, err, "SMEM: a capacity of 233472 bytes cannot hold the tiles of one step: 1048576 bytes are needed")
}

// streamInside sums the streaming traffic of each step of the parent's tiling.
func streamInside(p reuse.Product, parent reuse.Shape, t reuse.Tiling) (bytes int64) {
	for _, step := range listSteps(p, reuse.Tiling{Tile: parent, Order: "MNK"}) {
		bytes += stream(reuse.Product{Shape: step.shape, Types: p.Types, Accumulate: p.Accumulate || step.l > 0}, t).Total
	}
	return bytes
}

func TestBlockMatchesExhaustiveSearch(t *testing.T) {
	const align = 3
	rapid.Check(t, func(t *rapid.T) {
		p := drawSmallProduct(t, 11)
		h := &reuse.Hierarchy{FlopsPerSecond: 1}
		for _, name := range []string{"inner", "middle", "outer"} {
			h.Levels = append(h.Levels, reuse.Level{
				Name: name, Capacity: rapid.Int64Range(3*align*align*8, 900).Draw(t, "capacity"), Buffers: 1,
				BytesPerSecond: 1, PicojoulesPerByte: float64(rapid.IntRange(0, 9).Draw(t, "picojoules")),
			})
		}
		var cheapest func(level int, parent reuse.Shape) float64
		cheapest = func(level int, parent reuse.Shape) float64 {
			if level < 0 {
				return float64(p.M*p.K*p.N) / 2
			}
			least := math.Inf(1)
			for _, tile := range everyTile(parent, align, func(size int64) int64 { return 2 * size }) {
				if listSteps(p, reuse.Tiling{Tile: tile, Order: "MNK"})[0].bytes() > h.Levels[level].Capacity {
					continue
				}
				inside, perByte := cheapest(level-1, tile), h.Levels[level].PicojoulesPerByte+h.Levels[level+1].PicojoulesPerByte
				for _, order := range allOrders {
					least = min(least, inside+perByte*float64(streamInside(p, parent, reuse.Tiling{Tile: tile, Order: order})))
				}
			}
			return least
		}

		b, err := h.Block(t.Context(), p, align)
		require.NoError(t, err)
		assert.Equal(t, cheapest(1, p.Shape), b.Picojoules)
		assert.Equal(t, streamInside(p, b.Boundaries[1].Tile, b.Boundaries[0].Tiling), b.Boundaries[0].Traffic.Total)
		for i, boundary := range b.Boundaries {
			a := analyze(t, p, boundary.Tiling, reuse.Pool{Capacity: h.Levels[i].Capacity})
			assert.LessOrEqual(t, a.LowerBound, boundary.Traffic.Total)
		}
	})
}

func FuzzReadHierarchy(f *testing.F) {
	f.Add(hierarchyV1)
	f.Fuzz(func(t *testing.T, text string) {
		h, err := reuse.ReadHierarchy(strings.NewReader(text))
		if err != nil {
			return
		}
		if fits, err := h.Check(caseX, tileXY); err != nil {
			assert.ErrorIs(t, err, reuse.ErrTooLarge)
		} else {
			assert.Len(t, fits, len(h.Levels))
		}
	})
}
