package tiling

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEverySurfaceIsOwnedOnce(t *testing.T) {
	for _, halo := range []Halo{{}, {1, 1}, {0, 2}, {3, 1}} {
		for surfaces := 1; surfaces <= 20; surfaces++ {
			for size := halo.leastTile(surfaces); size <= surfaces+1; size++ {
				s, err := NewSchedule(surfaces, size, halo)
				require.NoError(t, err)
				next, count := 0, 0
				for tile := range s.Tiles() {
					require.Equal(t, []int{count, next}, []int{tile.Index, tile.Start})
					require.True(t, tile.Len() >= 1 && tile.Len() <= size)
					require.Equal(t, max(tile.Start-halo.Before, 0), tile.InputStart())
					require.Equal(t, min(tile.End+halo.After, surfaces), tile.InputEnd())
					for ; next < tile.End; next++ {
						owner, ok := s.TileOf(next)
						require.True(t, ok)
						require.Equal(t, tile, owner)
					}
					count++
				}
				require.Equal(t, []int{s.Len(), surfaces}, []int{count, next})
			}
		}
	}
}

func TestScheduleRefusals(t *testing.T) {
	_, err := NewSchedule(10, 2, Halo{After: 3})
	assert.Equal(t, &HaloError{TileSurfaces: 2, Minimum: 3}, err)
	_, err = NewSchedule(0, 2, Halo{})
	assert.ErrorIs(t, err, ErrInvalid)
	_, err = NewSchedule(10, 2, Halo{Before: -1})
	assert.ErrorIs(t, err, ErrInvalid)

	s, err := NewSchedule(10, 4, Halo{})
	require.NoError(t, err)
	for _, surface := range []int{-1, 10} {
		_, ok := s.TileOf(surface)
		assert.False(t, ok)
	}
	assert.Panics(t, func() { s.Tile(3) })
	assert.Zero(t, Schedule{}.Len())
}
