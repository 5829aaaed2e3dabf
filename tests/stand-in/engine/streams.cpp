// Streams and events. Each stream has a thread that runs its work.
//
// Order is checked with vector clocks when work is queued, so a missing wait is found on every
// run, and not only when the timing is unlucky.
#include <algorithm>
#include <chrono>
#include <deque>
#include <set>
#include <thread>

#include "internal.h"

namespace stand_in {
namespace {

using Time = std::chrono::steady_clock::time_point;
// For each stream, a count of its steps.
using Clock = std::map<Handle, uint64_t>;

struct Step {
    std::function<bool()> ready;
    std::function<void()> work;
    bool runs_after_fault = false;
};

struct Stream {
    int device;
    std::deque<Step> queue;
    uint64_t done = 0;
    // What the next step is ordered after.
    Clock clock;
    bool destroyed = false;
};

struct Event {
    bool timed;
    Clock clock;
    std::shared_ptr<Time> time;
};

struct Use {
    Access access;
    Handle stream;
    uint64_t step;
};

struct Gate {
    unsigned number;
    std::thread::id queuer;
    Handle stream;
    uint64_t step;
};

auto &streams = immortal<std::map<Handle, Stream>>();
auto &events = immortal<std::map<Handle, Event>>();
auto &uses = immortal<std::vector<Use>>();
auto &gates = immortal<std::vector<Gate>>();
auto &open_gates = immortal<std::set<unsigned>>();
// What the host has been told has ended, on any thread.
auto &seen = immortal<Clock>();

void join(Clock &clock, const Clock &other) {
    for (auto [stream, step] : other) clock[stream] = std::max(clock[stream], step);
}

bool covers(const Clock &clock, Handle stream, uint64_t step) {
    auto found = clock.find(stream);
    return found != clock.end() && found->second >= step;
}

bool has_passed(const Clock &clock) {
    return std::all_of(clock.begin(), clock.end(), [](auto point) { return streams.at(point.first).done >= point.second; });
}

bool overlaps(const Access &access, Address start, uint64_t size) {
    return access.start < start + size && start < access.start + access.size;
}

void see(const Clock &clock) {
    join(seen, clock);
    auto ended = [](const Use &use) { return covers(seen, use.stream, use.step); };
    uses.erase(std::remove_if(uses.begin(), uses.end(), ended), uses.end());
}

void run(Handle handle) {
    std::lock_guard<std::mutex> guard(lock);
    Stream &stream = streams.at(handle);
    while (!stream.destroyed || !stream.queue.empty()) {
        bool faulted = has_faulted(stream.device);
        if (stream.queue.empty() || !(faulted || !stream.queue.front().ready || stream.queue.front().ready())) {
            changed.wait(lock);
            continue;
        }
        Step step = std::move(stream.queue.front());
        stream.queue.pop_front();
        try {
            if (step.work && (!faulted || step.runs_after_fault)) step.work();
        } catch (Status) {
            fault(stream.device);
        }
        stream.done++;
        changed.notify_all();
    }
}

Stream &own_stream(Handle handle) {
    require_own(handle, "stream");
    return streams.at(handle);
}

Event &own_event(Handle handle) {
    require_own(handle, "event");
    return events.at(handle);
}

void push(Handle handle, const std::vector<Access> &accesses, Step step) {
    Stream &stream = own_stream(handle);
    for (const Access &access : accesses) check_range(access.start, access.size);
    uint64_t number = ++stream.clock[handle];
    for (const Access &access : accesses)
        for (const Use &use : uses)
            if ((access.writes || use.access.writes) && overlaps(use.access, access.start, access.size) &&
                !covers(stream.clock, use.stream, use.step))
                complain("nothing orders this after another stream's use of " + hex(access.start));
    for (const Access &access : accesses) uses.push_back({access, handle, number});
    if (!accesses.empty())
        step.work = [accesses, work = std::move(step.work)] {
            for (const Access &access : accesses) check_range(access.start, access.size);
            if (work) work();
        };
    stream.queue.push_back(std::move(step));
    changed.notify_all();
}

void query(const Clock &clock) {
    if (!has_passed(clock)) throw Status::NotReady;
    see(clock);
}

// Takes a copy, since the stream or the event may move on while this waits.
void wait(Clock clock) {
    for (const Gate &gate : gates)
        if (gate.queuer == std::this_thread::get_id() && covers(clock, gate.stream, gate.step)) open_gate(gate.number);
    if (!changed.wait_for(lock, std::chrono::seconds(30), [&] { return has_passed(clock); })) {
        complain("the work that is waited for does not end");
        for (const Gate &gate : gates) open_gate(gate.number);
        throw Status::Fault;
    }
    see(clock);
    // The work may have faulted meanwhile.
    current_device();
}

}  // namespace

Handle create_stream() {
    int device = current_device();
    Handle handle = new_handle();
    enter(handle, "stream", device);
    streams[handle].device = device;
    std::thread(run, handle).detach();
    return handle;
}

void destroy_stream(Handle stream) {
    own_stream(stream).destroyed = true;
    leave(stream);
    changed.notify_all();
}

void query_stream(Handle stream) { query(own_stream(stream).clock); }

void synchronize_stream(Handle stream) { wait(own_stream(stream).clock); }

void synchronize_device() {
    int device = current_device();
    Clock all;
    for (auto &[handle, stream] : streams)
        if (stream.device == device) join(all, stream.clock);
    wait(all);
}

Handle create_event(bool timed) {
    int device = current_device();
    Handle handle = new_handle();
    enter(handle, "event", device);
    events[handle].timed = timed;
    return handle;
}

void destroy_event(Handle event) {
    own_event(event);
    events.erase(event);
    leave(event);
}

void record_event(Handle handle, Handle stream) {
    Event &event = own_event(handle);
    auto time = std::make_shared<Time>();
    push(stream, {}, {nullptr, [time] { *time = Time::clock::now(); }});
    event = {event.timed, streams.at(stream).clock, time};
}

void wait_event(Handle stream, Handle event) {
    // The event may be another device's.
    owner_of(event, "event");
    Clock clock = events.at(event).clock;
    join(own_stream(stream).clock, clock);
    push(stream, {}, {[clock] { return has_passed(clock); }, nullptr});
}

void query_event(Handle event) { query(own_event(event).clock); }

void synchronize_event(Handle event) { wait(own_event(event).clock); }

float elapsed_milliseconds(Handle start, Handle end) {
    for (Handle handle : {start, end}) {
        Event &event = own_event(handle);
        if (!event.timed || !event.time) refuse(Status::InvalidHandle, "the event is not timed, or not recorded");
        query(event.clock);
    }
    return std::chrono::duration<float, std::milli>(*events.at(end).time - *events.at(start).time).count();
}

void add_callback(Handle handle, std::function<void(Status)> callback) {
    Stream &stream = own_stream(handle);
    auto work = [callback, device = stream.device, before = stream.clock] {
        Status status = has_faulted(device) ? Status::Fault : Status::Ok;
        see(before);
        in_callback = true;
        lock.unlock();
        callback(status);
        lock.lock();
        in_callback = false;
    };
    push(handle, {}, {nullptr, work, true});
}

void enqueue(Handle stream, const std::vector<Access> &accesses, std::function<void()> work) {
    push(stream, accesses, {nullptr, std::move(work)});
}

void require_idle(Address start, uint64_t size, const char *what) {
    auto is_use = [&](const Use &use) { return overlaps(use.access, start, size); };
    if (std::any_of(uses.begin(), uses.end(), is_use))
        complain(what + (" " + hex(start)) + " is released, but its work was not seen to end");
}

void enqueue_gate(Handle stream, const std::vector<Access> &accesses, unsigned gate) {
    push(stream, accesses, {[gate] { return is_open(gate); }, nullptr});
    gates.push_back({gate, std::this_thread::get_id(), stream, streams.at(stream).clock[stream]});
}

void open_gate(unsigned gate) {
    open_gates.insert(gate);
    changed.notify_all();
}

bool is_open(unsigned gate) { return open_gates.count(gate) != 0; }

}  // namespace stand_in
