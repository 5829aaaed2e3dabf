// The three uses that sources make of __CUDA_ARCH__.
#include <cuda_bf16.h>

// A stand-in for old devices, which would clash with the built-in function.
#if __CUDA_ARCH__ < 600
__device__ double atomicAdd(double* at, double value) { return *at += value; }
#endif

// A choice between inline PTX and C++.
__device__ int lane() {
#ifdef __CUDA_ARCH__
    int lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
#else
    return threadIdx.x % 32;
#endif
}

// A kernel that needs a feature.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
extern "C" __global__ void guarded(int* out) {
    const int scale = 3;
    const auto scaled = [=] __device__(int x) { return scale * x; };
    out[threadIdx.x] = scaled(lane()) + int(__bfloat162float(__float2bfloat16(2)));
}
#endif
