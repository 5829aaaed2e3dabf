// CUDA's vector types, with its sizes and alignments.
#pragma once

#define __SE_VECTORS(name, T)                                                               \
    struct name##1 { T x; };                                                                \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                      \
    struct name##3 { T x, y, z; };                                                          \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };           \
    __SE_FN constexpr name##1 make_##name##1(T x) { return {x}; }                           \
    __SE_FN constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                   \
    __SE_FN constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }           \
    __SE_FN constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

__SE_VECTORS(char, signed char)
__SE_VECTORS(uchar, unsigned char)
__SE_VECTORS(short, short)
__SE_VECTORS(ushort, unsigned short)
__SE_VECTORS(int, int)
__SE_VECTORS(uint, unsigned int)
__SE_VECTORS(long, long)
__SE_VECTORS(ulong, unsigned long)
__SE_VECTORS(longlong, long long)
__SE_VECTORS(ulonglong, unsigned long long)
__SE_VECTORS(float, float)
__SE_VECTORS(double, double)
#undef __SE_VECTORS

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
