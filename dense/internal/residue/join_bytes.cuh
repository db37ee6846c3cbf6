// The join of the residues that hopper.cu stores. Hopper's float64 is faster than its 64-bit
// integers, so a number is three float64 limbs of 37 bits, whose sums are exact.
#pragma once

#include "join.cuh"

template <int parts>
struct ByteShare {
	static constexpr int count = 4, step = 8, limbs = 3;
	// A byte is read as a subnormal number, which takes no conversion. With the table's worth it then gives 2^-bias of its share.
	static constexpr int bias = 174;

	// In each 64 bytes, the tensor cores' threads have stored 16 each.
	static __device__ int first(int thread) { return thread / 16 * 64 + thread / 2 % 2 * 32 + thread / 4 % 4 * 2 + thread % 2; }

	using Stored = unsigned;

	struct Table {
		double worth[2][moduli<2>][limbs], product[limbs], inverse;
	};

	static __device__ double byte_of(Stored bytes, int u) { return __longlong_as_double(__byte_perm(bytes, 0, 0x4440 + u)); }

	// reduced returns the sum of the limbs less the nearest multiple of P. Two additions would round
	// twice, unless the lesser is rounded to odd (Boldo and Melquiond, IEEE Trans. Comput. 57, 2008).
	static __device__ Dot reduced(const double (&limb)[limbs], const Table &table) {
		constexpr double to_integer = 0x1.8p52;
		const double quotient = fma(limb[2], table.inverse, to_integer) - to_integer;
		const double high = fma(-quotient, table.product[2], limb[2]), middle = fma(-quotient, table.product[1], limb[1]), low = fma(-quotient, table.product[0], limb[0]);
		const double head = high + middle, error = middle - (head - high), tail = __dadd_rz(error, low);
		return {head + __longlong_as_double(__double_as_longlong(tail) | (tail - error != low)), bias};
	}

	static __device__ void combine(const Stored *sums, const Table &table, Dot (&products)[count][parts]) {
		double limb[count][parts][limbs] = {};
#pragma unroll
		for (int m = 0; m < moduli<parts>; m++)
#pragma unroll
			for (int u = 0; u < count; u++) {
				double sum[2] = {byte_of(sums[m], u)};
				if constexpr (parts == 2) {
					const double other = byte_of(sums[moduli<2> + m], u);
					sum[1] = sum[0] - other, sum[0] += other;
				}
#pragma unroll
				for (int part = 0; part < parts; part++)
#pragma unroll
					for (int l = 0; l < limbs; l++) limb[u][part][l] = fma(sum[part], table.worth[part][m][l], limb[u][part][l]);
			}
#pragma unroll
		for (int u = 0; u < count; u++)
#pragma unroll
			for (int part = 0; part < parts; part++) products[u][part] = reduced(limb[u][part], table);
	}
};

#define JOIN_BYTES(parts, name) \
	KERNEL join_bytes_##name(Result<parts> c, Sums sums, const __grid_constant__ ByteShare<parts>::Table table) { join<ByteShare<parts>>(c, sums, table); }

JOIN_BYTES(1, float64)
JOIN_BYTES(2, complex128)
