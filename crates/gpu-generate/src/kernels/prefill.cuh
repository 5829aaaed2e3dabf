// What lies between the matrix products of a prompt. Each row of a grid is one token. `start` is the
// position of the first token.

// Adds `delta`, unless it is null, to the residual stream, and applies an RMS norm. One block a token.
__global__ void add_and_norm(real* normed, float* x, const real* delta, const real* norm) {
    const size_t row = (size_t)blockIdx.y * HIDDEN;
    float squares = 0;
    for (int i = threadIdx.x; i < HIDDEN; i += REDUCERS) {
        if (delta) x[row + i] += (float)delta[row + i];
        squares += x[row + i] * x[row + i];
    }
    const float scale = rsqrtf(reduce_block<REDUCERS>(squares, Sum()) / HIDDEN + EPSILON);
    for (int i = threadIdx.x; i < HIDDEN; i += REDUCERS) {
        normed[row + i] = (real)(x[row + i] * scale * (float)norm[i]);
    }
}

// Applies RoPE. Keys and values go to the cache, and `queries` is indexed by head and then by token.
__global__ void rotate(float* queries, real* cache, const real* qkv, const float* frequencies, unsigned start,
                       unsigned layer) {
    if (thread() >= QKV / 2) return;
    const unsigned token = blockIdx.y, first = first_of_pair(thread()), position = start + token;
    const real* from = qkv + (size_t)token * QKV + first;
    const float2 pair = make_float2((float)from[0], (float)from[HEAD / 2]);
    store_pair(queries + token * HEAD, gridDim.y * HEAD, cache + cache_index(position, layer), first, pair,
               position * frequencies[first % HEAD]);
}

// Copies a layer's keys as floats, because scores that are rounded to 16 bits visibly change a softmax.
__global__ void widen_keys(float* keys, const real* cache, unsigned len, unsigned layer) {
    if (thread() >= KEYS) return;
    for (unsigned position = blockIdx.y; position < len; position += gridDim.y) {
        keys[(size_t)position * KEYS + thread()] = (float)cache[cache_index(position, layer) + thread()];
    }
}

// A causal softmax. Both arrays are indexed by head and then by token, with rows of `stride` elements.
__global__ void softmax(real* weights, const float* scores, unsigned start, unsigned stride) {
    const unsigned head = thread() / LANES, lane = thread() % LANES, len = start + blockIdx.y + 1;
    const size_t row = ((size_t)head * gridDim.y + blockIdx.y) * stride;
    float top = -INFINITY, total = 0;
    for (unsigned i = lane; i < len; i += LANES) top = fmaxf(top, scores[row + i]);
    top = reduce_lanes<LANES>(top, Max());
    for (unsigned i = lane; i < len; i += LANES) total += __expf(scores[row + i] - top);
    const float scale = 1 / reduce_lanes<LANES>(total, Sum());
    for (unsigned i = lane; i < stride; i += LANES) {
        weights[row + i] = (real)(i < len ? __expf(scores[row + i] - top) * scale : 0);
    }
}

// Reorders from head and token to token and head.
__global__ void join_heads(real* joined, const real* by_head) {
    if (thread() >= QUERIES) return;
    const size_t token = blockIdx.y, head = thread() / HEAD;
    joined[token * QUERIES + thread()] = by_head[(head * gridDim.y + token) * HEAD + thread() % HEAD];
}

__global__ void activate(real* inner, const real* gate_up) {
    if (thread() >= INNER) return;
    const real* gate = gate_up + (size_t)blockIdx.y * 2 * INNER + thread();
    inner[(size_t)blockIdx.y * INNER + thread()] = (real)swiglu((float)gate[0], (float)gate[INNER]);
}
