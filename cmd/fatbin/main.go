// Fatbin compiles CUDA source files into compressed fatbins for go:embed.
//
// Usage:
//
//	fatbin [--only architecture] file.cu... [-- nvcc flags]
//
// For each x.cu it writes x.fatbin, with machine code for sm_80, sm_90, sm_100 and
// sm_120 and PTX for other GPUs from Hopper on. Drivers from CUDA 12.4 on can load it.
// With --only it has the machine code of one architecture, such as sm_90a, and no PTX.
// It runs the nvcc on PATH, 12.9 or later, in the source file's folder. For one
// version of nvcc the output depends on the sources and flags alone, so it can be
// committed and checked in CI:
//
//	//go:generate go run github.com/cuflume/cuflume/cmd/fatbin axpy.cu
//	//go:embed axpy.fatbin
//	var image []byte
package main

// Import only the standard library: users run this from their own modules, whose
// go.sum covers only what their code imports.
import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const usage = `usage: fatbin [--only architecture] file.cu... [-- nvcc flags]

Compiles each x.cu with the nvcc on PATH into x.fatbin (sm_80, sm_90, sm_100, sm_120 and PTX).
--only replaces those with one architecture, such as sm_90a.
`

// A driver older than nvcc cannot compile its PTX, so every current GPU gets machine code.
var defaultTargets = []string{"-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=[sm_90,sm_100,sm_120,compute_90]"}

func main() { os.Exit(run(os.Args[1:], os.Stderr)) }

// run returns the exit status: 1 for a failure, 2 for wrong usage.
func run(args []string, stderr io.Writer) int {
	sources, flags := args, []string(nil)
	if i := slices.Index(args, "--"); i >= 0 {
		sources, flags = args[:i], args[i+1:]
	}
	if slices.Contains(sources, "-h") || slices.Contains(sources, "--help") {
		fmt.Fprint(stderr, usage)
		return 0
	}
	targets := defaultTargets
	if len(sources) >= 2 && sources[0] == "--only" {
		number, ok := strings.CutPrefix(sources[1], "sm_")
		if !ok {
			fmt.Fprintf(stderr, "fatbin: %q is not an architecture, such as sm_90a\n%s", sources[1], usage)
			return 2
		}
		targets, sources = []string{"-gencode=arch=compute_" + number + ",code=sm_" + number}, sources[2:]
	}
	if len(sources) == 0 {
		fmt.Fprint(stderr, usage)
		return 2
	}
	for _, source := range sources {
		if filepath.Ext(source) != ".cu" {
			fmt.Fprintf(stderr, "fatbin: %q is not a .cu file\n%s", source, usage)
			return 2
		}
	}
	for _, source := range sources {
		if err := compile(source, targets, flags, stderr); err != nil {
			fmt.Fprintf(stderr, "fatbin: %s: %v\n", source, err)
			return 1
		}
	}
	return 0
}

// compile replaces the fatbin beside source, or leaves it as it was.
func compile(source string, targets, flags []string, diagnostics io.Writer) error {
	if _, err := os.Stat(source); err != nil {
		return errors.Unwrap(err)
	}
	nvcc, err := exec.LookPath("nvcc")
	if err != nil {
		return errors.New("nvcc is not on PATH; install the CUDA toolkit and add its bin folder")
	}
	scratch, err := os.MkdirTemp(filepath.Dir(source), ".fatbin") // on the output's file system, for the rename
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	name, output := filepath.Base(source), filepath.Join(filepath.Base(scratch), "out.fatbin")
	cmd := exec.Command(nvcc, slices.Concat([]string{"--fatbin", "-std=c++17"}, targets, []string{
		"-Xfatbin=-compress-all", "--compress-mode=size", // Zstandard, which drivers read from CUDA 12.4 on.
		// Names with internal linkage would carry a random number and a hash of the source's full path.
		"--frandom-seed=" + name, "-Xcicc=--orig_src_path_name," + name,
		"-o", output,
	}, flags, []string{"./" + name})...)
	cmd.Dir = filepath.Dir(source)
	cmd.Env = append(cmd.Environ(), "NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS=", "SOURCE_DATE_EPOCH=0")
	cmd.Stdout, cmd.Stderr = diagnostics, diagnostics
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("nvcc: %w", err)
	}
	return os.Rename(filepath.Join(cmd.Dir, output), strings.TrimSuffix(source, ".cu")+".fatbin")
}
