// The kernels around the product of planes, for every card. doc.go has the method, cpu.go
// defines the results, and gpu.go launches them.
//
// Before its last barrier a kernel writes only shared memory, and each word of that once.
// That lets a test run these same functions on the host.

#include "join_int32.cuh"
#include "split.cuh"

#define TABLE(type) const __grid_constant__ type table

#define KERNELS(parts, name)                                                                                                          \
	KERNEL weigh_##name(Source<parts> a, int *tops) { weigh(a, tops); }                                                               \
	KERNEL measure_##name(Source<parts> a, Norm *norms, Index rows) { measure(a, norms, rows); }                                      \
	KERNEL scale_##name(Norm *norms, Index stretches, Planes p, TABLE(SplitTable)) { scale(norms, stretches, p, table); }             \
	KERNEL split_##name(Source<parts> a, Planes p, Index first, Index width, TABLE(SplitTable)) { split(a, p, first, width, table); } \
	KERNEL join_##name(Result<parts> c, Sums sums, TABLE(Int32Share<parts>::Table)) { join<Int32Share<parts>>(c, sums, table); }

KERNELS(1, float64)
KERNELS(2, complex128)
