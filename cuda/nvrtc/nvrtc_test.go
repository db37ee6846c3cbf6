package nvrtc

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/internal/test/testenv"
)

const source = `#include <cooperative_groups.h>
#include "scale.h"
extern "C" __global__ void answer(int *out) { *out = scale(BASE); }`

var options = []Option{Header("scale.h", "__device__ int scale(int x) { return 6 * x; }"), Flags("-DBASE=7")}

func TestGPUCompiledKernelRuns(t *testing.T) {
	d := testenv.GPU(t)
	testenv.Need(t, Available())
	s, err := d.NewStream()
	require.NoError(t, err)
	for _, extra := range []Option{Flags(), Flags("-arch=compute_75")} {
		image, err := Compile(d, source, options[0], options[1], extra)
		require.NoError(t, err)
		k, err := d.Kernel(image, "answer")
		require.NoError(t, err)
		out, err := d.AllocHost(4)
		require.NoError(t, err)
		require.NoError(t, s.Launch(k, cuda.Shape{}, out.Ptr()))
		require.NoError(t, s.Sync())
		assert.Equal(t, cuda.Bytes([]int32{42}), out.Data())
	}
}

// NVRTC changes the handlers in a process's first compilation.
func TestSignalsStillReachGoAfterACompilation(t *testing.T) {
	testenv.Need(t, Available())
	testenv.Subprocess(t, nil, func(t *testing.T) {
		_, err := Compile(nil, `extern "C" __global__ void f() {}`, Flags("-arch=sm_90"))
		require.NoError(t, err)
		got := make(chan os.Signal, 1)
		for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGXFSZ} {
			signal.Notify(got, s)
			require.NoError(t, syscall.Kill(os.Getpid(), s))
			assert.Equal(t, s, <-got)
		}
	})
}

// With an architecture among the flags, Compile needs no GPU.
func TestCompiler(t *testing.T) {
	testenv.Need(t, Available())
	const kernel = `extern "C" __global__ void f() {}`
	for flag, want := range map[string]string{"-arch=sm_90": "\x7fELF", "-arch=compute_80": ".entry f"} {
		image, err := Compile(nil, kernel, Flags(flag))
		require.NoError(t, err)
		assert.Contains(t, string(image), want)
	}
	for want, c := range map[string]struct{ source, flag string }{
		`source.cu(2): error: identifier "missing" is undefined`: {"\n__global__ void f() { missing(); }", "-DX"},
		"--no-such-flag": {kernel, "--no-such-flag"},
	} {
		_, err := Compile(nil, c.source, Flags("-arch=sm_90", c.flag))
		refusal, ok := errors.AsType[*CompileError](err)
		require.True(t, ok, "%v", err)
		assert.Contains(t, refusal.Log, want)
		assert.ErrorContains(t, err, want)
	}
	_, err := Compile(nil, "\ufeff"+kernel+"\r\n", Flags("-arch=sm_90"))
	assert.NoError(t, err, "as saved on Windows")
}

func TestTextWithNULIsRefused(t *testing.T) {
	_, err := Compile(nil, "e\x00x\x00")
	assert.ErrorContains(t, err, "UTF-8")
}

func TestArchitectureFlag(t *testing.T) {
	supported := []int{75, 80, 90}
	for gpu, want := range map[int]string{80: "-arch=sm_80", 87: "-arch=compute_80", 120: "-arch=compute_90"} {
		flag, err := architectureFlag(gpu, supported)
		require.NoError(t, err)
		assert.Equal(t, want, flag)
	}
	_, err := architectureFlag(70, supported)
	assert.ErrorContains(t, err, "sm_70")
}
