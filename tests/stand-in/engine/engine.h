// A driver that knows no vendor. A vendor's entry points wrap these functions in `call`.
//
// One lock guards everything. A function that cannot do its job throws a `Status`.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "settings.h"

namespace stand_in {

// Handles and device addresses are never reused, so a stale one is always noticed.
using Handle = uint64_t;
using Address = uint64_t;

// The numbers are the ones that both vendors use.
enum class Status {
    Ok = 0,
    InvalidValue = 1,
    OutOfMemory = 2,
    NotInitialised = 3,
    InvalidDevice = 101,
    NoContext = 201,
    InvalidHandle = 400,
    IllegalState = 401,
    NotFound = 500,
    NotReady = 600,
    Fault = 719,
    CaptureUnsupported = 900,
    CaptureInvalidated = 901,
    CaptureUnmatched = 903,
    CaptureUnjoined = 904,
    CaptureIsolation = 905,
    CapturedEvent = 907,
    CaptureWrongThread = 908,
    // The vendors' numbers for this one differ.
    NotPermitted = -1,
};

// The vendor's number for a status. Its entry points define this.
int code_of(Status status);

// calls.cpp: the log, failures on demand, and complaints.

// Logs a call and runs its body under the lock, unless it is due to fail. `releases` is the handle
// or address that the call ends: if the call is made to fail, that one does not count as leaked.
int call(const char *routine, const std::function<int()> &body, Handle releases = 0);
// Notes in the log how many bytes the present call handles.
void log_bytes(uint64_t bytes);
// Records that the caller broke a rule, which a real driver may or may not have noticed.
void complain(const std::string &what);
[[noreturn]] void refuse(Status status, const std::string &what);

// devices.cpp: devices, and the one that is current on each thread.

constexpr int NO_DEVICE = -1;
int device_count();
void initialise();
// For a driver whose devices need no retaining, and whose threads start out on the first.
void initialise_without_contexts();
void require_initialised();
int checked_device(int device);
void retain_device(int device);
void release_device(int device);
// The calling thread's stack of current devices.
std::vector<int> &current_devices();
// The current device, which must be retained and must not have faulted.
int current_device();
// Lets the current device's kernels reach a peer's memory. It is false if they could already.
bool enable_peer_access(int peer);

// memory.cpp

enum class Space { Device, Pinned, Registered, Global, Pageable };
struct Region {
    Space space;
    int device;
    Address start;
    uint64_t size;
};
uint64_t total_memory();
uint64_t free_memory();
Address allocate(Space space, uint64_t size);
void register_host(Address start, uint64_t size);
void release_memory(Space space, Address start);
// The allocation around an address, or the reservation around a mapped one. Any other address is
// taken for pageable host memory.
Region region_of(Address address);
enum class Side { Host, Device, Either };
void copy(Handle stream, Address to, Side to_side, Address from, Side from_side, uint64_t size);
void fill(Handle stream, Address to, uint32_t pattern, unsigned width, uint64_t count);

// virtual_memory.cpp

constexpr uint64_t GRANULARITY = 2 << 20;
// A mapping's handle is its address plus this, since its reservation may start at the same address.
constexpr Handle MAPPING_TAG = 1;
Address reserve_addresses(uint64_t size);
void free_addresses(Address start, uint64_t size);
Handle create_pages(uint64_t size, int device);
uint64_t size_of_pages(Handle pages);
// HIP 7.2 compares a length with the first mappings of the reservation, not with those at `start`.
void require_length_of_first_mappings(Address start, uint64_t size);
void release_pages(Handle pages);
void map_pages(Address start, uint64_t size, uint64_t offset, Handle pages);
void allow_access(Address start, uint64_t size, int device);
enum class Waits { No, ForTheDevice };
// It waits only if the test has turned stalls on.
void unmap_pages(Address start, uint64_t size, Waits waits);
// Like `region_of`, but with the range of the one mapping around a mapped address.
Region mapping_of(Address address);

// streams.cpp

// Both vendors give this handle to the per-thread default stream.
constexpr Handle PER_THREAD_STREAM = 2;
Handle create_stream();
void destroy_stream(Handle stream);
void query_stream(Handle stream);
void synchronize_stream(Handle stream);
void synchronize_device();
enum class Capturable { No, Yes };
// Enqueues host code. It runs after a fault too, and is told of it.
void add_callback(Handle stream, Capturable capturable, std::function<void(Status)> callback);

// events.cpp

Handle create_event(bool timed);
void destroy_event(Handle event);
void record_event(Handle event, Handle stream);
void wait_event(Handle stream, Handle event);
void query_event(Handle event);
void synchronize_event(Handle event);
float elapsed_milliseconds(Handle start, Handle end);
// Complains if the stream that the event was last recorded on has been destroyed.
void require_live_stream_of(Handle event);

// capture.cpp. Both vendors number the modes and the statuses like this.

enum class CaptureMode { Global, ThreadLocal, Relaxed };
enum class CaptureStatus { None, Active, Invalidated };
// Sets the calling thread's mode, and returns the one that it had.
int exchange_capture_mode(int mode);
void begin_capture(Handle stream, int mode);
CaptureStatus capture_status(Handle stream);
// Returns the graph. An invalidated capture ends too, but with an error.
Handle end_capture(Handle stream);
// The graph that an active capture is building, or 0.
Handle captured_graph(Handle stream);
// Makes an object whose destructor runs, on a thread of its own, once nothing refers to it.
Handle create_user_object(std::function<void()> destructor);
// Moves the caller's reference to a graph that is being captured.
void move_to_graph(Handle graph, Handle object);
// The stand-ins cannot build graphs. So they give every node the type of an allocation, and the
// runtime then launches a captured graph by itself.
constexpr int ALLOCATION_NODE = 10;
void list_nodes(Handle graph, Handle *nodes, size_t *count);
void destroy_graph(Handle graph);
Handle instantiate_graph(Handle graph);
void destroy_executable_graph(Handle graph);
void launch_graph(Handle graph, Handle stream);

// modules.cpp: every module holds the kernels of `kernels.cu`, whatever its image says.

struct Param {
    size_t offset, size;
};
struct Launch {
    unsigned grid[3], block[3], shared_memory;
    void **args;
};
constexpr unsigned MAX_BLOCK_THREADS = 1024;
constexpr unsigned MAX_BLOCK[3] = {1024, 1024, 64};
constexpr unsigned MAX_GRID[3] = {0x7fffffff, 65535, 65535};
Handle load_module();
void unload_module(Handle module);
Handle find_kernel(Handle module, const std::string &name);
Region find_global(Handle module, const std::string &name);
const std::vector<Param> &params_of(Handle kernel);
// The most dynamic shared memory that a launch of the kernel may ask for.
unsigned &shared_memory_limit(Handle kernel);
void launch(Handle stream, Handle kernel, const Launch &launch);

}  // namespace stand_in
