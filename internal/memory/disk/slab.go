package disk

import (
	"sync"

	"github.com/cuflume/cuflume/internal/memory/hostmem"
)

// A slab holds the buffers of one transfer: for each thread a piece, and a block at each end of it.
// It is on huge pages, since a disk takes each small page as a segment of its own, and is slower for it.
const slabBytes = 6 << 20

// spareSlabs are kept while any file is open.
var spareSlabs struct {
	sync.Mutex
	list []*hostmem.Mapping
}

// withSlab calls f with a slab that nobody else uses.
func withSlab(f func(slab []byte) error) (err error) {
	var slab *hostmem.Mapping
	spareSlabs.Lock()
	if last := len(spareSlabs.list) - 1; last >= 0 {
		slab, spareSlabs.list = spareSlabs.list[last], spareSlabs.list[:last]
	} else {
		slab, err = hostmem.Map(slabBytes)
	}
	spareSlabs.Unlock()
	if err != nil {
		return err
	}
	defer func() {
		spareSlabs.Lock()
		defer spareSlabs.Unlock()
		spareSlabs.list = append(spareSlabs.list, slab)
	}()
	return f(slab.Data)
}

func freeSpareSlabs() {
	spareSlabs.Lock()
	defer spareSlabs.Unlock()
	for _, slab := range spareSlabs.list {
		_ = slab.Unmap()
	}
	spareSlabs.list = nil
}
