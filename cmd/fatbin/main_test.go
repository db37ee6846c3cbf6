package main

import (
	"encoding/binary"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// source has what makes nvcc's output depend on the folder: internal linkage and __FILE__.
const source = `#include "value.h"
namespace {
__device__ int calls;
__device__ __noinline__ int next() { return calls++; }
}
extern "C" __global__ void f(int *p) { p[0] = next() + VALUE + FLAG + __FILE__[p[1]]; }
`

func write(t *testing.T, text string) string {
	if _, err := exec.LookPath("nvcc"); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "value.h"), []byte("#define VALUE 1\n"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "k.cu"), []byte(text), 0o644))
	return dir
}

func fatbin(args ...string) (int, string) {
	var stderr strings.Builder
	return run(args, &stderr), stderr.String()
}

func TestOutputIsTheSameAnywhere(t *testing.T) {
	var images [2][]byte
	for i := range images {
		dir := write(t, source)
		status, messages := fatbin(filepath.Join(dir, "k.cu"), "--", "-DFLAG=2")
		require.Zero(t, status, messages)
		var err error
		images[i], err = os.ReadFile(filepath.Join(dir, "k.fatbin"))
		require.NoError(t, err)
		t.Setenv("NVCC_APPEND_FLAGS", "-lineinfo")
	}
	assert.Equal(t, "\x50\xed\x55\xba", string(images[0][:4]))
	assert.Equal(t, images[0], images[1])
}

// contents lists the images in a fatbin, as in "sm_80" or "compute_90".
func contents(fatbin []byte) (names []string) {
	le := binary.LittleEndian
	for rest := fatbin[le.Uint16(fatbin[6:]):]; len(rest) > 0; rest = rest[uint64(le.Uint32(rest[4:]))+le.Uint64(rest[8:]):] {
		kind := map[uint16]string{1: "compute", 2: "sm"}[le.Uint16(rest)]
		names = append(names, fmt.Sprintf("%s_%d", kind, le.Uint32(rest[28:])))
	}
	return names
}

func TestCommittedFatbinsServeEveryGPU(t *testing.T) {
	found := 0
	require.NoError(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".fatbin" {
			return err
		}
		image, err := os.ReadFile(path)
		switch {
		case err != nil, strings.HasPrefix(string(image), ".version"): // Such text is a stand-in, for the driver's double.
		case filepath.Base(path) == "hopper.fatbin": // It is made with --only, and other cards use cuBLAS in its place.
			assert.Equal(t, []string{"sm_90"}, contents(image), path)
		default:
			found++
			assert.Subset(t, contents(image), []string{"sm_80", "sm_90", "sm_100", "sm_120", "compute_90"}, path)
		}
		return err
	}))
	assert.Positive(t, found)
}

func TestFailureKeepsTheOldOutput(t *testing.T) {
	dir := write(t, "not C++")
	output := filepath.Join(dir, "k.fatbin")
	require.NoError(t, os.WriteFile(output, []byte("old"), 0o644))
	status, messages := fatbin(filepath.Join(dir, "k.cu"))
	assert.Equal(t, 1, status)
	assert.Contains(t, messages, "k.cu(1): error")
	kept, err := os.ReadFile(output)
	require.NoError(t, err)
	assert.Equal(t, "old", string(kept))
}

func TestUsage(t *testing.T) {
	t.Setenv("PATH", "")
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("k.cu", nil, 0o644))
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"", 2, "usage"},
		{"--help", 0, "usage"},
		{"-O3 k.cu", 2, `"-O3" is not a .cu file`},
		{"--only 90 k.cu", 2, `"90" is not an architecture`},
		{"--only sm_90a", 2, "usage"},
		{"absent.cu", 1, "absent.cu: no such file"},
		{"k.cu", 1, "nvcc is not on PATH"},
	} {
		status, messages := fatbin(strings.Fields(c.args)...)
		assert.Equal(t, c.status, status, c.args)
		assert.Contains(t, messages, c.want)
	}
}

func TestNeedsNoOtherModule(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	for _, path := range pkg.Imports {
		require.NotContains(t, path, ".", "go generate would fail in a user's module")
	}
}
