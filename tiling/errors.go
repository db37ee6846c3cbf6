package tiling

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/cuflume/cuflume/cuda"
)

var (
	// ErrInvalid reports an operation or a configuration that makes no sense.
	ErrInvalid = errors.New("tiling: invalid request")
	// ErrPin reports that host memory could not be page-locked.
	ErrPin = errors.New("tiling: cannot pin host memory; use the Staged transfer")
	// ErrStream reports that the driver could not create a stream.
	ErrStream = errors.New("tiling: cannot create a stream; stop other work on the GPU, or use the CPU")
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// MemoryError reports that not even one tile fits on the device.
type MemoryError struct {
	TileSurfaces   int // the configured size, or else the smallest possible
	NeededBytes    int64
	AvailableBytes int64
}

func (e *MemoryError) Error() string {
	tile, cure := "one surface with its halo", "a lower resolution"
	if e.TileSurfaces > 1 {
		tile, cure = fmt.Sprintf("a tile of %d surfaces", e.TileSurfaces), "smaller tiles"
	}
	return fmt.Sprintf("tiling: %s does not fit: it needs %d bytes (%s), and %s are available; use a larger budget or %s",
		tile, e.NeededBytes, humanize.IBytes(uint64(e.NeededBytes)), humanize.IBytes(uint64(e.AvailableBytes)), cure)
}

// HaloError reports a tile that is smaller than its halo.
type HaloError struct{ TileSurfaces, Minimum int }

func (e *HaloError) Error() string {
	return fmt.Sprintf("tiling: a tile of %d surfaces is smaller than its halo; use at least %d", e.TileSurfaces, e.Minimum)
}

// PreferCPU reports whether err, from opening a GPU or from a run on one, is a
// lack that the CPU device may not share: of a driver, of memory or of streams.
// The package never changes device by itself.
func PreferCPU(err error) bool {
	if _, ok := errors.AsType[*MemoryError](err); ok {
		return true
	}
	for _, lack := range []error{ErrPin, ErrStream, cuda.ErrNoDriver, cuda.ErrNoDevice, cuda.ErrOldDriver, cuda.ErrOutOfMemory} {
		if errors.Is(err, lack) {
			return true
		}
	}
	return false
}

// classify marks the engine's failure to create a stream.
func classify(err error) error {
	if e, ok := errors.AsType[*cuda.Error](err); ok && strings.HasPrefix(e.Call, "cuStreamCreate") {
		return fmt.Errorf("%w: %w", ErrStream, err)
	}
	return err
}
