package dense

import (
	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/internal/memory/arrays"
	"github.com/cuflume/cuflume/internal/memory/hostcache"
)

// homes says where an operation loads its tiles from. A greater value is slower.
type homes int

const (
	pinnedHomes homes = iota
	stagedHomes
	fileHomes
)

// loading returns w with the slowest homes among those of the given matrices.
func loading[T Number](w work, matrices ...View[T]) work {
	for _, v := range matrices {
		if v.disk != nil {
			w.homes = fileHomes
		} else if !cuda.Pinned(arrays.Cast[byte](v.m.Store.Data[v.m.Offset:])) {
			w.homes = max(w.homes, stagedHomes)
		}
	}
	return w
}

// slowRate returns the bytes a second that loads reach on a slow host, given the link's nominal rate.
func (h homes) slowRate(nominal float64) float64 {
	switch h {
	case pinnedHomes:
		return 0.8 * nominal
	case stagedHomes:
		return 0.45 * nominal
	}
	return hostcache.UsualDisk.LoadBytesPerSecond
}
