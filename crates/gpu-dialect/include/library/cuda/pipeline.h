// cuda::pipeline: a queue of stages between producers and consumers.
#pragma once
#include <cuda/barrier>

namespace cuda {

enum class pipeline_role { producer, consumer };

template <thread_scope _Scope> struct __pipeline_stage { barrier<_Scope> __produced, __consumed; };

template <thread_scope _Scope, unsigned char _Stages> struct pipeline_shared_state {
    __pipeline_stage<_Scope> __stages[_Stages];
    unsigned __producers;
};

template <thread_scope _Scope> class pipeline {
    // A place in the ring of stages, and whether the ring has been passed an odd number of times.
    struct _Cursor { unsigned char __index; bool __is_odd; };
    __pipeline_stage<_Scope>* __stages;
    unsigned char __count;
    _Cursor __head{0, false}, __tail{0, false};

    __SE_DEVICE void __advance(_Cursor& __cursor) {
        if (++__cursor.__index == __count) __cursor = {0, !__cursor.__is_odd};
    }

public:
    __SE_DEVICE pipeline(__pipeline_stage<_Scope>* __ring, unsigned char __length) : __stages(__ring), __count(__length) {}
    // A barrier starts as if an odd phase had just ended, so the first round does not wait.
    __SE_DEVICE void producer_acquire() { __stages[__head.__index].__consumed.wait_parity(!__head.__is_odd); }
    __SE_DEVICE void producer_commit() { __stages[__head.__index].__produced.arrive(), __advance(__head); }
    __SE_DEVICE void consumer_wait() { __stages[__tail.__index].__produced.wait_parity(__tail.__is_odd); }
    __SE_DEVICE void consumer_release() { __stages[__tail.__index].__consumed.arrive(), __advance(__tail); }
    __SE_DEVICE void quit() {}
};

// One thread's copies are complete when they return, so it has nothing to wait for.
template <> class pipeline<thread_scope_thread> {
public:
    __SE_DEVICE void producer_acquire() {}
    __SE_DEVICE void producer_commit() {}
    __SE_DEVICE void consumer_wait() {}
    __SE_DEVICE void consumer_release() {}
    __SE_DEVICE void quit() {}
};

__SE_DEVICE pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <unsigned char> __SE_DEVICE void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>&) {}
template <class _Barrier> __SE_DEVICE void pipeline_producer_commit(pipeline<thread_scope_thread>&, _Barrier&) {}

#define __SE_MAKE template <class _Group, thread_scope _Scope, unsigned char _Stages> __SE_DEVICE pipeline<_Scope>
#define __SE_SHARED const _Group& __group, pipeline_shared_state<_Scope, _Stages>* __state

__SE_MAKE __make_pipeline(__SE_SHARED, size_t __producers, size_t __consumers) {
    if (__group.thread_rank() == 0)
        for (auto& __stage : __state->__stages) init(&__stage.__produced, __producers), init(&__stage.__consumed, __consumers);
    __group.sync();
    return {__state->__stages, _Stages};
}

// Every thread both produces and consumes.
__SE_MAKE make_pipeline(__SE_SHARED) { return __make_pipeline(__group, __state, __group.size(), __group.size()); }

__SE_MAKE make_pipeline(__SE_SHARED, size_t __producers) {
    return __make_pipeline(__group, __state, __producers, __group.size() - __producers);
}

__SE_MAKE make_pipeline(__SE_SHARED, pipeline_role __role) {
    if (__group.thread_rank() == 0) __state->__producers = 0;
    __group.sync();
    if (__role == pipeline_role::producer) __streamexec::add_to_word<_Scope>(&__state->__producers, 1u);
    __group.sync();
    return make_pipeline(__group, __state, __state->__producers);
}

#undef __SE_SHARED
#undef __SE_MAKE

}
