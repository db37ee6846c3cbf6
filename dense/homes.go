package dense

import (
	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/internal/memory/arrays"
	"github.com/cuflume/cuflume/internal/memory/hostcache"
)

// homes says where an operation loads its tiles from. A greater value is slower.
type homes int

const (
	tiledHomes  homes = iota // Each tile is contiguous, and pinned.
	pinnedHomes              // A tile is some rows of a pinned matrix.
	stagedHomes
	fileHomes
)

// loading returns w with the slowest homes among those of the given matrices.
func loading[T Number](w work, matrices ...View[T]) work {
	for _, v := range matrices {
		switch {
		case v.disk != nil:
			w.homes = fileHomes
		case cuda.Pinned(arrays.Cast[byte](v.m.Store.Data[v.m.Offset:])):
			w.homes = max(w.homes, pinnedHomes)
		default:
			w.homes = max(w.homes, stagedHomes)
		}
	}
	return w
}

// rate returns the bytes a second at which tiles with rows of the given length are loaded, given the link's rate.
func (h homes) rate(link, rowBytes float64) float64 {
	// A busy H200 copies shorter rows that lie far apart at this rate, whatever their length.
	const wideRowBytes, narrowRate = 32 << 10, 31e9
	if h == pinnedHomes && rowBytes < wideRowBytes {
		return min(link, narrowRate)
	}
	return link
}

// slowRate returns the bytes a second that loads reach on a slow host, given the link's nominal rate.
func (h homes) slowRate(nominal float64) float64 {
	switch h {
	case tiledHomes, pinnedHomes:
		return 0.8 * nominal
	case stagedHomes:
		return 0.45 * nominal
	}
	return hostcache.UsualDisk.LoadBytesPerSecond
}
