// What CUB's collectives share: the operators, the small types, and the lanes of a logical warp.
#pragma once
#include <limits>
#include <stdint.h>
#include <streamexec/lanes.h>
#include <utility>

// The release whose interface these headers follow.
#define CUB_VERSION 200400
#define CUB_MAJOR_VERSION 2
#define CUB_MINOR_VERSION 4
#define CUB_PTX_WARP_THREADS 32
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))

namespace cub {

struct NullType {};

template <int _Value> struct Int2Type { enum { VALUE = _Value }; };

template <class _Key, class _Value> struct KeyValuePair {
    typedef _Key Key;
    typedef _Value Value;
    KeyValuePair() = default;
    __SE_DEVICE KeyValuePair(const _Key& __key, const _Value& __value) : key(__key), value(__value) {}
    __SE_DEVICE bool operator!=(const KeyValuePair& __other) const { return key != __other.key || value != __other.value; }
    _Key key;
    _Value value;
};

// Room for a value in shared memory, where no constructor may run.
template <class _Tp> struct Uninitialized {
    __SE_DEVICE _Tp& Alias() { return *(_Tp*)storage; }
    alignas(_Tp) char storage[sizeof(_Tp)];
};

#define __SE_OPERATOR(name, ...)                                                                \
    struct name {                                                                               \
        template <class _Tp, class _Up> __SE_DEVICE auto operator()(const _Tp& __a, const _Up& __b) const { \
            return __VA_ARGS__;                                                                 \
        }                                                                                       \
    };
__SE_OPERATOR(Sum, __a + __b) __SE_OPERATOR(Difference, __a - __b) __SE_OPERATOR(Division, __a / __b)
__SE_OPERATOR(Max, __b > __a ? __b : __a) __SE_OPERATOR(Min, __b < __a ? __b : __a)
__SE_OPERATOR(Equality, __a == __b) __SE_OPERATOR(Inequality, __a != __b)
// Among equal values the lowest key wins.
__SE_OPERATOR(ArgMax, __b.value > __a.value || (__b.value == __a.value && __b.key < __a.key) ? __b : __a)
__SE_OPERATOR(ArgMin, __b.value < __a.value || (__b.value == __a.value && __b.key < __a.key) ? __b : __a)
#undef __SE_OPERATOR

__SE_DEVICE unsigned LaneId() { return __streamexec::lane(); }
__SE_DEVICE unsigned LaneMaskLt() { return __streamexec::lanes_below(); }
__SE_DEVICE void CTA_SYNC(__SE_CALLER) { __streamexec::sync_block(__caller); }

template <int _Width, class _Tp> __SE_DEVICE _Tp ShuffleIndex(_Tp __value, int __from, unsigned __lanes, __SE_CALLER) {
    return __streamexec::value_of_lane(__lanes, __value, LaneId() / _Width * _Width + __from % _Width, __caller);
}
template <int _Width, class _Tp> __SE_DEVICE _Tp ShuffleUp(_Tp __value, int __by, int __first, unsigned __lanes, __SE_CALLER) {
    const int __own = LaneId() % _Width;
    return ShuffleIndex<_Width>(__value, __own - __by < __first ? __own : __own - __by, __lanes, __caller);
}
template <int _Width, class _Tp> __SE_DEVICE _Tp ShuffleDown(_Tp __value, int __by, int __last, unsigned __lanes, __SE_CALLER) {
    const int __own = LaneId() % _Width;
    return ShuffleIndex<_Width>(__value, __own + __by > __last ? __own : __own + __by, __lanes, __caller);
}

}

namespace __streamexec {

// The caller's logical warp. If `_Width` is a power of two, a warp holds several; if not, only one.
template <int _Width> struct LogicalWarp {
    static_assert(_Width >= 1 && _Width <= 32, "a logical warp has from 1 to 32 threads");

    const int rank = _Width & (_Width - 1) ? lane() : lane() % _Width;
    const unsigned first = lane() - rank;
    const unsigned lanes = lanes_from(first, _Width) & present_lanes();

    template <class _Tp> __SE_DEVICE _Tp value_of(_Tp __value, int __rank, Caller __caller) const {
        return value_of_lane(lanes, __value, first + __rank, __caller);
    }

    // Combines the values from the caller's up to the rank `__end`, in their order.
    template <class _Tp, class _Op> __SE_DEVICE _Tp reduce(_Tp __value, _Op& __op, int __end, Caller __caller) const {
        const int __present = __popc(lanes);
#pragma unroll
        for (int __by = 1; __by < _Width; __by *= 2) {
            const bool __counts = rank + __by < __end && rank + __by < __present;
            const _Tp __later = value_of(__value, __counts ? rank + __by : rank, __caller);
            if (__counts) __value = __op(__value, __later);
        }
        return __value;
    }

    template <class _Tp, class _Op> __SE_DEVICE _Tp inclusive_scan(_Tp __value, _Op& __op, Caller __caller) const {
#pragma unroll
        for (int __by = 1; __by < _Width; __by *= 2) {
            const _Tp __earlier = value_of(__value, rank >= __by ? rank - __by : rank, __caller);
            if (rank >= __by) __value = __op(__earlier, __value);
        }
        return __value;
    }

    // The first thread gets its own value.
    template <class _Tp> __SE_DEVICE _Tp previous(_Tp __value, Caller __caller) const {
        return value_of(__value, rank ? rank - 1 : 0, __caller);
    }
};

template <class _Tp, int _Items, class _Op> __SE_DEVICE _Tp fold(const _Tp (&__items)[_Items], _Op& __op) {
    _Tp __all = __items[0];
#pragma unroll
    for (int __at = 1; __at < _Items; __at++) __all = __op(__all, __items[__at]);
    return __all;
}

// The shared memory of a collective that is made with no `TempStorage`.
template <class _Storage> __SE_DEVICE _Storage& private_storage() {
    __shared__ _Storage __storage;
    return __storage;
}

}
