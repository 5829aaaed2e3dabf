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

// Both vendors' headers have these layouts. They are not taken from the bindings under test.
struct Location {
    int type, device;
};
struct AllocationProperties {
    int type, handle_types;
    Location location;
};
struct AccessDescription {
    Location location;
    int flags;
};

inline int device_at(const Location &location) {
    if (location.type != 1) refuse(Status::InvalidValue, "the location is no device");
    if (!setting("virtual_memory", 0)) refuse(Status::InvalidDevice, "the device has no virtual memory");
    return checked_device(location.device);
}

inline int device_for(const AllocationProperties *properties) {
    if (properties->type != 1) refuse(Status::InvalidValue, "that is no type of allocation");
    return device_at(properties->location);
}

inline void set_access(Address start, size_t size, const AccessDescription *access, size_t count) {
    constexpr int READ_WRITE = 3;
    if (count != 1 || access->flags != READ_WRITE) refuse(Status::InvalidValue, "the stand-in knows no such access");
    allow_access(start, size, device_at(access->location));
}
