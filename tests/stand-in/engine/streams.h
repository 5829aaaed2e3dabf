// What the files about streams, events, capture and stalls share.
//
// Order is checked with vector clocks when work is enqueued, so a missing wait is found on every
// run, and not only when the timing is unlucky.
#pragma once

#include <deque>

#include "internal.h"

namespace stand_in {

// A position in several streams at once: for each, a count of its steps.
using Clock = std::map<Handle, uint64_t>;

void join(Clock &clock, const Clock &other);
bool covers(const Clock &clock, Handle stream, uint64_t step);
bool has_passed(const Clock &clock);

// One operation in a stream. With no `work` it only waits, or only marks a position.
struct Step {
    std::function<void()> work;
    // The step does not start until this holds.
    std::function<bool()> ready;
    // The allocations that it uses, which are checked, and the pageable memory, which cannot be.
    std::vector<Access> accesses, pageable;
    // A host callback runs even after a fault.
    bool is_callback = false;
    // What the step is ordered after. `push` fills this in.
    Clock after;
};

struct Capture;

struct Stream {
    int device;
    std::deque<Step> queue;
    uint64_t done = 0;
    // What the next step is ordered after.
    Clock clock;
    bool destroyed = false;
    // While this is set, the stream records its steps and runs none.
    std::shared_ptr<Capture> capture;
};

// The stream that a handle means on this thread. It differs only for `PER_THREAD_STREAM`.
Handle resolve(Handle stream);
// The state of a live stream of the current device.
Stream &own_stream(Handle stream);
// The position after all the work that the device has been given.
Clock end_of_device(int device);
// Enqueues a step, or records it if the stream is being captured.
void push(Handle stream, Step step);
// Throws `NotReady` unless the position is passed.
void query(const Clock &clock);
// Blocks until the position is passed, and tells the host so.
void wait(Clock clock);
// Blocks until `done` holds, which it does at the latest when the position is passed.
void block_until(const Clock &clock, const std::function<bool()> &done);

// capture.cpp

void record_in_capture(Handle stream, Step step);
// Refuses a call that no capturing stream allows, and invalidates the stream's capture.
void require_no_capture(const Stream &stream);
// The same for a call that covers every stream of a device.
void require_no_capture_on(int device);
// A position inside a capture, which is what an event holds when it is recorded there.
struct CapturedPosition {
    std::shared_ptr<Capture> capture;
    Clock clock;
};
CapturedPosition captured_position(Handle stream);
// Makes a stream wait for an event, when either is part of a capture.
void wait_in_capture(Handle stream, const CapturedPosition &position);
[[noreturn]] void invalidate(Capture &capture, Status status, const std::string &why);

// stalls.cpp

// Blocks while another thread's call keeps work from being enqueued on the device.
void wait_for_stalled_calls(int device);

}  // namespace stand_in
