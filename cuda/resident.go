package cuda

import (
	"fmt"
	"sync"
)

// BeginResident declares that a kernel will stay on the GPU until the host tells it
// to stop. Call it before the launch, and call end once the kernel has finished.
//
// The driver makes some calls wait for every running kernel, which would then be
// forever. So until end, memory that is closed or unpinned is released later, and
// whatever would load code fails with [ErrResident]: a new module, the first
// lookup of a kernel, and the toolkit's libraries. This holds for every Device
// on the same GPU. Calls may nest, and end is idempotent. It first waits for such
// calls that have begun, so the functions given to [Device.OpenLibrary] and
// [Stream.CallLibrary] must not call it.
//
// multiprocessors is how many the kernel occupies. If those of all resident kernels
// come to more than the GPU has, this one could never start, and the error wraps
// ErrResident. The count is only bookkeeping: it reserves nothing in the driver.
func (d *Device) BeginResident(multiprocessors int) (end func(), err error) {
	if err := d.res.enter(); err != nil {
		return nil, err
	}
	defer d.res.leave()
	c := d.res.ctx
	if err := c.occupy(multiprocessors); err != nil {
		return nil, err
	}
	c.retain()
	gates := []*gate{&c.libraries, &c.memory, &pins.gate}
	for _, g := range gates {
		g.hold()
	}
	return sync.OnceFunc(func() {
		c.occupied.Add(-int64(multiprocessors))
		for _, g := range gates {
			g.unhold()
		}
		_ = c.release() // Fails only if d was closed meanwhile, with nobody left to tell.
	}), nil
}

func (c *primary) occupy(multiprocessors int) error {
	total := c.info.Multiprocessors
	if multiprocessors < 0 || multiprocessors > total {
		return fmt.Errorf("cuda: a kernel cannot occupy %d of the GPU's %d multiprocessors", multiprocessors, total)
	}
	for {
		taken := c.occupied.Load()
		if free := total - int(taken); multiprocessors > free {
			return fmt.Errorf("cuda: %d multiprocessors are needed and %d of %d are free: %w; ask for fewer, or stop it",
				multiprocessors, free, total, ErrResident)
		}
		if c.occupied.CompareAndSwap(taken, taken+int64(multiprocessors)) {
			return nil
		}
	}
}
