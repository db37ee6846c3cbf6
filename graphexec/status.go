package graphexec

import (
	"fmt"
	"sync/atomic"

	"github.com/cuflume/cuflume/cuda"
)

const statusBytes = 4

func (x *executable) statusPtr(t *boundTask) cuda.Ptr {
	return x.rig.status.buffer.Ptr().Add(int64(t.status) * statusBytes)
}

// statusOf returns the failure that t's kernels have reported, if any.
func (x *executable) statusOf(t *boundTask) error {
	if t.Status == nil {
		return nil
	}
	word := atomic.LoadInt32(&x.status[t.status])
	if word == 0 {
		return nil
	}
	err := guarded(func() error { return t.Status(word) })
	if err == nil {
		err = fmt.Errorf("status %d", word)
	}
	return t.fail(err)
}

// firstStatus returns the reported failure that is first in program order.
func (x *executable) firstStatus() error {
	for _, id := range x.statuses {
		if err := x.statusOf(&x.tasks[id]); err != nil {
			return err
		}
	}
	return nil
}
