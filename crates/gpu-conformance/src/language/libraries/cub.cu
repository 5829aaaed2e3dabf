#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

__device__ int item(int i) { return i * 37 % 101 - 40; }

// Associative but not commutative, so it shows the order in which items are combined.
struct FirstNegative {
    __device__ int operator()(int a, int b) const { return a < 0 ? a : b; }
};

struct Larger {
    __device__ int operator()(int a, int b) const { return max(a, b); }
};

struct Carry {
    int sum;
    __device__ int operator()(int total) { return sum += total, sum - total; }
};

// A block of 40 x 2 threads, whose last warp is half full.
extern "C" __global__ void reduce(int* out) {
    typedef cub::BlockReduce<int, 40, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 2> Block;
    typedef cub::KeyValuePair<int, float> Pair;
    typedef cub::BlockReduce<Pair, 40, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 2> Pairs;
    __shared__ Block::TempStorage storage[3];
    __shared__ Pairs::TempStorage pairs;
    const int t = threadIdx.y * 40 + threadIdx.x;
    int two[2] = {item(2 * t), item(2 * t + 1)};
    const int results[] = {Block(storage[0]).Sum(two), Block(storage[1]).Sum(item(t), 45),
                           Block(storage[2]).Reduce(item(t + 2), FirstNegative()),
                           Pairs(pairs).Reduce(Pair(t, item(t) / 10), cub::ArgMax()).key};
    for (int i = 0; i < 4; i++) out[4 * t + i] = t == 0 ? results[i] : 0;
}

extern "C" __global__ void warps(int* out) {
    __shared__ cub::WarpReduce<int, 8>::TempStorage eights[8];
    __shared__ cub::WarpReduce<int>::TempStorage wholes[2];
    __shared__ cub::WarpScan<int, 16>::TempStorage scans[4];
    const int t = threadIdx.x;
    out += 5 * t;
    const int sum = cub::WarpReduce<int, 8>(eights[t / 8]).Sum(item(t));
    const int segment = cub::WarpReduce<int>(wholes[t / 32]).HeadSegmentedSum(item(t), t % 32 % 5 == 0);
    out[0] = t % 8 == 0 ? sum : 0;
    out[1] = t % 32 % 5 == 0 ? segment : 0;
    cub::WarpScan<int, 16>(scans[t / 16]).ExclusiveSum(item(t), out[2], out[3]);
    cub::WarpScan<int, 16>(scans[t / 16]).InclusiveScan(item(t), out[4], Larger());
}

// A block of 80 threads.
extern "C" __global__ void scan(int* out) {
    typedef cub::BlockScan<int, 80> Block;
    __shared__ Block::TempStorage storage;
    const int t = threadIdx.x;
    int two[2] = {item(2 * t), item(2 * t + 1)}, total, first, carried;
    Block(storage).ExclusiveSum(two, two, total);
    __syncthreads();
    Block(storage).ExclusiveScan(item(t + 2), first, 7, FirstNegative());
    Carry carry{1000};
    for (int tile = 0; tile < 2; tile++) {
        __syncthreads();
        Block(storage).InclusiveSum(item(80 * tile + t), carried, carry);
    }
    const int results[] = {two[0], two[1], total, first, carried};
    for (int i = 0; i < 5; i++) out[5 * t + i] = results[i];
}

// Reads 150 of 192 numbers in the blocked arrangement, and writes 190 in the striped one, in place.
extern "C" __global__ void transpose(int* data) {
    typedef cub::BlockLoad<int, 64, 3, cub::BLOCK_LOAD_TRANSPOSE> Load;
    typedef cub::BlockStore<int, 64, 3, cub::BLOCK_STORE_STRIPED> Store;
    __shared__ union { Load::TempStorage load; Store::TempStorage store; } storage;
    int items[3];
    Load(storage.load).Load(data, items, 150, -1);
    __syncthreads();
    Store(storage.store).Store(data, items, 190);
}

extern "C" __global__ void sort(int* out) {
    typedef cub::BlockRadixSort<float, 64, 2, int> Sort;
    __shared__ Sort::TempStorage storage;
    const int t = threadIdx.x;
    float keys[2] = {float(item(2 * t)), float(item(2 * t + 1))};
    int values[2] = {2 * t, 2 * t + 1};
    Sort(storage).SortDescending(keys, values);
    cub::StoreDirectBlocked(t, out, values);
}
