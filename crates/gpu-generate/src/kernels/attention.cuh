// One token's attention to the whole cache.
//
// A graph's grid is fixed, and the cache grows. So each head has a column of blocks, of which a short
// cache uses only the first. A softmax over part of the keys is kept as its largest score, its total
// weight and its weighted sum of values, and such parts are merged by rescaling them.

constexpr int OWN = HEAD / KEY_LANES;          // the elements of a head that one thread holds
constexpr int GROUPS = ATTENDERS / KEY_LANES;  // the keys that a block works on at once
constexpr int AHEAD = OWN <= 8 ? 4 : 1;        // the keys that a thread loads before it uses any
constexpr int TILE = GROUPS * AHEAD;
constexpr int PART = HEAD + 2;                 // a block's sums, its largest score and its total weight

// `parts` has room for each block, and `arrivals` is a zero for each head, which it is again afterwards.
__global__ void __launch_bounds__(ATTENDERS)
attend(float* attended, float* parts, unsigned* arrivals, const float* queries, const real* cache,
       const unsigned* position, unsigned layer) {
    let_next_kernel_start();
    wait_for_previous_kernel();
    const unsigned head = blockIdx.x, group = threadIdx.x / KEY_LANES, column = threadIdx.x % KEY_LANES * OWN;
    const auto query = load<OWN>(queries + head * HEAD + column);
    const unsigned len = *position + 1, blocks = min(gridDim.y, (len - 1) / (2 * TILE) + 1);
    if (blockIdx.y >= blocks) return;

    float top = -1e30f, total = 0, sums[OWN] = {};
    for (unsigned start = blockIdx.y * TILE; start < len; start += blocks * TILE) {
        Pack<real, OWN> keys[AHEAD], values[AHEAD];
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            const size_t row = cache_index(min(start + k * GROUPS + group, len - 1), layer);
            const real* key = cache + row + head / (HEADS / KV_HEADS) * HEAD + column;
            keys[k] = load<OWN>(key);
            values[k] = load<OWN>(key + KEYS);
        }
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            float score = 0;
            for (int i = 0; i < OWN; i++) score += query[i] * keys[k][i];
            score = reduce_lanes<KEY_LANES>(score, Sum());
            if (start + k * GROUPS + group >= len) score = -INFINITY;
            const float higher = fmaxf(top, score), kept = __expf(top - higher), weight = __expf(score - higher);
            top = higher;
            total = total * kept + weight;
            for (int i = 0; i < OWN; i++) sums[i] = sums[i] * kept + weight * values[k][i];
        }
    }

    // The block's groups are merged.
    __shared__ float of_group[GROUPS][HEAD];
    const float block_top = reduce_block<ATTENDERS>(top, Max()), kept = __expf(top - block_top);
    for (int i = 0; i < OWN; i++) of_group[group][column + i] = sums[i] * kept;
    total = reduce_block<ATTENDERS>(column == 0 ? total * kept : 0, Sum());
    __syncthreads();
    volatile float *of_head = parts + head * gridDim.y * PART, *part = of_head + blockIdx.y * PART;
    for (int i = threadIdx.x; i < HEAD; i += ATTENDERS) {
        float sum = 0;
#pragma unroll
        for (int g = 0; g < GROUPS; g++) sum += of_group[g][i];
        if (blocks == 1) attended[head * HEAD + i] = sum / total;
        else part[i] = sum;
    }
    if (blocks == 1) return;

    // The head's blocks are merged, by the one that finishes last.
    if (threadIdx.x == 0) part[HEAD] = block_top, part[HEAD + 1] = total;
    __threadfence();
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(arrivals + head, blocks - 1) == blocks - 1)) return;
    __threadfence();
    for (int i = threadIdx.x; i < HEAD; i += ATTENDERS) {
        float top = -1e30f, total = 0, sum = 0;
#pragma unroll 4
        for (unsigned block = 0; block < blocks; block++) {
            part = of_head + block * PART;
            const float its_top = part[HEAD], higher = fmaxf(top, its_top);
            const float kept = __expf(top - higher), weight = __expf(its_top - higher);
            top = higher;
            total = total * kept + part[HEAD + 1] * weight;
            sum = sum * kept + part[i] * weight;
        }
        attended[head * HEAD + i] = sum / total;
    }
}
