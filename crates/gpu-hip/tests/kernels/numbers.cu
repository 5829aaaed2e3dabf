// The functions that HIP lacks, or computes otherwise than CUDA. Each kernel overwrites its inputs.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

__global__ void roundings(float* x) {
    static_assert(sizeof rsqrt(*x) == 4 && sizeof sinpi(*x) == 4 && sizeof rsqrt(2) == 8);
    const float one = x[0], tiny = x[1], near = x[2];
    x[0] = __fadd_ru(one, tiny), x[1] = __fadd_rd(one, tiny), x[2] = __fsub_rz(one, tiny);
    x[3] = __fmaf_rd(-one, one, -tiny), x[4] = __fmul_ru(near, near), x[5] = __fsub_rd(one, one);
    x[6] = __fsub_rn(__fmul_rn(near, near), __fmul_rd(near, near));
    x[7] = __saturatef((one - one) / (one - one));
}

__global__ void conversions(float* x) {
    const __half h = x[0], huge = x[1];
    const int odd = x[2];
    x[0] = __half2int_rn(h), x[1] = __half2int_rd(-h), x[2] = __half2short_ru(h);
    x[3] = __half2ushort_rz(-h), x[4] = __hisinf(-huge), x[5] = __int2half_ru(odd);
    x[6] = __double2half(odd + 1e-9), x[7] = __bfloat162int_rn(__float2bfloat16(h));
    x[8] = float(__nv_fp8_e4m3(float(odd))), x[9] = float(__nv_fp8_e5m2(h));
}

template <class T, class T2> __device__ void count(float* out, T2* pairs) {
    const T2 one_two(T(1.0f), T(2.0f));
    if (threadIdx.x == 0) pairs[0] = pairs[1] = one_two - one_two;
    __syncthreads();
    atomicAdd(pairs, one_two);
    atomicAdd(&pairs[1].y, one_two.x);
    __syncthreads();
    if (threadIdx.x > 0) return;
    out[0] = pairs[0].x, out[1] = pairs[0].y, out[2] = pairs[1].x, out[3] = pairs[1].y;
    out[4] = __hfma2_relu(pairs[0], -one_two, one_two).y, out[5] = __hmax2_nan(pairs[1], one_two).x;
}

__global__ void counts(float* x) {
    __shared__ __half2 halves[2];
    __shared__ __nv_bfloat162 bfloats[2];
    count<__half>(x, halves);
    count<__nv_bfloat16>(x + 6, bfloats);
}

__global__ void bytes(unsigned* x) {
    const unsigned a = x[0], b = x[1];
    x[0] = __vadd4(a, b), x[1] = __vaddus4(a, b), x[2] = __vsubss4(a, b), x[3] = __vcmpeq4(a, b);
    x[4] = __dp4a((int)a, (int)b, 1), x[5] = __dp4a(make_uchar4(1, 2, 3, a), make_uchar4(1, 1, 1, 2), b);
}
