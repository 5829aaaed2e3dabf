// The copy behind every "asynchronous" one. It is complete on return, which every wait allows.
#pragma once
#include <stddef.h>
#include <streamexec/lanes.h>

namespace __streamexec {

template <class _Word> __SE_DEVICE void copy_words(void* __to, const void* __from, size_t __bytes, size_t __rank, size_t __threads) {
    for (size_t __at = __rank; __at < __bytes / sizeof(_Word); __at += __threads) {
#if defined(__STREAMEXEC_HOST__) || defined(__HIPCC_RTC__)
        // The bytes are of any type, so an assignment would break the rules on aliasing.
        __builtin_memcpy((_Word*)__to + __at, (const _Word*)__from + __at, sizeof(_Word));
#else
        ((_Word*)__to)[__at] = ((const _Word*)__from)[__at];
#endif
    }
}

// Does the part of thread `__rank`, in a copy that `__threads` threads share.
__SE_DEVICE void copy_share(void* __to, const void* __from, size_t __bytes, size_t __rank = 0, size_t __threads = 1) {
    const size_t __misfit = (size_t)__to | (size_t)__from | __bytes;
    if (__misfit % 16 == 0) copy_words<uint4>(__to, __from, __bytes, __rank, __threads);
    else if (__misfit % 4 == 0) copy_words<unsigned>(__to, __from, __bytes, __rank, __threads);
    else copy_words<char>(__to, __from, __bytes, __rank, __threads);
}

}
