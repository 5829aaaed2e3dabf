// The calls that wait for all of a device's work, as they were measured to on an H100.
#include <list>

#include "streams.h"

namespace stand_in {
namespace {

// A call that is waiting for `end`, and keeps other threads from enqueuing work meanwhile.
struct Blocker {
    int device;
    Clock end;
};

bool enabled = false;
auto &blockers = immortal<std::list<Blocker>>();

// The host learns nothing from this wait: no driver promises it.
void wait_for(int device, const Clock &end) {
    auto is_over = [&] { return has_faulted(device) || has_passed(end); };
    if (is_over()) return;
    log_stall();
    block_until(end, is_over);
}

}  // namespace

void stall(Blocks blocks) {
    if (!enabled) return;
    int device = current_device();
    Clock end = end_of_device(device);
    if (blocks == Blocks::OtherThreads) blockers.push_back({device, end});
    wait_for(device, end);
}

void wait_for_stalled_calls(int device) {
    blockers.remove_if([](const Blocker &blocker) { return has_passed(blocker.end); });
    Clock end;
    for (const Blocker &blocker : blockers)
        if (blocker.device == device) join(end, blocker.end);
    wait_for(device, end);
}

EXPORT void stand_in_set_stalls(bool on) {
    std::lock_guard<std::mutex> guard(lock);
    enabled = on;
}

}  // namespace stand_in
