// The routines that no use of the runtime can do without, and that release 5 has too.
#include <cstring>
#include <map>

#include "entry.h"

int stand_in::code_of(Status status) { return status == Status::NotPermitted ? 801 : int(status); }

static int start() {
    if (int code = setting("init", 0)) return code;
    if (device_count() == 0) return 100;
    initialise_without_contexts();
    return 0;
}

static int device_attribute(int attribute) {
    const std::map<int, int> values{
        {23, 9},         // major version
        {57, THREADS_PER_PROCESSOR},
        {71, 64 << 10},  // registers of a block
        {83, INT32_MAX}, // constant memory
        {89, int(setting("virtual_memory", 0))},
        {10002, SHARED_MEMORY},
    };
    return values.count(attribute) ? values.at(attribute) : 0;
}

// The caller's image, which the runtime goes on reading, and the bytes that it had.
struct Image {
    const char *start;
    std::string bytes;
};
static auto &images = *new std::map<Handle, Image>();

// Code suits a device if it has its processor, and names no feature otherwise than the device does.
static bool suits(const std::string &code, const std::string &device) {
    for (size_t at = 0, end; at < code.size(); at = end + 1) {
        end = std::min(code.find(':', at), code.size());
        if ((":" + device + ":").find(":" + code.substr(at, end - at) + ":") == std::string::npos) return false;
    }
    return true;
}

// The routine takes no length, so this reads the image just as blindly as a real runtime.
static int load_image(Handle *module, const void *image) {
    constexpr int INVALID_IMAGE = 200, NO_BINARY = 209;
    constexpr uint16_t AMDGPU = 224;
    struct Header {
        uint8_t identity[16];
        uint16_t type, machine;
        uint32_t version;
        uint64_t entry, segments, sections;
        uint32_t flags;
        uint16_t size, segment_size, segment_count, section_size, section_count;
    };
    auto *header = static_cast<const Header *>(image);
    if (memcmp(image, "\177ELF", 4) != 0 || header->machine != AMDGPU) return INVALID_IMAGE;
    auto *start = static_cast<const char *>(image);
    std::string bytes(start, header->sections + header->section_count * header->section_size);
    // The target is a MessagePack string, whose length comes before it.
    size_t id = bytes.find("amdgcn-amd-amdhsa");
    std::string target = bytes.substr(id, uint8_t(bytes[id - 1]));
    if (!suits(target.substr(target.find("gfx")), target_of(current_device()))) return NO_BINARY;
    images[*module = load_module()] = {start, bytes};
    return 0;
}

static void require_image(Handle module) {
    auto found = images.find(module);
    if (found == images.end()) return;
    auto &[start, bytes] = found->second;
    if (memcmp(start, bytes.data(), bytes.size()) != 0) complain("the image has changed since it was loaded");
}

// All of a block's shared memory can be had without asking.
static Handle load_kernel(Handle module, const char *name) {
    require_image(module);
    Handle kernel = find_kernel(module, name);
    shared_memory_limit(kernel) = SHARED_MEMORY;
    return kernel;
}

static int kernel_attribute(int attribute, Handle kernel) {
    const std::map<int, unsigned> values{{0, MAX_BLOCK_THREADS}, {4, 16}, {8, shared_memory_limit(kernel)}};
    return values.count(attribute) ? values.at(attribute) : 0;
}

void launch_within_limits(Handle stream, Handle kernel, const Launch &shape) {
    for (int axis = 0; axis < 3; axis++)
        if (uint64_t(shape.grid[axis]) * shape.block[axis] > UINT32_MAX)
            refuse(Status::InvalidValue, "the threads along an axis do not fit in 32 bits");
    launch(stream, kernel, shape);
}

EXPORT int hipInit(unsigned) { CALL(return start()); }
EXPORT int hipRuntimeGetVersion(int *version) { CALL(*version = setting("version", 0)); }
EXPORT int hipGetDeviceCount(int *count) { CALL(require_initialised(); *count = device_count()); }
EXPORT int hipGetDevice(int *device) { CALL(*device = current_devices().empty() ? 0 : current_devices().back()); }
EXPORT int hipSetDevice(int device) { CALL(current_devices() = {checked_device(device)}); }
EXPORT int hipDeviceGetAttribute(int *value, int attribute, int device) {
    CALL(checked_device(device); *value = device_attribute(attribute));
}
// Every release exports this name, and fills release 5's struct through it.
EXPORT int hipGetDeviceProperties(void *, int) {
    CALL(refuse(Status::InvalidValue, "this is the old form of the routine"));
}
EXPORT int hipDeviceSynchronize() { CALL(synchronize_device()); }

EXPORT int hipMalloc(Address *start, size_t size) { CALL(*start = allocate(Space::Device, size)); }
EXPORT int hipFree(Address start) { RELEASE(start, release_memory(Space::Device, start)); }
EXPORT int hipMemGetInfo(size_t *free, size_t *total) { CALL(*free = free_memory(); *total = total_memory()); }
EXPORT int hipHostMalloc(Address *start, size_t size, unsigned) { CALL(*start = allocate(Space::Pinned, size)); }
EXPORT int hipHostFree(Address start) { RELEASE(start, release_memory(Space::Pinned, start)); }
EXPORT int hipMemcpyHtoDAsync(Address to, Address from, size_t size, Handle stream) {
    CALL(copy(stream, to, Side::Device, from, Side::Host, size));
}
EXPORT int hipMemcpyDtoHAsync(Address to, Address from, size_t size, Handle stream) {
    CALL(copy(stream, to, Side::Host, from, Side::Device, size));
}
EXPORT int hipMemcpyDtoDAsync(Address to, Address from, size_t size, Handle stream) {
    CALL(copy(stream, to, Side::Device, from, Side::Device, size));
}
EXPORT int hipMemsetD8Async(Address to, uint8_t value, size_t count, Handle stream) {
    CALL(fill(stream, to, value, 1, count));
}
EXPORT int hipMemsetD16Async(Address to, uint16_t value, size_t count, Handle stream) {
    CALL(fill(stream, to, value, 2, count));
}
EXPORT int hipMemsetD32Async(Address to, int value, size_t count, Handle stream) {
    CALL(fill(stream, to, value, 4, count));
}

EXPORT int hipStreamCreateWithFlags(Handle *stream, unsigned flags) {
    CALL(*stream = create_non_blocking_stream(flags));
}
EXPORT int hipStreamDestroy(Handle stream) { RELEASE(stream, destroy_stream(stream)); }
EXPORT int hipStreamQuery(Handle stream) { CALL(query_stream(stream)); }
EXPORT int hipStreamSynchronize(Handle stream) { CALL(synchronize_stream(stream)); }
EXPORT int hipStreamWaitEvent(Handle stream, Handle event, unsigned) { CALL(wait_event(stream, event)); }
EXPORT int hipEventCreateWithFlags(Handle *event, unsigned flags) {
    constexpr unsigned DISABLE_TIMING = 2;
    CALL(*event = create_event(!(flags & DISABLE_TIMING)));
}
EXPORT int hipEventDestroy(Handle event) { RELEASE(event, destroy_event(event)); }
EXPORT int hipEventRecord(Handle event, Handle stream) { CALL(record_event(event, stream)); }
// These two read the capture status of the event's stream, without checking that it still exists.
EXPORT int hipEventQuery(Handle event) { CALL(require_live_stream_of(event); query_event(event)); }
EXPORT int hipEventSynchronize(Handle event) { CALL(require_live_stream_of(event); synchronize_event(event)); }

EXPORT int hipModuleLoadData(Handle *module, const void *image) { CALL(return load_image(module, image)); }
EXPORT int hipModuleUnload(Handle module) {
    RELEASE(module, require_image(module); unload_module(module); images.erase(module));
}
EXPORT int hipModuleGetFunction(Handle *kernel, Handle module, const char *name) {
    CALL(*kernel = load_kernel(module, name));
}
EXPORT int hipFuncGetAttribute(int *value, int attribute, Handle kernel) {
    CALL(*value = kernel_attribute(attribute, kernel));
}
EXPORT int hipModuleLaunchKernel(Handle kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                 unsigned bz, unsigned shared_memory, Handle stream, void **args, void **) {
    CALL(launch_within_limits(stream, kernel, {{gx, gy, gz}, {bx, by, bz}, shared_memory, args}));
}
