// Uses each standard header, and checks while compiling whatever is a constant.
#include <algorithm>
#include <assert.h>
#include <cinttypes>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <float.h>
#include <limits.h>
#include <limits>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <type_traits>

template <class T> using limits = std::numeric_limits<T>;
template <class A, class B> constexpr bool same = std::is_same<A, B>::value && std::is_same_v<A, B>;
struct Pair { char a; double b; };
enum class Small : uint8_t {};

static_assert(sizeof(int8_t) == 1 && sizeof(std::uint16_t) == 2 && sizeof(std::int64_t) == 8);
static_assert(sizeof(uintptr_t) == sizeof(void*) && SIZE_MAX == size_t(-1));
static_assert(offsetof(Pair, b) == 8 && UINT64_C(1) << 40 == 1099511627776);
static_assert(limits<int8_t>::min() == INT8_MIN && INT8_MIN == -128 && UINT16_MAX == 0xffff);
static_assert(limits<int>::lowest() == INT_MIN && limits<unsigned>::max() == UINT_MAX);
static_assert(limits<long>::max() == LONG_MAX && limits<unsigned long>::max() == ULONG_MAX);
static_assert(limits<int64_t>::min() == INT64_MIN && limits<const uint64_t>::max() == ~0ULL);
static_assert(limits<char>::min() == CHAR_MIN && limits<bool>::max() && !limits<bool>::min());
static_assert(limits<int>::digits == 31 && limits<uint64_t>::digits10 == 19);
static_assert(FLT_MAX == 3.40282347e38f && FLT_MIN == 1.17549435e-38f);
static_assert(DBL_MAX == 1.7976931348623157e308 && DBL_EPSILON == 2.220446049250313e-16);
static_assert(limits<float>::lowest() == -FLT_MAX && limits<float>::epsilon() == 1.1920929e-7f);
static_assert(limits<double>::infinity() > DBL_MAX && -INFINITY < -FLT_MAX);

static_assert(std::is_integral_v<const uint8_t> && !std::is_integral_v<float>);
static_assert(std::is_signed_v<float> && std::is_unsigned_v<bool> && !std::is_signed_v<Pair>);
static_assert(std::is_pointer_v<int* const> && !std::is_pointer_v<int> && std::is_enum_v<Small>);
static_assert(std::is_base_of_v<std::true_type, std::is_const<const int>>);
static_assert(same<std::decay_t<const int (&)[2]>, const int*> && same<std::decay_t<const int&>, int>);
static_assert(same<std::make_unsigned_t<long>, unsigned long> && !same<int, unsigned>);
static_assert(same<std::common_type_t<char, int, float>, float>);
static_assert(same<std::conditional_t<false, int, std::underlying_type_t<Small>>, uint8_t>);
static_assert(std::clamp(7, 0, 5) == 5 && std::min(1, 2) == 1 && std::max(1, 2) == 2);

__constant__ float specials[] = {INFINITY, NAN, HUGE_VALF};

extern "C" __global__ void standard(float* x, int64_t n, uint i) {
    static_assert(same<decltype(std::sqrt(1.0f)), float> && same<decltype(std::sqrt(2)), double>);
    static_assert(same<decltype(pow(2.0f, 0.5)), double> && same<decltype(std::abs(1.0f)), float>);
    assert(n > 0);
    std::swap(x[0], x[1]);
    x[2] = std::exp(x[0]) + sqrt(n) + pow(2, i) + fmax(x[1], 0.0) + M_PI + specials[i];
    x[3] = std::isnan(x[0]) || !std::isnormal(x[1]) ? limits<float>::quiet_NaN() : std::move(x[4]);
    std::memcpy(x + 5, &n, 4);
    std::printf("%" PRId64 "\n", n);
}
