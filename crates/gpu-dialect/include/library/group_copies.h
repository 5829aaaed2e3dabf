// cooperative_groups::memcpy_async.
#pragma once
#include <cooperative_groups.h>
#include <streamexec/copies.h>

namespace cooperative_groups {

template <class _Group, class _Tp, class _Size>
__SE_DEVICE void memcpy_async(const _Group& __group, _Tp* __to, const _Tp* __from, const _Size& __bytes) {
    __streamexec::copy_share(__to, __from, __bytes, __group.thread_rank(), __group.size());
}

// These two sizes count elements, and the smaller one is copied.
template <class _Group, class _Tp>
__SE_DEVICE void memcpy_async(const _Group& __group, _Tp* __to, size_t __room, const _Tp* __from, size_t __count) {
    __streamexec::copy_share(__to, __from, (__room < __count ? __room : __count) * sizeof(_Tp), __group.thread_rank(), __group.size());
}

template <class _Group> __SE_DEVICE void wait(const _Group& __group) { __group.sync(); }
template <unsigned, class _Group> __SE_DEVICE void wait_prior(const _Group& __group) { __group.sync(); }

}
