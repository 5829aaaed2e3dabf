// What comes before the rows of every section. Each thread computes one sample of each row.
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef unsigned long ulong;
typedef float f32;
typedef double f64;
#define bfloat16 __nv_bfloat16
#define bfloat162 __nv_bfloat162

// HIP's own macros are not named here: a source that does so gets warps of 64.
#if defined(__clang__) && !defined(__STREAMEXEC_HOST__)
#define ON_AMD 1
#else
#define ON_AMD 0
#endif

// Whether NVIDIA has a feature on this architecture and in this release. Other targets have all.
#if !ON_AMD && !defined(__STREAMEXEC_HOST__)
#define HAS(arch, release) (__CUDA_ARCH__ >= arch && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= release)
#else
#define HAS(arch, release) 1
#endif

template <class T> __device__ u64 bits(const T& value) {
    static_assert(sizeof(T) <= 8, "a sample has at most 8 bytes");
    u64 word = 0;
    memcpy(&word, &value, sizeof value);
    return word;
}
template <class T> __device__ T as(u64 word) {
    T value;
    memcpy((void*)&value, &word, sizeof value);
    return value;
}
template <class T> __device__ T implicitly(T value) { return value; }

// Each thread has a cell of global memory.
__device__ uint4 cells[SAMPLES];
template <class T> __device__ T* in_memory(T value) {
    *(T*)&cells[threadIdx.x] = value;
    return (T*)&cells[threadIdx.x];
}
template <class T> __device__ T stored(T) { return *(T*)&cells[threadIdx.x]; }

// Memory that the kernel does not write, as the loads that bypass a cache need: a row's first input.
#define UNWRITTEN(type) ((const type*)a_column + threadIdx.x / 2)

// A row's output is the number of its result's type, the samples, and whether each is unspecified.
template <class T> struct Type;
template <class T> __device__ void put(u64* out, bool is_unspecified, T value) {
    if (threadIdx.x == 0) out[0] = Type<T>::number;
    out[1 + threadIdx.x] = bits(value);
    out[1 + SAMPLES + threadIdx.x] = is_unspecified;
}

// A row that an `#if` leaves out has no output.
template <int number> __device__ void row(const u64*, u64*) {}

#define INPUT(name, type, column)                   \
    const u64* name##_column = in + column * SAMPLES; \
    [[maybe_unused]] type name = as<type>(name##_column[threadIdx.x]);
#define ROW(number, inputs, unless, ...)                                         \
    template <> __device__ __noinline__ void row<number>(const u64* in, u64* out) { \
        [[maybe_unused]] float floats[2];                                        \
        [[maybe_unused]] double doubles[2];                                      \
        [[maybe_unused]] bool flags[2];                                          \
        [[maybe_unused]] int exponent;                                           \
        [[maybe_unused]] void* cell;                                             \
        inputs const bool is_unspecified = unless;                               \
        put(out + number * (1 + 2 * SAMPLES), is_unspecified, (__VA_ARGS__));    \
    }
