package graphexec

import (
	"errors"
	"fmt"
	"io"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/device"
	"github.com/cuflume/cuflume/internal/lifetime"
)

// rig is the GPU state that one run needs and that is too slow to make for
// each: streams, library handles, events and pinned memory. It grows on demand,
// and waits with the device between runs.
type rig struct {
	dev     *device.Device
	lanes   map[int]*gpuLane
	objects map[objectKey]io.Closer
	events  eventPool // For steps.
	status  hostMemory
	broken  bool // Its streams may not be idle.
}

type gpuLane struct {
	stream    *cuda.Stream
	equipment map[resourceKey]equipment // Set by whoever holds the rig.
	mark      *cuda.Event               // For joining lanes.
	// A lane that stages its copies has a ring, and events for the pieces.
	ring   hostMemory
	pieces eventPool
}

type objectKey struct {
	resource resourceKey
	lane     *gpuLane // Nil if the lanes share the object.
}

// equipment is what a lane has of one resource.
type equipment struct {
	object    io.Closer
	workspace cuda.Ptr
}

// takeRig returns a rig that nobody else is using. The caller has entered dev.
func takeRig(dev *device.Device) *rig {
	return lifetime.Take(dev, func() *rig {
		return &rig{dev: dev, lanes: map[int]*gpuLane{}, objects: map[objectKey]io.Closer{}}
	})
}

func (r *rig) putBack() error {
	if r.broken {
		return lifetime.Discard(r.dev, r)
	}
	lifetime.PutBack(r.dev, r)
	return nil
}

// Close frees everything.
func (r *rig) Close() error {
	errs := []error{r.closeObjects(), r.events.close(), r.status.close()}
	for _, l := range r.lanes {
		errs = append(errs, l.ring.close(), l.pieces.close(), l.mark.Close(), l.stream.Close())
	}
	return errors.Join(errs...)
}

// closeObjects closes the objects with the context current, as they were opened.
// On a lost device they still get to free their host memory.
func (r *rig) closeObjects() error {
	var errs []error
	closeAll := func() error {
		for key, object := range r.objects {
			delete(r.objects, key)
			errs = append(errs, guarded(object.Close))
		}
		return nil
	}
	if r.dev.CUDA().Do(closeAll) != nil {
		_ = closeAll()
	}
	return errors.Join(errs...)
}

func (r *rig) lane(id int) (*gpuLane, error) {
	if l := r.lanes[id]; l != nil {
		return l, nil
	}
	gpu := r.dev.CUDA()
	newStream := gpu.NewStream
	if isUrgentLane(id) {
		newStream = gpu.NewUrgentStream
	}
	stream, err := newStream()
	if err != nil {
		return nil, fmt.Errorf("graphexec: creating a stream: %w", err)
	}
	mark, err := gpu.NewEvent()
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	r.lanes[id] = &gpuLane{stream: stream, mark: mark, equipment: map[resourceKey]equipment{}}
	return r.lanes[id], nil
}

// follow makes l's later work wait for all that other has been given so far.
func (l *gpuLane) follow(other *gpuLane) error {
	if err := other.stream.Record(other.mark); err != nil {
		return err
	}
	return l.stream.Wait(other.mark)
}

// object returns the object of the given resource that serves l.
func (r *rig) object(l *gpuLane, n Need) (io.Closer, error) {
	key := objectKey{n.key(), l}
	if n.traits().shared {
		key.lane = nil
	}
	object := r.objects[key]
	if object != nil {
		return object, nil
	}
	err := r.dev.CUDA().Do(func() error {
		return guarded(func() (err error) {
			object, err = n.open(l.stream)
			return err
		})
	})
	if err == nil && object == nil {
		err = invalid("Open returned no object and no error")
	}
	if err != nil {
		return nil, fmt.Errorf("graphexec: opening %s: %w", key.resource.name, err)
	}
	r.objects[key] = object
	return object, nil
}

type eventPool []*cuda.Event

// get returns n events, making those that are missing with create.
func (p *eventPool) get(n int, create func() (*cuda.Event, error)) ([]*cuda.Event, error) {
	for len(*p) < n {
		e, err := create()
		if err != nil {
			return nil, err
		}
		*p = append(*p, e)
	}
	return (*p)[:n], nil
}

func (p *eventPool) close() error {
	var errs []error
	for _, e := range *p {
		errs = append(errs, e.Close())
	}
	*p = nil
	return errors.Join(errs...)
}

// hostMemory is pinned memory that only grows.
type hostMemory struct{ buffer *cuda.HostBuffer }

func (m *hostMemory) get(gpu *cuda.Device, bytes int64) ([]byte, error) {
	if m.buffer == nil || int64(len(m.buffer.Data())) < bytes {
		if err := m.close(); err != nil {
			return nil, err
		}
		buffer, err := gpu.AllocHost(max(bytes, 4096))
		if err != nil {
			return nil, fmt.Errorf("graphexec: allocating pinned memory: %w", err)
		}
		m.buffer = buffer
	}
	return m.buffer.Data()[:bytes], nil
}

func (m *hostMemory) close() error {
	buffer := m.buffer
	if buffer == nil {
		return nil
	}
	m.buffer = nil
	return buffer.Close()
}
