// Solves and products with a small lower triangle.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "matrix.cuh"

constexpr int triangle_threads = 128; // At least one for each row.
// A group of threads shares some columns of b, so that each load from the triangle serves them all.
constexpr int group = 8, group_columns = 2;
template <class T> constexpr int triangle_order = sizeof(T) == 16 ? 64 : 128;

// packed_column returns where dynamic shared memory has column k of the triangle, counted from its row 0.
template <class T>
__device__ T *packed_column(int k) {
	return dynamic_shared<T>() + k * (2 * triangle_order<T> - k - 1) / 2;
}

// start_packing starts to copy l, as it is stored. A warp takes a row or a column, whichever is contiguous.
template <class T>
__device__ void start_packing(const Matrix<T> &l) {
	const int n = l.rows, lane = threadIdx.x % warp;
	const bool by_columns = llabs(l.row_step) == 1;
	const Index along = by_columns ? l.row_step : l.col_step, across = by_columns ? l.col_step : l.row_step;
#pragma unroll 1
	for (int line = threadIdx.x / warp; line < n; line += triangle_threads / warp) {
		const int first = (by_columns ? line : 0) + lane, end = by_columns ? n : line + 1;
		const T *from = l.data + line * across + first * along;
#pragma unroll
		for (int at = 0; at < triangle_order<T>; at += warp, from += warp * along)
			if (const int other = first + at; other < end)
				__pipeline_memcpy_async(packed_column<T>(by_columns ? line : other) + (by_columns ? other : line), from, sizeof(T));
	}
	__pipeline_commit();
}

// Diagonal says what a solve does with the diagonal of l.
enum class Diagonal { ignored, multiplies, divides };

// substitute overwrites some columns, of which x is this thread's share, with l⁻¹ times them. Each step waits for the one
// before, so it passes on the next unknown first. Rows that are already solved, or outside l, may take any value.
template <Diagonal diagonal, class T, int slots, class Store>
__device__ void substitute(int n, const Divisor<T> *divisors, T (&x)[group_columns][slots], Store store) {
	const int member = threadIdx.x % group;
	const T *column = packed_column<T>(0);
#pragma unroll
	for (int s = 0; s < slots; s++) {
		if (s * group >= n) return;
		T next[group_columns], solved[group_columns] = {};
#pragma unroll
		for (int c = 0; c < group_columns; c++) next[c] = shuffle(x[c][s], 0, group);
#pragma unroll 1
		for (int owner = 0, end = min(group, n - s * group); owner < end; owner++) {
			T factor[slots], known[group_columns];
#pragma unroll
			for (int t = s; t < slots; t++) factor[t] = column[t * group + member];
#pragma unroll
			for (int c = 0; c < group_columns; c++) {
				known[c] = next[c];
				if constexpr (diagonal == Diagonal::divides) known[c] = divisors[s * group + owner].quickly(known[c]);
				if constexpr (diagonal == Diagonal::multiplies) known[c] = known[c] * column[s * group + owner];
				x[c][s] = multiply_add(-known[c], factor[s], x[c][s]);
			}
#pragma unroll
			for (int c = 0; c < group_columns; c++) next[c] = shuffle(x[c][s], owner + 1, group);
#pragma unroll
			for (int c = 0; c < group_columns; c++) {
#pragma unroll
				for (int t = s + 1; t < slots; t++) x[c][t] = multiply_add(-known[c], factor[t], x[c][t]);
				if (member == owner) solved[c] = known[c];
			}
			column += triangle_order<T> - 1 - s * group - owner;
		}
#pragma unroll
		for (int c = 0; c < group_columns; c++) store(c, s, solved[c]);
	}
}

// multiply is substitute for l times the columns.
template <class T, int slots, class Store>
__device__ void multiply(int n, const T (&x)[group_columns][slots], Store store) {
	const int member = threadIdx.x % group;
	const T *column = packed_column<T>(0);
	T sum[group_columns][slots] = {};
#pragma unroll
	for (int s = 0; s < slots; s++) {
		if (s * group >= n) return;
#pragma unroll 1
		for (int owner = 0, end = min(group, n - s * group); owner < end; owner++) {
#pragma unroll
			for (int c = 0; c < group_columns; c++) {
				const T known = shuffle(x[c][s], owner, group);
#pragma unroll
				for (int t = s; t < slots; t++)
					if (t > s || member >= owner) sum[c][t] = multiply_add(known, column[t * group + member], sum[c][t]);
			}
			column += triangle_order<T> - 1 - s * group - owner;
		}
#pragma unroll
		for (int c = 0; c < group_columns; c++) store(c, s, sum[c][s]);
	}
}

// triangle overwrites b with l⁻¹ b if solve is set, and with l b if not. The solve is plain substitution,
// so it is backward stable whatever the condition of l. A group of threads keeps its columns of b in
// registers, dealt out row by row. In place of l, it is b and the result that are conjugated.
template <class T, bool solve>
__device__ void triangle(Matrix<T> l, Matrix<T> b) {
	constexpr int slots = triangle_order<T> / group, groups = triangle_threads / group;
	__shared__ Divisor<T> divisors[triangle_order<T>];
	start_packing(l);

	const int n = l.rows, member = threadIdx.x % group;
	const Index first = blockIdx.x * (Index)(group_columns * groups) + threadIdx.x / group;
	const auto has = [&](int c, int s) { return first + c * groups < b.cols && s * group + member < n; };
	const auto element = [&, share = &b(member, first)](int c, int s) -> T & { return share[c * groups * b.col_step + s * group * b.row_step]; };
	const auto seen = [&](T value) { return l.form & conjugated ? conjugate(value) : value; };
	const auto store = [&](int c, int s, T value) {
		if (has(c, s)) element(c, s) = seen(value);
	};
	T x[group_columns][slots];
#pragma unroll
	for (int c = 0; c < group_columns; c++)
#pragma unroll
		for (int s = 0; s < slots; s++) x[c][s] = has(c, s) ? seen(element(c, s)) : T{};
	if (const int k = threadIdx.x; solve && !(l.form & (unit | inverted)) && k < n) divisors[k] = Divisor<T>::of(l(k, k));
	__pipeline_wait_prior(0);
	__syncthreads();

	if constexpr (!solve) {
		if (const int k = threadIdx.x; l.form & unit && k < n) packed_column<T>(k)[k] = number<T>(1);
		__syncthreads();
		multiply(n, x, store);
	} else if (l.form & unit) substitute<Diagonal::ignored>(n, divisors, x, store);
	else if (l.form & inverted) substitute<Diagonal::multiplies>(n, divisors, x, store);
	else substitute<Diagonal::divides>(n, divisors, x, store);
}
