// cuda_pipeline.h: copies from global to shared memory.
#pragma once
#include <streamexec/copies.h>

// The last `__zeros` bytes are cleared, and not read.
__SE_DEVICE void __pipeline_memcpy_async(void* __to, const void* __from, size_t __bytes, size_t __zeros = 0) {
    __streamexec::copy_share(__to, __from, __bytes - __zeros);
    for (size_t __at = __bytes - __zeros; __at < __bytes; __at++) ((char*)__to)[__at] = 0;
}
__SE_DEVICE void __pipeline_commit() {}
__SE_DEVICE void __pipeline_wait_prior(size_t) {}
