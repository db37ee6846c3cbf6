// The join of cuBLAS's sums. Most cards have a 64th of a data-centre card's float64 rate, so it is in integers.
#pragma once

#include "join.cuh"

template <int parts>
struct Int32Share {
	static constexpr int count = 2, step = 1, limbs = 4, limb_bits = 28;

	static __device__ int first(int thread) { return count * thread; }

	struct alignas(8) Stored {
		int of[count];
	};

	struct Table {
		int worth[2][moduli<2>][limbs];
		Index inverse;
		Word product[2];
	};

	// reduced returns the number with the given limbs less the nearest multiple of P.
	static __device__ Dot reduced(const Index (&limb)[limbs], const Table &table) {
		using Wide = unsigned __int128;
		const Index quotient = (__mul64hi(limb[3] + (limb[2] >> limb_bits), table.inverse) + (1 << 23)) >> 24;
		Wide x = -(Wide)quotient * ((Wide)table.product[1] << 64 | table.product[0]);
#pragma unroll
		for (int l = 0; l < limbs; l++) x += (Wide)limb[l] << (l * limb_bits);
		const bool negative = x >> 127;
		if (negative) x = -x;
		const int shift = 64 - __clzll((Word)(x >> 64));
		const Word above_tie = ((Word)x & ((1ull << shift) - 1)) != 0;
		const double size = (double)((Word)(x >> shift) | above_tie);
		return {negative ? -size : size, shift};
	}

	// A sum is worth the same whether or not it is first reduced by its modulus, so it is not.
	static __device__ void combine(const Stored *sums, const Table &table, Dot (&products)[count][parts]) {
#pragma unroll
		for (int u = 0; u < count; u++)
#pragma unroll
			for (int part = 0; part < parts; part++) {
				Index limb[limbs] = {};
#pragma unroll
				for (int m = 0; m < moduli<parts>; m++) {
					int sum = sums[m].of[u];
					if constexpr (parts == 2) sum += part == 0 ? sums[moduli<2> + m].of[u] : -sums[moduli<2> + m].of[u];
#pragma unroll
					for (int l = 0; l < limbs; l++) limb[l] += (Index)sum * table.worth[part][m][l];
				}
				products[u][part] = reduced(limb, table);
			}
	}
};
