// What the engine's files share.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "engine.h"

namespace stand_in {

// State is never destroyed, since calls still arrive while the process exits.
template <class T> T &immortal() { return *new T(); }

extern std::mutex &lock;
// Notified whenever a stream gets work or moves on.
extern std::condition_variable_any &changed;
extern thread_local bool in_callback;

std::string hex(uint64_t number);
// Notes in the log that the present call had to wait for unrelated work.
void log_stall();

// Every live object is entered here with its kind and its device.
Handle new_handle();
void enter(Handle handle, const char *kind, int device);
// Checks that the object is live and of that kind, and gives its device.
int owner_of(Handle handle, const char *kind);
// Checks also that its device is current.
void require_own(Handle handle, const char *kind);
void leave(Handle handle);
void excuse_from_leaks(Handle handle);
bool is_excused(Handle handle);
std::vector<std::string> live_objects();

// Refuses a range that the current device's kernels cannot use.
void require_reach(Address start, uint64_t size);
bool has_faulted(int device);
void fault(int device);
// Notes that the host knows of the fault. The device's own work is then over, but no other device's.
void see_fault(int device);
bool is_destroyed(Handle stream);

// Refuses a potentially unsafe call if a capture forbids it on this thread, and invalidates that capture.
void check_capture_mode();

// Creating a stream stalls once the device has this many.
constexpr int STREAMS_WITHOUT_STALL = 32;
enum class Blocks { ThisThread, OtherThreads };
// If the test has turned stalls on, waits for all the work of the current device.
void stall(Blocks blocks);

// A use of a range by queued work.
struct Access {
    Address start;
    uint64_t size;
    bool writes;
};
// Queues work. A range that is not inside one allocation is refused, and a use that nothing orders
// after a conflicting one is complained of, whichever of the two happens to run first.
void enqueue(Handle stream, const std::vector<Access> &accesses, std::function<void()> work,
             const std::vector<Access> &pageable = {});
// Complains unless the host has seen all work that uses the range end.
void require_idle(Address start, uint64_t size, const char *what);
// Whether work that has not run yet will touch the range.
bool has_pending_work(Address start, uint64_t size);
// Queues work that ends when the test opens the gate, or when the queuing thread waits for it.
void enqueue_gate(Handle stream, const std::vector<Access> &accesses, unsigned gate);
void open_gate(unsigned gate);
// From now on only the test opens the gate, whoever waits for it.
void lock_gate(unsigned gate);
bool is_open(unsigned gate);

// Device addresses that were never used before, aligned to `GRANULARITY`.
Address new_addresses(uint64_t size);
void forget_bytes(Address start, uint64_t size);
// Checks that the current device may now release the object, which covers that range.
void require_releasable(Handle handle, const char *kind, Address start, uint64_t size);

uint64_t physical_bytes(int device);
bool is_reserved(Address address);
Region mapped_region(Address address);
// Where the byte at a device address is stored. Only a mapping moves it.
Address physical_address(Address address);
// Adds the physical ranges behind those that are mapped.
std::vector<Access> with_physical(const std::vector<Access> &accesses);
// Refuses a range unless all of it is mapped and allowed to the device, or else to its owner.
void require_mapped(Address start, uint64_t size, int device = NO_DEVICE);

void check_range(Address start, uint64_t size);
void read(Address from, void *to, uint64_t size);
void write(Address to, const void *from, uint64_t size);

}  // namespace stand_in
