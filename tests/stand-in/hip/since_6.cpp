// What release 6 adds: a device's properties in a new layout, under a new name.
#include <cstdio>
#include <cstring>

#include "entry.h"

// The offsets are those of `hipDeviceProp_tR0600`, and are not taken from the bindings under test.
static void describe(char *out, int device) {
    auto put = [&](size_t offset, const auto &value) { memcpy(out + offset, &value, sizeof value); };
    memset(out, 0, 1472);
    snprintf(out, 256, "Stand-in %d", device);
    put(288, total_memory());
    put(296, size_t(SHARED_MEMORY));
    put(308, int(setting("width" + std::to_string(device), 64)));
    put(320, MAX_BLOCK_THREADS);
    put(324, MAX_BLOCK);
    put(336, MAX_GRID);
    put(388, PROCESSORS);
    put(688, 1);  // cooperative launches
    snprintf(out + 1160, 256, "%s", target_of(device).c_str());
}

EXPORT int hipGetDevicePropertiesR0600(char *out, int device) { CALL(describe(out, checked_device(device))); }
