// Package dense does dense linear algebra on matrices that are larger than the
// device's memory, real or complex, in single or double precision.
//
// [LU], [QR], [HermitianCholesky], [LeastSquares], [SVD], [Product], [Gram] and
// [Substitute] each take one call on ordinary gonum matrices, or on a [View] of any
// slice. [Cholesky], [SolveTriangular] and [Mul] are their forms for float64 alone, and
// those whose names end in 32 for blas32's types. Each call cuts its matrices into
// tiles, records the textbook tile tasks, and leaves order and movement to package graphexec.
//
// A [Tiled] matrix keeps its tiles in pinned memory, and only one triangle if it is
// symmetric. [AddLU], [AddQR], [AddCholesky] and the other Add functions append work on
// such matrices to a program of yours, so that generating, factoring and solving are
// planned as a whole and no n x n host matrix need exist.
//
// A [File] is a matrix that stays on disk, and [Keep] puts a factor there, where it survives
// a crash and serves later processes.
//
// Where it is faster, a GPU does the products of a large factorisation or solve on its
// integer tensor cores. See [Arithmetic].
//
// For one tile size, arithmetic, device model and library version, results are the
// same bits in every budget. The default tile size depends on the budget: fix it
// with [TileEdge] to get that guarantee.
package dense
