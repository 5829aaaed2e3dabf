// Conversions in the forms that sources write them. Each kernel overwrites its inputs.
#include <cuda_fp16.h>

// These are plain enough for the CPU's compiler to vectorise.
__global__ void widen(float* __restrict__ out, const half* __restrict__ in) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}
__global__ void narrow(half* __restrict__ out, const float* __restrict__ in) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}

enum class Colour { red = 3 };
struct Counter {
    int bits : 5;
    Counter() = default;
    Counter(const Counter&) = delete;
    __device__ explicit operator int() { return bits; }
    __device__ int operator()(int) const { return 1; }
    __device__ Counter& operator++(int) { return bits++, *this; }
};
template <class Signature> struct Holds { static constexpr int value = 2; };
__device__ int twice(int x) { return 2 * x; }

// The CPU rewrites casts. What is no cast, or no cast of a float, must keep its meaning.
__global__ void casts(int* x) {
    const float big = x[0] * 1e10f, minus = -x[0];
    x[0] = (int)big, x[1] = (unsigned int)minus, x[2] = (int)-big, x[3] = (int)(big - 1);
    x[4] = static_cast<int>(big), x[5] = int(big), x[6] = max(0, int(big + 0.5f)), x[7] = (float)(unsigned)minus;

    Counter counter{};
    counter++;
    constexpr int length = (int)2.5 + (int)Colour::red;
    int (*pointer)(int) = twice, array[length] = {};
    const auto lambda = [](int) -> int { return 4; };
    x[8] = (int)counter + (long)counter.bits + counter(0);
    x[9] = sizeof(int) * length + Holds<int(int)>::value + pointer(1) + lambda(0);
    x[10] = (size_t)(array + 1) - (size_t)array + (int)*array + int();
}
