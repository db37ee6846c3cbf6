// Package backend puts an existing gonum program on a device with one line:
//
//	defer backend.Use(dev)()
//
// It implements gonum's BLAS interfaces, for all four element types, and its
// LAPACK interface. Large matrix products, triangular solves, and Cholesky, LU,
// QR and LQ factorisations with their solves and inverses go to package dense,
// and need not fit the device's memory. The norms and condition estimates that
// package mat takes around each factorisation run on all the host's cores.
// Every other call is gonum's own.
//
// # Results
//
// A result differs from gonum's by rounding only. Whatever is unusual is left to
// gonum, and so behaves as it does without this package: bad arguments,
// workspace queries, empty matrices, a result that overlaps an operand, and NaN
// or Inf in an operand or in the result. The one exception is described at
// [Implementation.Dpotrf].
//
// The BLAS routines keep the bound on each element. The LAPACK routines, whose
// bounds are by norms, may multiply in integers as [dense.Auto] does.
//
// # Failure
//
// The interfaces return no error. So a call first copies what it will overwrite.
// If the device then fails, for lack of memory or any other reason, the call puts
// the copy back and gonum does the work. The program gets the right result late.
// The first failure is logged, unless you [Observe] the calls yourself.
//
// # Goroutines
//
// Any number of goroutines may call at once. Those that need the device take
// turns, so each has all its memory; the others do not wait.
package backend
