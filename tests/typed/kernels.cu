#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef float real;
enum class Sign : short { Plus = 1, Minus = -1 };
struct Range { unsigned char first; double step; };
struct Plan { Range ranges[2]; Sign type; float2 shift; };

/* Adds ```a * x``` to y, as in [the book]. */
extern "C" __global__ void saxpy(real* __restrict__ y, const real* x, real a, unsigned n) {
    if (threadIdx.x < n) y[threadIdx.x] += a * x[threadIdx.x];
}

__global__ void match(double* self, Plan fn, Sign on, size_t args) {
    *self = (fn.ranges[1].first + fn.ranges[1].step + fn.shift.y) * (short)fn.type * (short)on + args;
}

__global__ void mix(float4* out, __half a, __nv_bfloat16 b, int3 c, const void* maybe) {
    *out = make_float4(a, b, c.z, maybe ? *(const int*)maybe : -1);
}

namespace sets {
template <class T, int N> __global__ void scale(T* y) { *y *= N; }
}

#define SET(name, T) extern "C" __global__ void name(T* target, T value) { *target = value; }
SET(set_i64, long long)
