// Updates a result from the products of the planes, however those are stored.
#pragma once

#include "common.cuh"

struct Scalar {
	double re, im;

	template <int parts>
	__device__ Element<parts> times(Element<parts> x) const {
		if constexpr (parts == 1) return {re * x.part[0]};
		else if (im == 0) return {re * x.part[0], re * x.part[1]};
		else return {re * x.part[0] - im * x.part[1], re * x.part[1] + im * x.part[0]};
	}
};

template <int parts>
struct Result {
	Element<parts> *data;
	const int *row_exponents, *col_exponents;
	Index cols, stride;
	Index least, most; // Of j - i, for the elements that are set. Those at either bound are real.
	Scalar alpha, beta;
};

// Sums is the products of the planes.
struct Sums {
	const unsigned char *bytes;
	Index row_step, plane_step; // In bytes.
};

// Dot is the dot product of two scaled rows, rounded once: fraction 2^exponent.
struct Dot {
	double fraction;
	int exponent;

	// scaled returns it times 2^power.
	__device__ double scaled(int power) const {
		power += exponent;
		return power >= -1022 && power <= 1023 ? fraction * power_of_two(power) : ldexp(fraction, power);
	}
};

// join sets some elements of a row for each thread. Share says which, and how:
//
//	count, step      the number of a thread's elements, and the distance between them
//	first(thread)    the column of the first
//	Stored           a thread's sums in one plane; those of a row's threads lie side by side
//	combine          turns the sums of all planes into the elements' dot products, with a Table
template <class Share, int parts>
__device__ void join(const Result<parts> &c, const Sums &from, const typename Share::Table &table) {
	using Stored = typename Share::Stored;
	const int i = blockIdx.y, thread = blockIdx.x * threads + threadIdx.x, first = Share::first(thread);
	const int left = i + (int)c.least, right = i + (int)c.most, last = min(right, (int)c.cols - 1);
	if (first > last || first + (Share::count - 1) * Share::step < left) return;
	const auto is_set = [&](int u) { return first + u * Share::step >= left && first + u * Share::step <= last; };

	Stored sums[parts * moduli<parts>];
	const unsigned char *next = from.bytes + i * from.row_step + thread * sizeof(Stored);
#pragma unroll
	for (int m = 0; m < parts * moduli<parts>; m++, next += from.plane_step) sums[m] = *reinterpret_cast<const Stored *>(next);
	const int row_exponent = c.row_exponents[i];
	const bool adds = c.beta.re != 0 || c.beta.im != 0;
	Element<parts> *const out = c.data + i * c.stride + first, old[Share::count] = {}, x[Share::count];
	int col_exponents[Share::count] = {};
#pragma unroll
	for (int u = 0; u < Share::count; u++) {
		if (is_set(u)) col_exponents[u] = c.col_exponents[first + u * Share::step];
		if (is_set(u) && adds) old[u] = out[u * Share::step];
	}

	Dot products[Share::count][parts];
	Share::combine(sums, table, products);
#pragma unroll
	for (int u = 0; u < Share::count; u++) {
		const bool finite = row_exponent != not_finite && col_exponents[u] != not_finite;
#pragma unroll
		for (int part = 0; part < parts; part++)
			x[u].part[part] = finite ? products[u][part].scaled(-row_exponent - col_exponents[u]) : __longlong_as_double(0x7ff8000000000000);
		x[u] = c.alpha.times(x[u]);
#pragma unroll
		for (int part = 0; part < parts; part++)
			if (adds) x[u].part[part] += c.beta.times(old[u]).part[part];
		if (const int j = first + u * Share::step; parts == 2 && (j == left || j == right)) x[u].part[parts - 1] = 0;
		if (is_set(u)) out[u * Share::step] = x[u];
	}
}
