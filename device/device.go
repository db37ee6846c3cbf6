package device

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/internal/hostmem"
	"github.com/cuflume/cuflume/internal/lifetime"
)

var (
	// ErrUnknown reports a name that Open does not understand.
	ErrUnknown = errors.New("device: unknown device")
	// ErrClosed reports use of a device after Close.
	ErrClosed = lifetime.ErrClosed
	// ErrBusy reports that Close was called during a run.
	ErrBusy = lifetime.ErrBusy
)

type state = lifetime.State //nolint:unused // Package lifetime reaches it.

// Device is one GPU, or all the cores of the CPU. It is safe for concurrent
// use. Open it once and share it: it keeps streams, library handles and
// staging memory between runs.
type Device struct {
	state //nolint:unused // As above.

	gpu    *cuda.Device
	reason string
}

// Open opens the device with the given name, in any letter case: "cpu", "gpu"
// (the same as "gpu:0"), "gpu:N", or "auto" (also ""), which is the first GPU
// if that can be opened and the CPU otherwise.
func Open(name string) (*Device, error) {
	const requested = "asked for by name"
	kind, number, numbered := strings.Cut(strings.ToLower(strings.TrimSpace(name)), ":")
	switch {
	case kind == "cpu" && !numbered:
		return &Device{reason: requested}, nil
	case (kind == "auto" || kind == "") && !numbered:
		gpu, err := cuda.Open(0)
		if err != nil {
			return &Device{reason: err.Error()}, nil //nolint:nilerr // The error is the reason.
		}
		return &Device{gpu: gpu, reason: "the first GPU"}, nil
	case kind == "gpu":
		if !numbered {
			number = "0"
		}
		ordinal, err := strconv.ParseUint(number, 10, 31)
		if err != nil {
			break
		}
		gpu, err := cuda.Open(int(ordinal))
		if err != nil {
			return nil, fmt.Errorf("device: opening %s: %w", name, err)
		}
		return &Device{gpu: gpu, reason: requested}, nil
	}
	return nil, fmt.Errorf("%w %q: use auto, cpu, gpu or gpu:N", ErrUnknown, name)
}

// CUDA returns the GPU, or nil for the CPU. It stays valid until Close, and
// must not be closed by the caller.
func (d *Device) CUDA() *cuda.Device { return d.gpu }

// Kernel returns the named kernel of a module image, as [cuda.Device.Kernel] does.
// On the CPU, which calls no task's GPU function, it returns nil and no error.
func (d *Device) Kernel(image []byte, name string) (*cuda.Kernel, error) {
	if d.gpu == nil {
		return nil, nil
	}
	return d.gpu.Kernel(image, name)
}

// String returns the name that opens this device: "cpu" or "gpu:N".
func (d *Device) String() string {
	if d.gpu == nil {
		return "cpu"
	}
	return "gpu:" + strconv.Itoa(d.gpu.Info().Ordinal)
}

// Name describes the hardware, as in "NVIDIA H200" or "CPU (16 cores)".
func (d *Device) Name() string {
	if d.gpu == nil {
		return fmt.Sprintf("CPU (%d cores)", runtime.GOMAXPROCS(0))
	}
	return d.gpu.Info().Name
}

// Reason says why Open chose this device.
func (d *Device) Reason() string { return d.reason }

// Memory returns the device's free and total memory in bytes. For the CPU,
// both are what the process could still allocate.
func (d *Device) Memory() (free, total int64, err error) {
	leave, err := lifetime.Enter(d)
	if err != nil {
		return 0, 0, err
	}
	defer leave()
	if d.gpu != nil {
		return d.gpu.Memory()
	}
	free, err = hostmem.Available()
	return free, free, err
}

// Close releases the device and all library memory that was allocated through
// it. It is idempotent. During a run it does nothing and returns ErrBusy.
func (d *Device) Close() error {
	return lifetime.End(d, func() error {
		if d.gpu == nil {
			return nil
		}
		return d.gpu.Close()
	})
}
