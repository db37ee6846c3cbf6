// Measures and scales the rows of an operand, and splits them into planes. All but a few
// operations for each element are in integers, since most cards have slow float64.
#pragma once

#include "common.cuh"

constexpr int level_bias = 8192, least_weight = -4096, norm_bits = 18;
constexpr Word split_bias = 1ull << 56;

template <int parts>
struct Source {
	const Element<parts> *data;
	const int *weights;
	Index rows, cols, row_step, col_step, power, conjugated;

	// read sets x to the elements from (i, k) on, at the given distances. Those outside the matrix are 0.
	template <int down, int across, int count>
	__device__ void read(int i, int k, Element<parts> (&x)[count]) const {
		const int below = (int)rows - i, right = (int)cols - k;
		const Element<parts> *from = data + i * row_step + k * col_step;
#pragma unroll
		for (int u = 0; u < count; u++, from += down * row_step + across * col_step) x[u] = u * down < below && u * across < right ? *from : Element<parts>{};
	}

	// weight returns the exponent of the factor of column k.
	__device__ int weight(int k) const { return (int)power != 0 && k < (int)cols ? (int)power * max(weights[k] - level_bias, least_weight) : 0; }
};

// Planes is stored plane by plane. Complex numbers have the planes of x + ry, and then those of x - ry.
//
// For cuBLAS a plane is stored by rows. For hopper.cu it is stored by slabs of 128 columns, each by
// rows and swizzled as the tensor cores read it, so that some rows of a slab are one plain copy.
struct Planes {
	unsigned char *bytes;
	int *exponents;
	Index rows, depth, by_slabs;

	// at returns column k of row i of the first plane.
	__device__ unsigned char *at(Index i, int k) const { return bytes + (by_slabs ? (k / slab * rows + i) * slab + (k % slab ^ i % 8 * 16) : i * depth + k); }
};

// A Size is a number's level, above its leading norm_bits. So a larger number has no smaller Size.
using Size = unsigned;

// size_of returns that of x 2^weight. NaN and Inf get the given level.
__device__ inline Size size_of(double x, int weight, int special) {
	const Word bits = __double_as_longlong(x) & ~(1ull << 63);
	const unsigned high = bits >> 32, field = high >> 20;
	if (field - 1 < 0x7fe) return (field - 1022 + weight + level_bias) << norm_bits | (high << 11 | 1u << 31) >> (32 - norm_bits);
	if (field != 0) return (Size)special << norm_bits;
	if (bits == 0) return 0;
	const int zeros = __clzll(bits);
	return Size(64 - zeros - 1074 + weight + level_bias) << norm_bits | Size(bits << zeros >> (64 - norm_bits));
}

// A block measures a stretch of each of 32 rows, with 8 threads to a row. A stretch has 256 parts.
constexpr int measure_rows = 32, stretch = 256, row_threads = threads / measure_rows;

// Share is one thread's part of a stretch. Neighbouring threads read neighbouring elements.
template <int parts>
struct Share {
	static constexpr int count = stretch / row_threads, batch = 8 / parts;
	int row, lane; // Within the block, and within the row.
	Size sizes[count], largest = 0;

	__device__ Share(const Source<parts> &a, int special) {
		const int t = threadIdx.x;
		row = a.col_step == 1 ? t / row_threads : t % measure_rows, lane = a.col_step == 1 ? t % row_threads : t / measure_rows;
#pragma unroll
		for (int first = 0; first < count / parts; first += batch) {
			const int k = blockIdx.y * (stretch / parts) + first * row_threads + lane;
			Element<parts> x[batch];
			a.template read<0, row_threads>(blockIdx.x * measure_rows + row, k, x);
#pragma unroll
			for (int u = 0; u < batch; u++) {
				const int weight = a.weight(k + u * row_threads);
#pragma unroll
				for (int part = 0; part < parts; part++) largest = max(largest, sizes[(first + u) * parts + part] = size_of(x[u].part[part], weight, special));
			}
		}
	}
};

// top_of returns the highest level among the sizes that a row's threads have found.
__device__ inline int top_of(const Size *largest) {
	Size size = 0;
#pragma unroll
	for (int lane = 0; lane < row_threads; lane++) size = max(size, largest[lane]);
	return size >> norm_bits;
}

// weigh raises tops to the highest level of a finite part in each row.
template <int parts>
__device__ void weigh(const Source<parts> &a, int *tops) {
	__shared__ Size largest[measure_rows][row_threads + 1];
	const Share<parts> share(a, 0);
	largest[share.row][share.lane] = share.largest;
	__syncthreads();
	const Index i = blockIdx.x * measure_rows + share.row;
	if (share.lane == 0 && i < a.rows) atomicMax(tops + i, top_of(largest[share.row]));
}

// Norm bounds the squared norm of some numbers, in units of the last leading bit at their top level.
struct alignas(16) Norm {
	Word squares;
	int top;
};

// measure sets the norms, which are stored by stretch and then by row, for so many rows.
template <int parts>
__device__ void measure(const Source<parts> &a, Norm *norms, Index rows) {
	__shared__ Size largest[measure_rows][row_threads + 1];
	__shared__ Word sums[measure_rows][row_threads + 1];
	const Share<parts> share(a, not_finite);
	largest[share.row][share.lane] = share.largest;
	__syncthreads();

	Norm norm{0, top_of(largest[share.row])};
#pragma unroll
	for (const Size size : share.sizes) {
		const unsigned above = (size % (1 << norm_bits) >> min(norm.top - int(size >> norm_bits), 31)) + (size != 0);
		norm.squares += (Word)above * above;
	}
	sums[share.row][share.lane] = norm.squares;
	__syncthreads();

	const Index i = blockIdx.x * measure_rows + share.row;
	if (share.lane != 0 || i >= rows) return;
#pragma unroll
	for (int other = 1; other < row_threads; other++) norm.squares += sums[share.row][other];
	norms[blockIdx.y * rows + i] = norm;
}

struct SplitTable {
	Word limit;
	Index limit_shift;
	struct Modulus {
		unsigned p, reciprocal;
		struct {
			unsigned low, high, offset;
		} parts[2];

		// fold returns a number below 2¹⁹ that is congruent to a part, which has split_bias added.
		__device__ unsigned fold(Word x, int part) const {
			return __dp4a((unsigned)x, parts[part].low, __dp4a((unsigned)(x >> 32), parts[part].high, parts[part].offset));
		}

		// residues returns, as four int8, the residues nearest 0 of numbers below 2²².
		__device__ unsigned residues(const unsigned (&x)[4]) const {
			unsigned r[4];
#pragma unroll
			for (int u = 0; u < 4; u++) r[u] = x[u] - p * (unsigned)(((Word)x[u] * reciprocal + (1u << 31)) >> 32);
			return __byte_perm(__byte_perm(r[0], r[1], 0x40), __byte_perm(r[2], r[3], 0x40), 0x5410);
		}
	} moduli[::moduli<2>];

	// exponent returns that of the power of two by which a row is scaled.
	__device__ int exponent(Norm row) const {
		if (row.top == 0 || row.top == not_finite) return row.top;
		const int room = (__clzll(row.squares) - __clzll(limit)) / 2;
		return room - (row.squares << 2 * room > limit) + (int)limit_shift + norm_bits + level_bias - row.top;
	}
};

// scale sets the exponent of a row for each thread, from the norms of its stretches.
__device__ inline void scale(const Norm *norms, int stretches, const Planes &p, const SplitTable &table) {
	const Index i = blockIdx.x * (Index)threads + threadIdx.x;
	if (i >= p.rows) return;
	Norm row{};
#pragma unroll 8
	for (int s = 0; s < stretches; s++) row.top = max(row.top, norms[s * p.rows + i].top);
#pragma unroll 8
	for (int s = 0; s < stretches; s++) {
		const Norm norm = norms[s * p.rows + i];
		row.squares += (norm.squares >> min(2 * (row.top - norm.top), 63)) + 1;
	}
	p.exponents[i] = table.exponent(row);
}

// rounded returns the integer nearest x 2^exponent, which must fit an Index. Unlike ldexp it has no branch.
__device__ inline Index rounded(double x, int exponent) {
	exponent = min(max(exponent, -2044), 2044);
	return __double2ll_rn(x * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1)));
}

// Tile is what a block splits. Column k of a row is at k % 4 * group + k / 4. With these sizes no access has a bank conflict.
template <int parts>
struct Tile {
	static constexpr int rows = 32 / parts, cols = 4 * warp, group = warp + 4;
	double at[parts][rows][4 * group + 1];

	// load sets a thread's elements: from (row, col) on, at the given distances.
	template <int down, int across>
	__device__ void load(const Source<parts> &a, int row, int col) {
		static_assert(across % 4 == 0);
		Element<parts> x[rows * cols / threads];
		a.template read<down, across>(blockIdx.x * rows + row, blockIdx.y * cols + col, x);
#pragma unroll
		for (int u = 0; u < rows * cols / threads; u++)
#pragma unroll
			for (int part = 0; part < parts; part++) at[part][row + u * down][col % 4 * group + col / 4 + u * across / 4] = x[u].part[part];
	}
};

// split sets width columns of p, from the first on, to a's residues and then zeros. A block reads a tile along
// whichever way a is stored, into shared memory. Then a warp takes a row, and stores 128 bytes to each plane.
template <int parts>
__device__ void split(const Source<parts> &a, const Planes &p, int first, int width, const SplitTable &table) {
	__shared__ Tile<parts> tile;
	constexpr int rows = Tile<parts>::rows, cols = Tile<parts>::cols;
	if (a.col_step == 1) tile.template load<threads / cols, 0>(a, threadIdx.x / cols, threadIdx.x % cols);
	else tile.template load<0, threads / rows>(a, threadIdx.x % rows, threadIdx.x / rows);
	__syncthreads();

	const int lane = threadIdx.x % warp, k = blockIdx.y * cols + 4 * lane;
	const Index top = blockIdx.x * rows, plane_words = p.rows * p.depth / 4;
	if (k >= width) return;
	const int weights[4] = {a.weight(k), a.weight(k + 1), a.weight(k + 2), a.weight(k + 3)};
#pragma unroll 1
	for (int row = threadIdx.x / warp; row < rows && top + row < p.rows; row += threads / warp) {
		const int exponent = p.exponents[top + row];
		Word x[parts][4];
#pragma unroll
		for (int part = 0; part < parts; part++)
#pragma unroll
			for (int u = 0; u < 4; u++) {
				const Index integer = exponent == not_finite ? 0 : rounded(tile.at[part][row][u * tile.group + lane], exponent + weights[u]);
				x[part][u] = split_bias + (part == 1 && a.conjugated ? -integer : integer);
			}
		unsigned *out = reinterpret_cast<unsigned *>(p.at(top + row, first + k));
#pragma unroll
		for (int m = 0; m < moduli<parts>; m++, out += plane_words) {
			const SplitTable::Modulus &modulus = table.moduli[m];
			unsigned plus[4], minus[4];
#pragma unroll
			for (int u = 0; u < 4; u++) {
				const unsigned re = modulus.fold(x[0][u], 0), im = parts == 2 ? modulus.fold(x[parts - 1][u], 1) : 0;
				plus[u] = re + im, minus[u] = re + (modulus.p << 13) - im;
			}
			*out = modulus.residues(plus);
			if (parts == 2) out[moduli<parts> * plane_words] = modulus.residues(minus);
		}
	}
}
