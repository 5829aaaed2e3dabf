// Puts each operation on 16-bit floats in a row of its own. T and T2 are the type and its pair.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T, class T2>
__global__ void operations(T* out, const T* as, const T* bs, const double* wide, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    T a = as[i], b = __ldg(bs + i), counted = a;
    T2 ab(a, b), ba = __lowhigh2highlow(ab);
    ++counted;
    T rows[] = {
        a + b, a - b, a * b, a / b, __hfma(a, b, a), -a, __habs(a), counted, hfloor(a), hsqrt(a),
        __hmax(a, b), T(float(a < b)), T(float(a != b)), T(float(__hne(a, b))),
        (ab + ba).x, (ab - ba).y, (ab * ba).x, __hfma2(ab, ba, ab).x, __hmin2(ab, ba).y,
        T((float)wide[i]), T(wide[i]), T((long long)wide[i]), __shfl_xor_sync(~0u, a, 1),
    };
    for (T value : rows) out[i] = value, out += n;
}

template <class T, class T2> __global__ void count(T2* pairs) {
    atomicAdd(pairs, T2(T(1.0f), T(2.0f)));
    atomicAdd(&pairs[1].y, T(1.0f));
}

__global__ void roundings(half* h, nv_bfloat16* b, float x) {
    h[0] = __float2half_rz(x), h[1] = __float2half_rd(x), h[2] = __float2half_ru(x);
    b[0] = __float2bfloat16_rz(x), b[1] = __float2bfloat16_rd(x), b[2] = __float2bfloat16_ru(x);
    half2 hh = __floats2half2_rn(x, 2);
    nv_bfloat162 bb = __floats2bfloat162_rn(x, 2);
    h[3] = __low2half(hh), h[4] = __high2half(hh), b[3] = bb.x, b[4] = bb.y;
}

// The assembler sees only the instructions that are used, so this uses the remaining ones.
template <class T> __device__ void rest(T* x) {
    x[0] = __hadd_rn(x[1], __hsub_rn(x[2], __hmul_rn(x[3], __hmin(x[4], x[5]))));
}
template <class T2> __device__ void rest_of_pairs(T2* x) {
    __stcs(x, __hadd2_rn(x[1], __hsub2_rn(x[2], __hmul2_rn(x[3], __hmax2(x[4], __ldcs(x + 5))))));
#if __CUDA_ARCH__ >= 800
    x[1] = __hfma2_relu(__hmax2_nan(x[2], x[3]), __hmin2_nan(x[4], x[5]), x[6]);
    x[2].x = __hmin_nan(x[7].x, x[7].y);
#endif
}
__global__ void others(half2* h, nv_bfloat162* b) {
    rest(&h->x), rest(&b->x), rest_of_pairs(h), rest_of_pairs(b);
}
