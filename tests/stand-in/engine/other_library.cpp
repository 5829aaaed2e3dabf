// Lets a test play another library in the process, with the same calls for either vendor.
#include "internal.h"

namespace stand_in {
namespace {

// Like any library, it retains the device and makes it current for the length of its call.
struct DeviceScope {
    explicit DeviceScope(int device) {
        retain_device(device);
        current_devices().push_back(device);
    }
    ~DeviceScope() {
        int device = current_devices().back();
        current_devices().pop_back();
        release_device(device);
    }
};

int library_call(int device, const std::function<void()> &body) {
    return call("other_library", [&] {
        DeviceScope scope(device);
        return body(), 0;
    });
}

// The other library never releases what it makes, and that is no leak of the code under test.
Handle never_released(Handle handle) { return excuse_from_leaks(handle), handle; }

Handle end_and_instantiate(Handle stream) {
    Handle graph = end_capture(stream), instance = instantiate_graph(graph);
    destroy_graph(graph);
    return never_released(instance);
}

}  // namespace

// All of these have one prototype. `value` is an argument, a result, or unused.
#define LIBRARY_CALL(name, ...)                                                      \
    EXPORT int stand_in_library_##name(int device, [[maybe_unused]] Handle stream,   \
                                       [[maybe_unused]] uint64_t *value) {           \
        return library_call(device, [&] { __VA_ARGS__; });                           \
    }

LIBRARY_CALL(create_stream, *value = never_released(create_stream()))
LIBRARY_CALL(synchronize, synchronize_stream(stream))
LIBRARY_CALL(begin_capture, begin_capture(stream, int(*value)))
LIBRARY_CALL(end_capture, *value = end_and_instantiate(stream))
LIBRARY_CALL(replay, launch_graph(*value, stream))
LIBRARY_CALL(destroy_graph, destroy_executable_graph(*value))

}  // namespace stand_in
