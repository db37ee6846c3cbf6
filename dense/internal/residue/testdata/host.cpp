// Runs the kernels on the host, for host_test.go. The device's memory is the file that the
// argument names. Each request on the standard input is a line "kernel gridX gridY bytes"
// and so many bytes of arguments. The answer is a newline, once the kernel has ended.
//
// A block's threads run one after another: all as far as the first barrier, then all again from
// the start to the second, and so on to the end. Shared memory keeps what the block before left in it.

#include <fcntl.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct { unsigned x, y; } threadIdx, blockIdx, gridDim;
static int open_barriers; // How many more the thread may pass. It is negative once the thread has stopped.

#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncthreads() if (open_barriers-- == 0) return

template <class T> T min(T x, T y) { return x < y ? x : y; }
template <class T> T max(T x, T y) { return x > y ? x : y; }
void atomicMax(int *p, int x) { *p = max(*p, x); }
int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
long long __double2ll_rn(double x) { return llrint(x); }
long long __double_as_longlong(double x) { long long bits; memcpy(&bits, &x, 8); return bits; }
double __longlong_as_double(long long bits) { double x; memcpy(&x, &bits, 8); return x; }

unsigned __dp4a(unsigned x, unsigned y, unsigned sum) {
	for (int shift = 0; shift < 32; shift += 8) sum += (x >> shift & 255) * (y >> shift & 255);
	return sum;
}

unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
	unsigned chosen = 0;
	for (int i = 0; i < 4; i++) chosen |= (((unsigned long long)y << 32 | x) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
	return chosen;
}

double __dadd_rz(double x, double y) {
	fesetround(FE_TOWARDZERO);
	const volatile double first = x, sum = first + y;
	fesetround(FE_TONEAREST);
	return sum;
}

#include "../join_bytes.cuh"
#include "../kernels.cu"

template <class T>
T argument() {
	T value;
	if (fread(&value, sizeof value, 1, stdin) != 1) abort();
	return value;
}

struct Launch {
	template <class... Args>
	Launch(void (*kernel)(Args...), Args... args) {
		for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
			for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++)
				for (int pass = 0, stopped = threads; stopped != 0; pass++) {
					stopped = 0;
					for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) {
						open_barriers = pass;
						kernel(args...);
						stopped += open_barriers < 0;
					}
					if (stopped % threads != 0) abort(); // Some threads missed a barrier.
				}
	}
};

template <class... Args>
bool launch(void (*kernel)(Args...), size_t bytes) {
	if (bytes != (sizeof(Args) + ...)) return false;
	Launch{kernel, argument<Args>()...}; // Braces read the arguments in order.
	return true;
}

#define TRY(kernel) (strcmp(name, #kernel) == 0 && launch(kernel, bytes))
#define TRY_ALL(type) (TRY(weigh_##type) || TRY(measure_##type) || TRY(scale_##type) || TRY(split_##type) || TRY(join_##type) || TRY(join_bytes_##type))

int main(int, char **args) {
	const int file = open(args[1], O_RDWR);
	if (mmap((void *)BASE, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) != (void *)BASE) return 1;
	char name[64];
	size_t bytes;
	while (scanf("%63s %u %u %zu", name, &gridDim.x, &gridDim.y, &bytes) == 4 && getchar() == '\n') {
		if (!TRY_ALL(float64) && !TRY_ALL(complex128)) return fprintf(stderr, "no kernel %s takes %zu bytes\n", name, bytes), 1;
		putchar('\n'), fflush(stdout);
	}
}
