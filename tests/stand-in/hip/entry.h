// What HIP's entry points share.
#pragma once

#include "../engine/entry.h"

// HIP 7 keeps a thread's last error until it is read, whatever succeeds meanwhile.
inline thread_local int last_error = 0;

inline int remember(int code) {
    if (code != 0 && code != code_of(Status::NotReady)) last_error = code;
    return code;
}
#define RELEASE(handle, ...) return remember(enter_driver(__func__, handle, [&] { __VA_ARGS__; }))

// Such as `gfx90a:xnack+`.
inline std::string target_of(int device) { return text_setting("target" + std::to_string(device), "gfx942"); }

constexpr unsigned SHARED_MEMORY = 64 << 10;
constexpr int PROCESSORS = 4, THREADS_PER_PROCESSOR = 2048;

void launch_within_limits(Handle stream, Handle kernel, const Launch &launch);
