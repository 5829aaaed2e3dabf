#include <curand_kernel.h>

static_assert(sizeof(curandState) == 48 && sizeof(curandStatePhilox4_32_10_t) == 64, "cuRAND's sizes");

// Thread 0 starts at the beginning, and thread 1 far along a far subsequence.
template <class State> __device__ void draw(double* out) {
    const unsigned long long t = threadIdx.x;
    State state;
    curand_init(t * 0x123456789abcdefULL, t * 0x8000000100000305ULL, t * 0x7000000fffffffffULL, &state);
    out += 10 * t;
    *out++ = curand(&state);
    skipahead(6, &state);
    skipahead_sequence(3, &state);
    *out++ = curand(&state);
    *out++ = curand_uniform(&state);
    *out++ = curand_uniform_double(&state);
    *out++ = curand_normal(&state);
    *out++ = curand_normal(&state);
    *out++ = curand_normal_double(&state);
    *out++ = curand_log_normal(&state, 0.5f, 0.25f);
    *out++ = curand_log_normal2_double(&state, 0.5, 0.25).y;
    *out++ = curand(&state);
}

extern "C" __global__ void xorwow(double* out) { draw<curandState>(out); }
extern "C" __global__ void philox(double* out) { draw<curandStatePhilox4_32_10_t>(out); }

extern "C" __global__ void philox_by_fours(double* out) {
    curandStatePhilox4_32_10_t state;
    curand_init(7, 1, 3 * threadIdx.x, &state);
    const uint4 bits = curand4(&state);
    const float4 uniform = curand_uniform4(&state), normal = curand_normal4(&state);
    const double2 wide = curand_uniform2_double(&state);
    const double all[] = {1.0 * bits.x, 1.0 * bits.y, 1.0 * bits.z, 1.0 * bits.w, uniform.x,
                          uniform.w, normal.y, normal.z, wide.x, wide.y};
    for (int i = 0; i < 10; i++) out[10 * threadIdx.x + i] = all[i];
}
