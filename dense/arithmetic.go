package dense

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuflume/cuflume/graphexec"
	"github.com/cuflume/cuflume/graphexec/plan"
)

// Arithmetic says how the products of float64 or complex128 tiles are computed. Single
// precision is always [Native]. Its text forms are "auto", "native" and "integer".
type Arithmetic int

const (
	// Auto is [Integer] for a factorisation, an inverse or a solve if that is predicted to be
	// faster, and otherwise [Native]. It is Native for a plain product, with a fixed
	// [TileEdge], in the Add functions, and on the CPU.
	Auto Arithmetic = iota
	// Native uses the device's floating-point products.
	Native
	// Integer scales each row of the left operand and column of the right one, rounds them to
	// integers of about 55 bits, and multiplies those exactly on the int8 tensor cores.
	//
	// An element's error is then relative to the 2-norms of that row and column, not to the
	// sum of its terms' moduli as in the BLAS. A NaN or Inf in either makes it NaN. The least
	// budget is larger than Native's. Narrow products and those with a triangle stay native.
	Integer
)

var arithmeticNames = []string{Auto: "auto", Native: "native", Integer: "integer"}

func (a Arithmetic) check() error {
	if a < Auto || a > Integer {
		return shapeError("unknown arithmetic %d; use dense.Auto, dense.Native or dense.Integer", int(a))
	}
	return nil
}

// String returns a's text form.
func (a Arithmetic) String() string {
	if a.check() != nil {
		return fmt.Sprintf("Arithmetic(%d)", int(a))
	}
	return arithmeticNames[a]
}

// MarshalText returns a's text form.
func (a Arithmetic) MarshalText() ([]byte, error) { return []byte(a.String()), a.check() }

// UnmarshalText sets a from its text form, in any letter case.
func (a *Arithmetic) UnmarshalText(text []byte) error {
	i := slices.Index(arithmeticNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown arithmetic %q; use auto, native or integer", text)
	}
	*a = Arithmetic(i)
	return nil
}

// WithArithmetic sets the arithmetic of a call, and of the solves of a factor that it makes.
// The default is [Auto].
func WithArithmetic(a Arithmetic) Option { return func(s *settings) { s.arithmetic = a } }

// On returns a recorder that appends to prog, and that makes the Add functions use a:
//
//	err := dense.AddCholesky(dense.Integer.On(prog), tiles)
func (a Arithmetic) On(prog graphexec.Recorder) graphexec.Recorder {
	if prog, _ = unwrapped(prog); prog == nil {
		return nil
	}
	return arithmeticRecorder{prog, a}
}

type arithmeticRecorder struct {
	graphexec.Recorder
	arithmetic Arithmetic
}

// unwrapped undoes [Arithmetic.On].
func unwrapped(prog graphexec.Recorder) (graphexec.Recorder, Arithmetic) {
	if wrapper, ok := prog.(arithmeticRecorder); ok {
		return wrapper.Recorder, wrapper.arithmetic
	}
	return prog, Auto
}

// ArithmeticOf returns [Integer] if the run multiplied any tiles in integers, and otherwise [Native].
func ArithmeticOf(report *graphexec.Report) Arithmetic {
	if report != nil && report.Workload != nil && slices.ContainsFunc(report.Workload.Tasks, func(t plan.Task) bool { return strings.HasPrefix(t.Name, integerTask) }) {
		return Integer
	}
	return Native
}
