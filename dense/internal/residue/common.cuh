// What the kernels share. Elements have one part (float64) or two (complex128).
#pragma once

using Index = long long;
using Word = unsigned long long;

constexpr int threads = 256, warp = 32, slab = 128;
constexpr int not_finite = (1 << 14) - 1;
template <int parts> constexpr int moduli = parts == 1 ? 14 : 15;

template <int parts>
struct alignas(8 * parts) Element {
	double part[parts];
};

// power_of_two takes the exponent of a normal number.
__device__ inline double power_of_two(int n) { return __longlong_as_double(Index(n + 1023) << 52); }

#define KERNEL extern "C" __global__ void __launch_bounds__(threads)
