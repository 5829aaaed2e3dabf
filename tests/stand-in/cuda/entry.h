// What CUDA's entry points share.
#pragma once

#include "../engine/entry.h"

#define RELEASE(handle, ...) return enter_driver(__func__, handle, [&] { __VA_ARGS__; })

inline Handle context_of(int device) { return 0x1000 + 16 * device; }
int device_of(Handle context);

int load_image(Handle *module, const void *image);

constexpr int OPT_IN_SHARED_MEMORY = 227 << 10;
