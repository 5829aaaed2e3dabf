// Shuffles, votes, matches and reductions, all made of one exchange of values within a warp.
#pragma once

namespace __se {
struct Exchange {
    unsigned lane;
    unsigned group;     // The lanes that took part.
    unsigned votes;     // Those of them whose value is not zero.
    const u64* values;  // By lane. They last until the caller is next suspended.
};

template <class T> inline u64 widen(T value) {
    static_assert(sizeof(T) <= 8, "a warp exchanges values of at most 8 bytes");
    u64 wide = 0;
    __builtin_memcpy(&wide, (const void*)&value, sizeof value);
    return wide;
}

__SE_ALWAYS Exchange exchange(Request request, u64 mask, u64 value, unsigned line) {
    const Resumed self = wait(request, value, (unsigned)mask, line);
    const WarpOutcome& warp = self.context->warps[self.rank / 32];
    if (request == WHOLE_WARP) return {self.rank % 32, ~0u, 0, warp.values};
    const unsigned group = warp.groups[self.rank % 32];
    return {self.rank % 32, group, warp.votes & group, warp.values};
}

// An exchange whose caller needs only the values. With a full mask the scheduler has less to do.
__SE_ALWAYS Exchange exchange_values(u64 mask, u64 value, unsigned line) {
#ifndef __SE_CHECK
    if ((unsigned)mask == ~0u) return exchange(WHOLE_WARP, mask, value, line);
#endif
    return exchange(MASKED, mask, value, line);
}

// The lane that each kind of shuffle reads. As in PTX's `shfl.sync`, only five bits of the width and
// of the operand count, so a width of 64 is one of 32.
static inline unsigned segment_bits(unsigned width) { return (32 - width) & 31; }
static inline unsigned first_lane(unsigned lane, unsigned width) { return lane & segment_bits(width); }
static inline unsigned last_lane(unsigned lane, unsigned width) { return lane | (segment_bits(width) ^ 31); }

static inline unsigned lane_at(unsigned lane, unsigned source, unsigned width) {
    return first_lane(lane, width) | (source % 32 & ~segment_bits(width));
}
static inline unsigned lane_up(unsigned lane, unsigned delta, unsigned width) {
    return lane >= first_lane(lane, width) + delta % 32 ? lane - delta % 32 : lane;
}
static inline unsigned lane_down(unsigned lane, unsigned delta, unsigned width) {
    return lane + delta % 32 <= last_lane(lane, width) ? lane + delta % 32 : lane;
}
static inline unsigned lane_xor(unsigned lane, unsigned flip, unsigned width) {
    return (lane ^ flip % 32) <= last_lane(lane, width) ? lane ^ flip % 32 : lane;
}

// A lane that took no part reads as zero.
template <class T> inline T read_lane(const Exchange& e, unsigned lane, T value) {
    const u64 wide = e.group >> lane & 1 ? e.values[lane] : 0;
    __builtin_memcpy((void*)&value, &wide, sizeof value);
    return value;
}

static inline unsigned matching(const Exchange& e) {
    unsigned lanes = 0;
    for (unsigned i = 0; i < 32; i++) lanes |= unsigned(e.values[i] == e.values[e.lane]) << i;
    return lanes & e.group;
}

// Small integers are promoted, as CUDA's overloads have them be.
template <class T> struct Shuffled { typedef T Type; };
template <> struct Shuffled<bool> { typedef int Type; };
template <> struct Shuffled<char> { typedef int Type; };
template <> struct Shuffled<signed char> { typedef int Type; };
template <> struct Shuffled<unsigned char> { typedef int Type; };
template <> struct Shuffled<short> { typedef int Type; };
template <> struct Shuffled<unsigned short> { typedef int Type; };
}

// Masks are 64 bits wide so that HIP's fit. The forms with no mask are HIP's too.
#define __SE_SHUFFLE(name, source, allowed)                                                 \
    template <class T, class R = typename __se::Shuffled<T>::Type>                          \
    inline R name##_sync(__se::u64 mask, T value, unsigned by, int width = 32, __SE_LINE) { \
        const auto e = __se::exchange_values(mask, __se::widen<R>(value), __line);          \
        const unsigned lane = __se::source(e.lane, by, width);                              \
        __se::check_source_lane(lane, allowed, mask);                                       \
        return __se::read_lane<R>(e, lane, value);                                          \
    }                                                                                       \
    template <class T, class R = typename __se::Shuffled<T>::Type>                          \
    inline R name(T value, unsigned by, int width = 32, __SE_LINE) {                        \
        const auto e = __se::exchange(__se::CONVERGED, 0, __se::widen<R>(value), __line);   \
        return __se::read_lane<R>(e, __se::source(e.lane, by, width), value);               \
    }
// Scans and reductions shift values in from lanes that take no part, and then do not use them. So the
// checks let those shuffles read any lane.
__SE_SHUFFLE(__shfl, lane_at, e.group)
__SE_SHUFFLE(__shfl_up, lane_up, ~0u)
__SE_SHUFFLE(__shfl_down, lane_down, ~0u)
__SE_SHUFFLE(__shfl_xor, lane_xor, mask)
#undef __SE_SHUFFLE

#define __SE_VOTE(R, name, result)                                                          \
    __SE_FN R name##_sync(__se::u64 mask, int predicate, __SE_LINE) {                       \
        const auto e = __se::exchange(__se::MASKED, mask, predicate != 0, __line);          \
        return result;                                                                      \
    }                                                                                       \
    __SE_FN R name(int predicate, __SE_LINE) {                                              \
        const auto e = __se::exchange(__se::CONVERGED, 0, predicate != 0, __line);          \
        return result;                                                                      \
    }
__SE_VOTE(unsigned, __ballot, e.votes)
__SE_VOTE(int, __any, e.votes != 0)
__SE_VOTE(int, __all, e.votes == e.group)
__SE_VOTE(int, __uni, e.votes == 0 || e.votes == e.group)
#undef __SE_VOTE

__SE_FN void __syncwarp(__se::u64 mask = 0xffffffff, __SE_LINE) {
    __se::exchange_values(mask, 0, __line);
}

__SE_FN unsigned __activemask(__SE_LINE) { return __se::exchange(__se::CONVERGED, 0, 0, __line).group; }

__SE_FN unsigned __lane_id() { return __se::thread_rank() % 32; }

template <class T> inline unsigned __match_any_sync(__se::u64 mask, T value, __SE_LINE) {
    return __se::matching(__se::exchange(__se::MASKED, mask, __se::widen(value), __line));
}

template <class T> inline unsigned __match_all_sync(__se::u64 mask, T value, int* all, __SE_LINE) {
    const auto e = __se::exchange(__se::MASKED, mask, __se::widen(value), __line);
    *all = __se::matching(e) == e.group;
    return *all ? e.group : 0;
}

#define __SE_REDUCE(T, name, combined)                                                      \
    __SE_FN T __reduce_##name##_sync(__se::u64 mask, T a, __SE_LINE) {                      \
        const auto e = __se::exchange(__se::MASKED, mask, (unsigned)a, __line);             \
        for (unsigned rest = e.group & ~(1u << e.lane); rest; rest &= rest - 1) {           \
            const T b = (T)e.values[__builtin_ctz(rest)];                                   \
            a = combined;                                                                   \
        }                                                                                   \
        return a;                                                                           \
    }
__SE_REDUCE(int, add, (unsigned)a + b)
__SE_REDUCE(int, min, b < a ? b : a)
__SE_REDUCE(int, max, b > a ? b : a)
__SE_REDUCE(unsigned, add, a + b)
__SE_REDUCE(unsigned, min, b < a ? b : a)
__SE_REDUCE(unsigned, max, b > a ? b : a)
__SE_REDUCE(unsigned, and, a & b)
__SE_REDUCE(unsigned, or, a | b)
__SE_REDUCE(unsigned, xor, a ^ b)
#undef __SE_REDUCE
