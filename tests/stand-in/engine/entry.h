// What every vendor's entry points share. Handles are declared as integers, which are passed like pointers.
#pragma once

#include <type_traits>

#include "engine.h"

using namespace stand_in;

// Runs the body as a driver call. It may return the vendor's code, or nothing for success.
template <class Body> int enter_driver(const char *routine, Handle releases, Body body) {
    auto with_code = [&] {
        if constexpr (std::is_void_v<decltype(body())>) return body(), 0;
        else return body();
    };
    return call(routine, with_code, releases);
}
// A vendor defines `RELEASE(handle, body)`, which returns from its entry point through `enter_driver`.
#define CALL(...) RELEASE(0, __VA_ARGS__)

inline Handle create_non_blocking_stream(unsigned flags) {
    if (flags != 1) complain("the stream would wait for the legacy default stream");
    return create_stream();
}

inline void copy_peer(Address to, int to_device, Address from, int from_device, size_t size, Handle stream) {
    if (region_of(to).device != to_device || region_of(from).device != from_device)
        refuse(Status::InvalidValue, "an end belongs to another device than the one named");
    copy(stream, to, Side::Device, from, Side::Device, size);
}
