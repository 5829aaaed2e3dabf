#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>

static_assert(sizeof(uchar3) == 3 && sizeof(float3) == 12 && sizeof(double2) == 16, "");
static_assert(alignof(float2) == 8 && alignof(float4) == 16 && alignof(short2) == 4, "");

__global__ void vectors(float* x) {
    const float4 four = *(const float4*)x;
    const uchar4 bytes = make_uchar4(1, 2, 3, 4);
    const dim3 shape(7);
    *(float4*)x = make_float4(four.w, four.z, four.y, four.x);
    *(float2*)(x + 4) = make_float2(bytes.x + bytes.w, shape.x + shape.y + shape.z);
}

template <class T> __device__ void narrow(float* out, float a, float b) {
    const T x(a), y(b);
    out[0] = x, out[1] = x + y, out[2] = x * y, out[3] = __hfma(x, y, y), out[4] = y < x;
}

__global__ void floats16(float* x) {
    const float a = x[0], b = x[1], c = x[2];
    narrow<__half>(x, a, c);
    narrow<__nv_bfloat16>(x + 5, b, c);
    const float2 pair = __half22float2(__hadd2(__floats2half2_rn(1, 2), __float2half2_rn(c)));
    x[10] = pair.x, x[11] = pair.y;
    x[12] = __half2float(__float2half(a * 100)), x[13] = __bfloat162float(__float2bfloat16(-c));
}

template <class T> __device__ void functions(T* out) {
    const T x = *out;
    const T all[] = {sin(x), cos(x), tan(x), exp(x), exp2(x), log(x), log2(x), log1p(x),
                     sqrt(x), rsqrt(x), cbrt(x), tanh(x), atan2(x, T(2)), pow(x, T(1.5)),
                     floor(x), rint(x), fmod(x, T(0.5)), fma(x, x, x), fmax(x, T(1)), fabs(-x)};
    for (T value : all) *out++ = value;
}

__global__ void doubles(double* x) { functions(x); }

__global__ void floats(float* x) {
    const float value = *x;
    functions(x);
    x[20] = __expf(value), x[21] = __fdividef(1, value), x[22] = __saturatef(value);
    x[23] = erff(value);
}

__global__ void integers(unsigned* x) {
    const unsigned a = x[0], b = x[1];
    x[0] = __popc(a), x[1] = __clz(a), x[2] = __ffs(a), x[3] = __brev(a), x[4] = __umulhi(a, b);
    x[5] = __popcll(~0ull << (a & 63)), x[6] = __byte_perm(a, b, 0x7140), x[7] = __clz(x[7]);
    x[8] = __float_as_uint(1.0f), x[9] = __float2int_rn(__uint_as_float(0x40200000));
    x[10] = min(a, b), x[11] = max((int)a, (int)b), x[12] = __funnelshift_l(a, b, 8);
}
