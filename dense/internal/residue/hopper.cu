// The product of planes on a GPU of compute capability 9.0, which hopper.go launches.
//
// cuBLAS stores each sum as an int32. This kernel reduces it by its modulus first, so that it
// stores, and the join reads, a quarter of the bytes.
//
// A block computes tiles of 128 x 256 sums. Its last warp copies slabs of the operands into a ring
// in shared memory, and its two warpgroups multiply them. The blocks of a cluster take tiles one
// above the other, so each copies only its share of their common operand, to all of them. The
// clusters share the tiles in turns, and any number of them will do.

#include "join_bytes.cuh"

constexpr int multiplying_warps = 8, product_threads = (multiplying_warps + 1) * warp;
constexpr int tile_rows = 128, tile_cols = 256, stages = 4, cluster_blocks = 2;

// Operand is some rows of some planes. Each plane is stored by slabs, as Planes of split.cuh says.
struct Operand {
	const unsigned char *bytes;
	Index rows, slab_step, plane_step;

	__device__ int rows_from(int first, int most) const { return min(max((int)rows - first, 0), most); }
	__device__ const unsigned char *at(int plane, int s, int row) const { return bytes + plane * plane_step + s * slab_step + row * slab; }
};

// Modulus has a p above 128, and 2³⁸ / p rounded up.
struct Modulus {
	int p, reciprocal;

	// reduce returns a number from 0 to 255 that is congruent to a sum of at most 2³⁰ in size.
	__device__ unsigned reduce(int sum) const { return sum - p * (__mulhi(sum, reciprocal) >> 6); }
};

// Product sets the residues of a bᵀ, plane by plane. Its rows are padded to groups of 64 columns,
// each in the order that ByteShare undoes.
struct Product {
	Operand a, b;
	unsigned char *residues;
	Index row_step, plane_step, planes, slabs;
	Modulus moduli[15];
};

__device__ inline unsigned shared_address(const void *p) { return __cvta_generic_to_shared(p); }

struct Barrier {
	unsigned long long state;

	__device__ void init(int arrivals) { asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory"); }

	// expect arrives, and makes the phase wait for so many bytes to be copied.
	__device__ void expect(int bytes) { asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes) : "memory"); }

	// arrive_in arrives at this barrier in the given block of the cluster.
	__device__ void arrive_in(int block) {
		asm volatile("{.reg .b32 at; mapa.shared::cluster.u32 at, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [at];}" ::"r"(shared_address(this)), "r"(block) : "memory");
	}

	// await returns once the given phase has ended. It traps after 2²⁴ tries, rather than wait for ever.
	__device__ void await(int phase) {
		asm volatile(
			"{.reg .pred ended, patient; .reg .b32 tries; mov.b32 tries, 0;\n"
			"again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; @ended bra done;\n"
			"add.u32 tries, tries, 1; setp.lt.u32 patient, tries, 1 << 24; @patient bra again; trap;\n"
			"done:}" ::"r"(shared_address(this)), "r"(phase & 1) : "memory");
	}
};

// Ring is a block's shared memory. A stage is full once its copies have come, and empty once
// every multiplying warp of the cluster has read it.
struct alignas(1024) Ring {
	unsigned char a[stages][tile_rows][slab], b[stages][tile_cols][slab];
	Barrier full[stages], empty[stages];
};

// copy_rows starts to copy rows of a slab to the same place in so many blocks of the cluster.
template <int blocks>
__device__ void copy_rows(void *to, const void *from, int rows, Barrier &full) {
	if (rows == 0) return;
	if constexpr (blocks == 1)
		asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
			::"r"(shared_address(to)), "l"(from), "r"(rows * slab), "r"(shared_address(&full)) : "memory");
	else
		asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], %2, [%3], %4;"
			::"r"(shared_address(to)), "l"(from), "r"(rows * slab), "r"(shared_address(&full)), "h"((unsigned short)((1 << blocks) - 1)) : "memory");
}

__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// Accumulators is a thread's share of its warpgroup's 64 x 256. Number 4 g + 2 h + u is in row
// 16 warp + 8 h + lane / 4, and in column 8 g + 2 (lane % 4) + u.
struct Accumulators {
	int at[128];

	// descriptor tells the tensor cores of rows of 128 bytes, swizzled in groups of 8.
	static __device__ unsigned long long descriptor(const void *rows) { return 1ull << 62 | 1024ull >> 4 << 32 | 1 << 16 | (shared_address(rows) & 0x3ffff) >> 4; }

#define NAMES(tens) "%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9,"
#define EIGHT(i) "+r"(at[i]), "+r"(at[i + 1]), "+r"(at[i + 2]), "+r"(at[i + 3]), "+r"(at[i + 4]), "+r"(at[i + 5]), "+r"(at[i + 6]), "+r"(at[i + 7])
#define THIRTY_TWO(i) EIGHT(i), EIGHT(i + 8), EIGHT(i + 16), EIGHT(i + 24)
#define ALL THIRTY_TWO(0), THIRTY_TWO(32), THIRTY_TWO(64), THIRTY_TWO(96)

	// start begins to add the product of a slab of each operand, or to set the sums to it if it is the first.
	__device__ void start(const void *a, const void *b, bool first) {
		asm volatile("wgmma.fence.sync.aligned;" : ALL::"memory");
#pragma unroll
		for (int k = 0; k < slab; k += 32)
			asm volatile(
				"{.reg .pred adds; setp.ne.b32 adds, %130, 0; wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {"
				NAMES() NAMES(1) NAMES(2) NAMES(3) NAMES(4) NAMES(5) NAMES(6) NAMES(7) NAMES(8) NAMES(9) NAMES(10) NAMES(11)
				"%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129, adds;}"
				: ALL : "l"(descriptor(a) + k / 16), "l"(descriptor(b) + k / 16), "r"(int(k > 0 || !first)));
		asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
	}

	// await_earlier returns once every start but the last has ended, and await_all once that has too.
	static __device__ void await_earlier() { asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }
	__device__ void await_all() { asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL::"memory"); }

	// residues returns those of four sums that are 8 columns apart, from the given one on.
	__device__ unsigned residues(int g, int h, int u, Modulus m) const {
		const int *s = at + 4 * g + 2 * h + u;
		return __byte_perm(__byte_perm(m.reduce(s[0]), m.reduce(s[4]), 0x40), __byte_perm(m.reduce(s[8]), m.reduce(s[12]), 0x40), 0x5410);
	}
};

// Tile is a block's place in one of the cluster's pieces of work. Those are numbered down each
// column of a plane, so that the clusters that run together read the same slabs.
struct Tile {
	int plane, row, col;

	__device__ Tile(const Product &p, int number) {
		const int down = ((int)p.a.rows - 1) / (cluster_blocks * tile_rows) + 1, across = ((int)p.b.rows - 1) / tile_cols + 1;
		plane = number / (down * across), row = (number % down * cluster_blocks + blockIdx.x % cluster_blocks) * tile_rows, col = number / down % across * tile_cols;
	}
};

// load is the one thread that fills the ring. The rows of a stage that lie outside an operand
// keep their old bytes, which reach only sums that are not used.
__device__ inline void load(const Product &p, Ring &ring) {
	constexpr int share = tile_cols / cluster_blocks;
	const int own = blockIdx.x % cluster_blocks * share;
	for (int number = blockIdx.x / cluster_blocks, step = 0;; number += gridDim.x / cluster_blocks) {
		const Tile tile(p, number);
		if (tile.plane >= p.planes) return;
		const int rows = p.a.rows_from(tile.row, tile_rows), cols = p.b.rows_from(tile.col, tile_cols);
		for (int s = 0; s < p.slabs; s++, step++) {
			const int stage = step % stages;
			ring.empty[stage].await(step / stages - 1);
			ring.full[stage].expect((rows + cols) * slab);
			copy_rows<1>(ring.a[stage], p.a.at(tile.plane, s, tile.row), rows, ring.full[stage]);
			copy_rows<cluster_blocks>(ring.b[stage][own], p.b.at(tile.plane, s, tile.col + own), p.b.rows_from(tile.col + own, share), ring.full[stage]);
		}
	}
}

// store writes a thread's residues, 16 of a row at a time.
__device__ inline void store(const Product &p, const Tile &tile, const Accumulators &sums) {
	const int lane = threadIdx.x % warp, row = tile.row + threadIdx.x / warp * 16 + lane / 4;
	if (row >= p.a.rows) return; // The operands' rows are padded to 16, so this is all of a warp or none.
	const Modulus m = p.moduli[tile.plane];
	unsigned char *out = p.residues + tile.plane * p.plane_step + row * p.row_step + tile.col + lane % 4 * 16;
#pragma unroll
	for (int g = 0; g < tile_cols / 8; g += 8)
#pragma unroll
		for (int h = 0; h < 2; h++)
			if (tile.col + 8 * g < p.b.rows)
				*reinterpret_cast<uint4 *>(out + 8 * h * p.row_step + 8 * g) = {sums.residues(g, h, 0, m), sums.residues(g, h, 1, m), sums.residues(g + 4, h, 0, m), sums.residues(g + 4, h, 1, m)};
}

// multiply is the threads that empty the ring.
__device__ inline void multiply(const Product &p, Ring &ring) {
	const int lane = threadIdx.x % warp, first_row = __shfl_sync(~0u, threadIdx.x / (4 * warp) * 64, 0);
	const auto release = [&](unsigned step) {
		if (lane < cluster_blocks) ring.empty[step % stages].arrive_in(lane);
	};
	Accumulators sums{};
	unsigned step = 0;
	for (int number = blockIdx.x / cluster_blocks;; number += gridDim.x / cluster_blocks) {
		const Tile tile(p, number);
		if (tile.plane >= p.planes) return;
#pragma unroll 1
		for (int s = 0; s < (int)p.slabs; s++, step++) {
			ring.full[step % stages].await(step / stages);
			sums.start(ring.a[step % stages][first_row], ring.b[step % stages], s == 0);
			sums.await_earlier();
			if (s > 0) release(step - 1);
		}
		sums.await_all();
		release(step - 1);
		store(p, tile, sums);
	}
}

extern "C" __global__ void __cluster_dims__(cluster_blocks) __launch_bounds__(product_threads, 1) multiply_planes(const __grid_constant__ Product p) {
	extern __shared__ Ring ring[];
	if (threadIdx.x < stages) {
		ring->full[threadIdx.x].init(1);
		ring->empty[threadIdx.x].init(cluster_blocks * multiplying_warps);
		asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
	}
	sync_cluster();
	if (__shfl_sync(~0u, threadIdx.x / warp, 0) < multiplying_warps) multiply(p, *ring);
	else if (threadIdx.x % warp == 0) load(p, *ring);
	__syncwarp();
	sync_cluster(); // No block may leave while another can still reach its barriers.
}
