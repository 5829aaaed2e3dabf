// Further routines of every supported driver.
#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <cstdio>
#include <map>

#include "entry.h"

static int error_name(int code, const char **name) {
    const std::map<int, const char *> names{
        {1, "CUDA_ERROR_INVALID_VALUE"},
        {2, "CUDA_ERROR_OUT_OF_MEMORY"},
        {4, "CUDA_ERROR_DEINITIALIZED"},
        {100, "CUDA_ERROR_NO_DEVICE"},
        {209, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
        {222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
        {719, "CUDA_ERROR_LAUNCH_FAILED"},
        {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
        {999, "CUDA_ERROR_UNKNOWN"},
    };
    // A stub library cannot even name its own error.
    int answer = setting("answer", 0);
    *name = answer == 0 && names.count(code) ? names.at(code) : nullptr;
    return *name ? 0 : answer ? answer : 1;
}

// These two read a table, so they work in a callback and are neither logged nor made to fail.
EXPORT int cuGetErrorName(int code, const char **name) { return error_name(code, name); }
EXPORT int cuGetErrorString(int code, const char **text) { return error_name(code, text); }

EXPORT int cuDeviceGetPCIBusId(char *id, int size, int device) {
    CALL(snprintf(id, size, "0000:%02X:00.0", checked_device(device) + 1));
}
EXPORT int cuCtxGetDevice(int *device) { CALL(*device = current_device()); }
EXPORT int cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    CALL(current_device(); *least = 0; *greatest = -5);
}

EXPORT int cuMemHostGetDevicePointer_v2(Address *device, Address host, unsigned) {
    CALL(current_device(); if (region_of(host).space == Space::Pageable) throw Status::InvalidValue; *device = host);
}
EXPORT int cuMemHostRegister_v2(Address start, size_t size, unsigned) { CALL(register_host(start, size)); }
EXPORT int cuMemHostUnregister(Address start) { RELEASE(start, release_memory(Space::Registered, start)); }
EXPORT int cuMemcpyAsync(Address to, Address from, size_t size, Handle stream) {
    CALL(copy(stream, to, Side::Either, from, Side::Either, size));
}

// It succeeds on any address, and gives zeros for one that it does not know.
static void describe_pointer(int attribute, void *value, Address address) {
    constexpr int MEMORY_TYPE = 2, IS_MANAGED = 8, ORDINAL = 9, RANGE_START = 11, RANGE_SIZE = 12, HOST = 1, DEVICE = 2;
    Region region = region_of(address);
    bool is_host = region.space == Space::Pinned || region.space == Space::Registered;
    switch (attribute) {
        case MEMORY_TYPE: *static_cast<int *>(value) = region.space == Space::Pageable ? 0 : is_host ? HOST : DEVICE; break;
        case IS_MANAGED: *static_cast<int *>(value) = 0; break;
        case ORDINAL: *static_cast<int *>(value) = region.device; break;
        case RANGE_START: *static_cast<Address *>(value) = region.start; break;
        case RANGE_SIZE: *static_cast<size_t *>(value) = region.size; break;
        default: refuse(Status::InvalidValue, "the stand-in does not know that attribute");
    }
}

EXPORT int cuPointerGetAttributes(unsigned count, int *attributes, void **values, Address address) {
    CALL(for (unsigned i = 0; i < count; i++) describe_pointer(attributes[i], values[i], address));
}

EXPORT int cuMemGetAllocationGranularity(size_t *size, const AllocationProperties *properties, int) {
    CALL(device_for(properties); *size = GRANULARITY);
}
EXPORT int cuMemAddressReserve(Address *start, size_t size, size_t, Address, uint64_t) {
    CALL(*start = reserve_addresses(size));
}
EXPORT int cuMemAddressFree(Address start, size_t size) { RELEASE(start, free_addresses(start, size)); }
EXPORT int cuMemCreate(Handle *pages, size_t size, const AllocationProperties *properties, uint64_t) {
    CALL(*pages = create_pages(size, device_for(properties)));
}
EXPORT int cuMemRelease(Handle pages) { RELEASE(pages, release_pages(pages)); }
EXPORT int cuMemMap(Address start, size_t size, size_t offset, Handle pages, uint64_t) {
    CALL(map_pages(start, size, offset, pages));
}
EXPORT int cuMemUnmap(Address start, size_t size) { RELEASE(start + MAPPING_TAG, unmap_pages(start, size, Waits::No)); }
EXPORT int cuMemSetAccess(Address start, size_t size, const AccessDescription *access, size_t count) {
    CALL(set_access(start, size, access, count));
}

#ifdef __linux__
// Only the lifetimes are modelled: the descriptor is a file of the memory's size, and an import has
// contents of its own.
EXPORT int cuMemExportToShareableHandle(int *descriptor, Handle pages, int, uint64_t) {
    CALL(uint64_t size = size_of_pages(pages); *descriptor = memfd_create("pages", MFD_CLOEXEC);
         if (ftruncate(*descriptor, size) != 0) throw Status::OutOfMemory);
}
EXPORT int cuMemImportFromShareableHandle(Handle *pages, intptr_t descriptor, int) {
    CALL(*pages = create_pages(lseek(descriptor, 0, SEEK_END), current_device()));
}
#endif
EXPORT int cuStreamWriteValue32_v2(Handle stream, Address counter, uint32_t value, unsigned) {
    CALL(fill(stream, counter, value, 4, 1));
}

EXPORT int cuMemcpyPeerAsync(Address to, Handle to_context, Address from, Handle from_context, size_t size,
                             Handle stream) {
    CALL(copy_peer(to, device_of(to_context), from, device_of(from_context), size, stream));
}

EXPORT int cuDeviceCanAccessPeer(int *can, int device, int peer) {
    CALL(*can = checked_device(device) != checked_device(peer));
}
EXPORT int cuCtxEnablePeerAccess(Handle peer, unsigned) {
    constexpr int ALREADY_ENABLED = 704;
    CALL(return enable_peer_access(device_of(peer)) ? 0 : ALREADY_ENABLED);
}

EXPORT int cuStreamCreateWithPriority(Handle *stream, unsigned flags, int) {
    CALL(*stream = create_non_blocking_stream(flags));
}
EXPORT int cuStreamAddCallback(Handle stream, void (*callback)(Handle, int, void *), void *data, unsigned) {
    CALL(add_callback(stream, Capturable::No, [=](Status status) { callback(stream, code_of(status), data); }));
}
// Unlike the routine above, this one drops its function after a fault.
EXPORT int cuLaunchHostFunc(Handle stream, void (*function)(void *), void *data) {
    CALL(add_callback(stream, Capturable::Yes, [=](Status status) { if (status == Status::Ok) function(data); }));
}
EXPORT int cuEventElapsedTime(float *milliseconds, Handle start, Handle end) {
    CALL(*milliseconds = elapsed_milliseconds(start, end));
}

EXPORT int cuThreadExchangeStreamCaptureMode(int *mode) { CALL(*mode = exchange_capture_mode(*mode)); }
EXPORT int cuStreamBeginCapture_v2(Handle stream, int mode) { CALL(begin_capture(stream, mode)); }
EXPORT int cuStreamIsCapturing(Handle stream, CaptureStatus *status) { CALL(*status = capture_status(stream)); }
EXPORT int cuStreamGetCaptureInfo_v2(Handle stream, CaptureStatus *status, uint64_t *, Handle *graph, void *, size_t *) {
    CALL(*status = capture_status(stream); if (graph) *graph = captured_graph(stream));
}
EXPORT int cuUserObjectCreate(Handle *object, void *data, void (*destroy)(void *), unsigned references, unsigned flags) {
    CALL(if (references != 1 || flags != 1) refuse(Status::InvalidValue, "the stand-in knows no such object");
         *object = create_user_object([=] { destroy(data); }));
}
EXPORT int cuGraphRetainUserObject(Handle graph, Handle object, unsigned references, unsigned flags) {
    CALL(if (references != 1 || flags != 1) refuse(Status::InvalidValue, "the stand-in can only move one reference");
         move_to_graph(graph, object));
}
EXPORT int cuStreamEndCapture(Handle stream, Handle *graph) { CALL(*graph = 0; *graph = end_capture(stream)); }
EXPORT int cuGraphGetNodes(Handle graph, Handle *nodes, size_t *count) { CALL(list_nodes(graph, nodes, count)); }
EXPORT int cuGraphNodeGetType(Handle, int *type) { CALL(*type = ALLOCATION_NODE); }
EXPORT int cuGraphDestroy(Handle graph) { RELEASE(graph, destroy_graph(graph)); }
EXPORT int cuGraphInstantiateWithFlags(Handle *out, Handle graph, uint64_t) { CALL(*out = instantiate_graph(graph)); }
EXPORT int cuGraphLaunch(Handle graph, Handle stream) { CALL(launch_graph(graph, stream)); }
EXPORT int cuGraphExecDestroy(Handle graph) { RELEASE(graph, destroy_executable_graph(graph)); }

EXPORT int cuModuleLoadDataEx(Handle *module, const void *image, unsigned, void *, void **) {
    CALL(return load_image(module, image));
}
EXPORT int cuModuleGetGlobal_v2(Address *start, size_t *size, Handle module, const char *name) {
    CALL(Region global = find_global(module, name); *start = global.start; *size = global.size);
}

static void set_kernel_attribute(Handle kernel, int attribute, int value) {
    constexpr int MAX_DYNAMIC_SHARED_MEMORY = 8;
    unsigned &limit = shared_memory_limit(kernel);
    if (attribute != MAX_DYNAMIC_SHARED_MEMORY) return;
    if (value < 0 || value > OPT_IN_SHARED_MEMORY) refuse(Status::InvalidValue, "the device has less shared memory");
    limit = value;
}

EXPORT int cuFuncSetAttribute(Handle kernel, int attribute, int value) {
    CALL(set_kernel_attribute(kernel, attribute, value));
}

// A real driver exports these beside their `_v2` forms. Their sizes and addresses have 32 bits.
#define OLD_FORM(name) \
    EXPORT int name() { CALL(refuse(Status::InvalidValue, "this is the old form of the routine")); }
OLD_FORM(cuDeviceTotalMem)
OLD_FORM(cuMemAlloc)
OLD_FORM(cuMemFree)
OLD_FORM(cuMemGetInfo)
OLD_FORM(cuMemHostGetDevicePointer)
OLD_FORM(cuMemcpyHtoDAsync)
OLD_FORM(cuMemcpyDtoHAsync)
OLD_FORM(cuMemcpyDtoDAsync)
OLD_FORM(cuModuleGetGlobal)
