// What CUDA's entry points share. Handles are declared as integers, which are passed like pointers.
#pragma once

#include <type_traits>

#include "../engine/engine.h"

using namespace stand_in;

// Runs the body as a driver call. It may return a CUDA code, or nothing for success.
template <class Body> int enter_driver(const char *routine, Handle releases, Body body) {
    auto with_code = [&] {
        if constexpr (std::is_void_v<decltype(body())>) return body(), 0;
        else return body();
    };
    return call(routine, with_code, releases);
}
#define RELEASE(handle, ...) return enter_driver(__func__, handle, [&] { __VA_ARGS__; })
#define CALL(...) RELEASE(0, __VA_ARGS__)

inline Handle context_of(int device) { return 0x1000 + 16 * device; }
int device_of(Handle context);

Handle create_non_blocking_stream(unsigned flags);
int load_image(Handle *module, const void *image);

constexpr int OPT_IN_SHARED_MEMORY = 227 << 10;
