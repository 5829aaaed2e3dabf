// The products of weights with one token's vector. They take as long as reading the weights does, so
// the norm before each and the work after it are fused in. LANES threads share two rows.

// A weight is used once for each token, so it should not push the KV cache out of L2.
template <int N> __device__ __forceinline__ Pack<real, N> load_once(const real* from) {
    if constexpr (sizeof(Pack<real, N>) == 16) {
        const uint4 bits = __ldcs((const uint4*)from);
        Pack<real, N> pack;
        memcpy(&pack, &bits, 16);
        return pack;
    }
    return load<N>(from);
}

// The dot products of x with two rows of K weights. With IS_NORMED, x first passes an RMS norm.
template <int K, bool IS_NORMED>
__device__ __forceinline__ float2 project(const real* weights, int first_row, int second_row, const float* x,
                                          const real* norm) {
    // A thread loads N elements at a time, and has DEPTH such loads of each row in flight. On a CPU
    // that leaves a plain loop, which the compiler vectorises.
    constexpr int WANTED = IS_CPU ? 1 : 16 / sizeof(real), N = K % WANTED == 0 ? WANTED : 1;
    constexpr int DEPTH = IS_CPU ? 1 : 8, STRIDE = LANES * N;
    const real *a = weights + (size_t)first_row * K, *b = weights + (size_t)second_row * K;
    float of_a = 0, of_b = 0, squares = 0;
    let_next_kernel_start();
#pragma unroll 1
    for (int start = 0; start < K; start += DEPTH * STRIDE) {
        const int own = start + threadIdx.x % LANES * N;
        Pack<real, N> from_a[DEPTH], from_b[DEPTH];
#pragma unroll
        for (int d = 0; d < DEPTH; d++) {
            if (K % (DEPTH * STRIDE) != 0 && own + d * STRIDE >= K) continue;
            from_a[d] = load_once<N>(a + own + d * STRIDE);
            from_b[d] = load_once<N>(b + own + d * STRIDE);
        }
        if (start == 0) wait_for_previous_kernel();
#pragma unroll
        for (int d = 0; d < DEPTH; d++) {
            if (K % (DEPTH * STRIDE) != 0 && own + d * STRIDE >= K) continue;
            const auto inputs = load<N>(x + own + d * STRIDE);
            const auto scales = IS_NORMED ? load<N>(norm + own + d * STRIDE) : Pack<real, N>();
#pragma unroll
            for (int i = 0; i < N; i++) {
                const float input = IS_NORMED ? inputs[i] * scales[i] : inputs[i];
                squares += inputs[i] * inputs[i];
                of_a += from_a[d][i] * input;
                of_b += from_b[d][i] * input;
            }
        }
    }
    const auto total = [](float sum) { return reduce_lanes<LANES>(sum, Sum()); };
    const float scale = IS_NORMED ? rsqrtf(total(squares) / K + EPSILON) : 1;
    return make_float2(total(of_a) * scale, total(of_b) * scale);
}

// This thread's pair of rows. Spare threads repeat the last pair, and store nothing.
struct Pair {
    int index;
    bool stores;
    __device__ Pair(unsigned count)
        : index(min(thread() / LANES, count - 1)), stores(thread() == (unsigned)index * LANES) {}
};

__global__ void project_qkv(float* queries, real* cache, const float* x, const real* norm, const real* weights,
                            const float* frequencies, const unsigned* position, unsigned layer) {
    const Pair pair(QKV / 2);
    const int first = first_of_pair(pair.index);
    const float frequency = frequencies[first % HEAD];
    const float2 sums = project<HIDDEN, true>(weights, first, first + HEAD / 2, x, norm);
    if (!pair.stores) return;
    store_pair(queries, HEAD, cache + cache_index(*position, layer), first, sums, *position * frequency);
}

__global__ void project_gate_up(float* inner, const float* x, const real* norm, const real* weights) {
    const Pair pair(INNER);
    const float2 sums = project<HIDDEN, true>(weights, pair.index, INNER + pair.index, x, norm);
    if (pair.stores) inner[pair.index] = swiglu(sums.x, sums.y);
}

// Adds the product to the residual stream.
template <int K> __device__ __forceinline__ void project_onto(float* x, const float* input, const real* weights) {
    const Pair pair((HIDDEN + 1) / 2);
    const int first = 2 * pair.index, second = min(first + 1, HIDDEN - 1);
    const float2 sums = project<K, false>(weights, first, second, input, nullptr);
    if (!pair.stores) return;
    const float2 old = make_float2(x[first], x[second]);
    x[first] = old.x + sums.x;
    x[second] = old.y + sums.y;
}

__global__ void project_output(float* x, const float* attended, const real* weights) {
    project_onto<QUERIES>(x, attended, weights);
}

__global__ void project_down(float* x, const float* inner, const real* weights) {
    project_onto<INNER>(x, inner, weights);
}

__global__ void project_logits(float* logits, const float* x, const real* norm, const real* weights) {
    const Pair pair((WORDS + 1) / 2);
    const int first = 2 * pair.index, second = min(first + 1, WORDS - 1);
    const float2 sums = project<HIDDEN, true>(weights, first, second, x, norm);
    if (!pair.stores) return;
    logits[first] = sums.x;
    logits[second] = sums.y;
}
