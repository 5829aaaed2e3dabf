// A BERT encoder on sentences that are packed end to end, with one row for each token.

#if TENSOR_CORES
#include <cuda_fp16.h>
typedef __half real;
#else
typedef float real;
#endif

#include "linear.cuh"

constexpr int HEAD = HIDDEN / HEADS;
// ROW_LANES threads share a row. Each holds this many of its columns, in groups of four.
constexpr int PER_LANE = HIDDEN / ROW_LANES;

// A batch arrives as one Token for each row, followed by one Span for each sentence, with room for
// half as many sentences as rows. Unused entries are zero.
struct Span { unsigned start, end; };
struct Token { unsigned id; Span sentence; };

template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector { T at[N]; };

template <int N, class T> __device__ __forceinline__ void load(float* to, const T* from) {
    Vector<T, N> vector = *(const Vector<T, N>*)from;
#pragma unroll
    for (int i = 0; i < N; i++) to[i] = (float)vector.at[i];
}

template <int N, class T> __device__ __forceinline__ void store(T* to, const float* from) {
    Vector<T, N> vector;
#pragma unroll
    for (int i = 0; i < N; i++) vector.at[i] = (T)from[i];
    *(Vector<T, N>*)to = vector;
}

__device__ __forceinline__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ __forceinline__ size_t own_row() { return thread() / ROW_LANES; }
__device__ __forceinline__ int column(int i) { return i * ROW_LANES + thread() % ROW_LANES * 4; }

template <int LANES> __device__ __forceinline__ float sum_of(float value) {
#pragma unroll
    for (int step = LANES / 2; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
    return value;
}

template <class T> __device__ __forceinline__ void add_row(float* x, const T* row) {
#pragma unroll
    for (int i = 0; i < PER_LANE; i += 4) {
        float terms[4];
        load<4>(terms, row + column(i));
        for (int j = 0; j < 4; j++) x[i + j] += terms[j];
    }
}

__device__ __forceinline__ void norm(real* y, float* x, const float* scale, const float* bias, float epsilon) {
    float sum = 0, squares = 0;
#pragma unroll
    for (int i = 0; i < PER_LANE; i++) sum += x[i];
    const float mean = sum_of<ROW_LANES>(sum) / HIDDEN;
#pragma unroll
    for (int i = 0; i < PER_LANE; i++) squares += (x[i] - mean) * (x[i] - mean);
    const float factor = rsqrtf(sum_of<ROW_LANES>(squares) / HIDDEN + epsilon);
#pragma unroll
    for (int i = 0; i < PER_LANE; i += 4) {
        float scales[4], biases[4];
        load<4>(scales, scale + column(i));
        load<4>(biases, bias + column(i));
        for (int j = 0; j < 4; j++) x[i + j] = (x[i + j] - mean) * factor * scales[j] + biases[j];
        store<4>(y + own_row() * HIDDEN + column(i), x + i);
    }
}

extern "C" __global__ void look_up(real* y, const unsigned* batch, const real* words, const float* positions,
                                   const float* scale, const float* bias, float epsilon) {
    const Token* tokens = (const Token*)batch;
    const Token token = tokens[own_row()];
    float x[PER_LANE] = {};
    add_row(x, words + (size_t)min(token.id, WORDS - 1u) * HIDDEN);
    add_row(x, positions + min((unsigned)own_row() - token.sentence.start, POSITIONS - 1u) * HIDDEN);
    norm(y, x, scale, bias, epsilon);
}

extern "C" __global__ void add_and_norm(real* y, const real* a, const real* b, const float* scale,
                                        const float* bias, float epsilon) {
    float x[PER_LANE] = {};
    add_row(x, a + own_row() * HIDDEN);
    add_row(x, b + own_row() * HIDDEN);
    norm(y, x, scale, bias, epsilon);
}

// KEY_LANES threads share one head of one row. Each keeps a running softmax of its own keys.
extern "C" __global__ void attend(real* y, const real* qkv, const unsigned* batch, unsigned rows) {
    const Token* tokens = (const Token*)batch;
    const unsigned lane = thread() % KEY_LANES, head = thread() / KEY_LANES % HEADS;
    const size_t row = thread() / KEY_LANES / HEADS;
    const Span keys = tokens[row].sentence;
    const real* first = qkv + head * HEAD;
    float query[HEAD], mix[HEAD] = {}, top = -1e30f, total = 0;
    load<HEAD>(query, first + row * 3 * HIDDEN);
    for (size_t key = (size_t)keys.start + lane; key < min(keys.end, rows); key += KEY_LANES) {
        float values[HEAD], parts[8] = {};
        load<HEAD>(values, first + (key * 3 + 1) * HIDDEN);
#pragma unroll
        for (int i = 0; i < HEAD; i += 8)
            for (int j = 0; j < 8; j++) parts[j] += query[i + j] * values[i + j];
        float score = 0;
        for (int j = 0; j < 8; j++) score += parts[j];
        score *= rsqrtf((float)HEAD);
        load<HEAD>(values, first + (key * 3 + 2) * HIDDEN);
        const float higher = fmaxf(top, score), kept = __expf(top - higher), weight = __expf(score - higher);
#pragma unroll
        for (int i = 0; i < HEAD; i++) mix[i] = mix[i] * kept + weight * values[i];
        total = total * kept + weight;
        top = higher;
    }
    float highest = top;
    for (int step = KEY_LANES / 2; step > 0; step /= 2) highest = fmaxf(highest, __shfl_xor_sync(~0u, highest, step));
    const float kept = __expf(top - highest), all = sum_of<KEY_LANES>(total * kept);
#pragma unroll
    for (int i = 0; i < HEAD; i++) mix[i] = sum_of<KEY_LANES>(mix[i] * (all > 0 ? kept / all : 0));
    if (lane == 0) store<HEAD>(y + row * HIDDEN + head * HEAD, mix);
}

// Mean pooling. The result is normalised, so the sum of a sentence's rows serves in place of the mean.
extern "C" __global__ void pool(float* y, const real* x, const unsigned* batch, unsigned rows) {
    const Token* tokens = (const Token*)batch;
    const Span sentence = ((const Span*)(tokens + rows))[own_row()];
    float sum[PER_LANE] = {}, squares = 0;
    for (size_t row = sentence.start; row < min(sentence.end, rows); row++) add_row(sum, x + row * HIDDEN);
#pragma unroll
    for (int i = 0; i < PER_LANE; i++) squares += sum[i] * sum[i];
    const float length = fmaxf(sqrtf(sum_of<ROW_LANES>(squares)), 1e-12f);
#pragma unroll
    for (int i = 0; i < PER_LANE; i += 4) {
        for (int j = 0; j < 4; j++) sum[i + j] /= length;
        store<4>(y + own_row() * HIDDEN + column(i), sum + i);
    }
}
