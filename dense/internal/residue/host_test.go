package residue

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/cuda/cublas"
	"github.com/cuflume/cuflume/dense/internal/block"
	"github.com/cuflume/cuflume/internal/memory/align"
	"github.com/cuflume/cuflume/internal/memory/arrays"
)

// hostGPU stands for a GPU: a process that runs the kernels as the host's C++ compiler
// builds them, on memory that it shares with the test.
type hostGPU struct {
	t        *testing.T
	memory   []byte
	taken    int
	requests io.Writer
	answers  *bufio.Reader
}

// hostBase is the address of the memory in that process.
const hostBase, hostBytes = 0x20_0000_0000, 128 << 20

func newHostGPU(t *testing.T) *hostGPU {
	compiler, err := exec.LookPath("g++")
	if err != nil {
		t.Skip("no g++")
	}
	binary, shared := filepath.Join(t.TempDir(), "kernels"), filepath.Join(t.TempDir(), "memory")
	output, err := exec.CommandContext(t.Context(), compiler, "-std=c++17", "-O1", "-ffp-contract=off", fmt.Sprintf("-DBASE=%d", hostBase),
		"-fsanitize=signed-integer-overflow,shift,alignment,bounds", "-fsanitize-undefined-trap-on-error", "-o", binary, "testdata/host.cpp").CombinedOutput()
	require.NoError(t, err, "%s", output)

	file, err := os.Create(shared)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(hostBytes))
	g := &hostGPU{t: t}
	g.memory, err = syscall.Mmap(int(file.Fd()), 0, hostBytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	require.NoError(t, err)

	process := exec.Command(binary, shared)
	process.Stderr = os.Stderr
	requests, err := process.StdinPipe()
	require.NoError(t, err)
	answers, err := process.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, process.Start())
	t.Cleanup(func() {
		assert.NoError(t, requests.Close())
		assert.NoError(t, process.Wait())
		assert.NoError(t, syscall.Munmap(g.memory))
	})
	g.requests, g.answers = requests, bufio.NewReader(answers)
	return g
}

func (g *hostGPU) at(p cuda.Ptr) []byte { return g.memory[p-hostBase:] }

const guardBytes = 256

// share returns memory that holds a copy of data, and a function that copies it back
// and checks that the bytes after it are untouched.
func share[E any](g *hostGPU, data []E) (block.Memory[E], func()) {
	bytes, guard := arrays.Cast[byte](data), slices.Repeat([]byte{0xa5}, guardBytes)
	p := cuda.Ptr(hostBase + g.taken)
	g.taken += align.Up(len(bytes), 256) + guardBytes
	copy(g.at(p)[copy(g.at(p), bytes):], guard)
	return block.Memory[E]{Ptr: p}, func() { assert.Equal(g.t, guard, g.at(p)[copy(bytes, g.at(p)):][:guardBytes]) }
}

// hostQueue is the queue of a hostGPU for one element type.
type hostQueue struct {
	*hostGPU
	element string
}

func (q hostQueue) clear(start cuda.Ptr, bytes int) { clear(q.at(start)[:bytes]) }

func (q hostQueue) launch(k kernel, grid cuda.Dim, args ...any) {
	var packed []byte
	for _, arg := range args {
		value := reflect.New(reflect.TypeOf(arg))
		value.Elem().Set(reflect.ValueOf(arg))
		packed = append(packed, unsafe.Slice((*byte)(value.UnsafePointer()), value.Elem().Type().Size())...)
	}
	_, err := fmt.Fprintf(q.requests, "%s_%s %d %d %d\n%s", k, q.element, grid.X, max(grid.Y, 1), len(packed), packed)
	require.NoError(q.t, err)
	_, err = q.answers.ReadByte()
	require.NoError(q.t, err, "%s failed", k)
}

// multiply is cublas.GemmInt8 by its definition, and insists on the alignment of its fastest kernels.
func (q hostQueue) multiply(m, n, k int, a, b, c cublas.Batch, count int) {
	for _, batch := range []cublas.Batch{a, b, c} {
		require.Zero(q.t, (int64(batch.Start)|int64(batch.Leading|m|n|k)|batch.Stride)%16)
	}
	require.True(q.t, a.Leading >= k && b.Leading >= k && c.Leading >= m)
	for plane := range int64(count) {
		x, y := q.at(a.Start.Add(plane*a.Stride)), q.at(b.Start.Add(plane*b.Stride))
		sums := arrays.Cast[int32](q.at(c.Start.Add(4 * plane * c.Stride)))
		for j := range n {
			for i := range m {
				sums[i+j*c.Leading] = dotOfBytes(x[i*a.Leading:][:k], y[j*b.Leading:][:k])
			}
		}
	}
}

// multiplyOnHopper is hopper.cu by its definition, and insists on the alignment of its copies and stores.
func (q hostQueue) multiplyOnHopper(p hopperProduct) {
	row := func(o hopperOperand, plane, i int) (bytes []byte) {
		require.Zero(q.t, (int(o.bytes)|o.rows|o.slabStep|o.planeStep)%16)
		for k := 0; k < p.slabs*slab; k += 16 {
			bytes = append(bytes, q.at(o.bytes)[plane*o.planeStep+k/slab*o.slabStep+i*slab+(k%slab^i%8*16):][:16]...)
		}
		return bytes
	}
	require.Zero(q.t, (int(p.residues.data)|p.residues.rowStep|p.residues.planeStep)%16)
	for plane, m := range p.moduli[:p.planes] {
		cols := make([][]byte, align.Up(p.b.rows, 64))
		for j := range cols {
			cols[j] = row(p.b, plane, min(j, p.b.rows-1))
		}
		for i := range p.a.rows {
			a, out := row(p.a, plane, i), q.at(p.residues.data)[plane*p.residues.planeStep+i*p.residues.rowStep:]
			for j, b := range cols {
				out[j/64*64+j/2%4*16+j/32%2*8+j%2*4+j/8%4] = byte(m.reduce(dotOfBytes(a, b)))
			}
		}
	}
}

// reduce is that of hopper.cu.
func (m hopperModulus) reduce(sum int32) int32 {
	return sum - m.p*int32(int64(sum)*int64(m.reciprocal)>>38)
}

func TestEverySumReducesToAByte(t *testing.T) {
	const most = 128 * 128 * MostDepth
	for _, p := range slices.Concat(realModuli[:], complexModuli[:]) {
		for _, first := range []int32{-most, -300, most - 600} { // The quotient's error grows with the sum.
			for sum := first; sum <= first+600; sum++ {
				if r := newHopperModulus(p).reduce(sum); r < 0 || r > 255 || int64(sum-r)%p != 0 {
					require.Failf(t, "wrong residue", "%d modulo %d gave %d", sum, p, r)
				}
			}
		}
	}
}

func dotOfBytes(x, y []byte) (sum int32) {
	for k, a := range x {
		sum += int32(int8(a)) * int32(int8(y[k]))
	}
	return sum
}

func TestKernelsOnTheHostGiveTheBitsOfTheDefinition(t *testing.T) {
	g := newHostGPU(t)
	for _, by := range []Multiplier{CuBLAS, Hopper} {
		compareOnHost[float64](t, g, by)
		compareOnHost[complex128](t, g, by)
	}
}

func compareOnHost[T block.Number](t *testing.T, g *hostGPU, by Multiplier) {
	for _, p := range problems[T]() {
		g.taken = 0
		m, got := p.memory(by), p.memory(by)
		var placed memory[T]
		var back [7]func()
		placed.a, back[0] = share(g, got.a.Data)
		placed.b, back[1] = share(g, got.b.Data)
		placed.c, back[2] = share(g, got.c.Data)
		placed.weights, back[3] = share(g, got.weights.Data)
		placed.left, back[4] = share(g, got.left.Data)
		placed.right, back[5] = share(g, got.right.Data)
		placed.sums, back[6] = share(g, got.sums.Data)
		p.run(gpuOps[T]{hostQueue{g, fmt.Sprintf("%T", T(0))}, by}, placed)
		for _, copyBack := range back {
			copyBack()
		}
		p.run(cpuOps[T]{}, m)
		requireSameBits(t, p.name, m.c.Data, got.c.Data)
	}
}
