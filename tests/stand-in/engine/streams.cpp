// Streams. Each has a thread that runs its work, from its first step on.
#include "streams.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

namespace stand_in {
namespace {

// An access by a step that the host has not seen end.
struct Use {
    Access access;
    Handle stream;
    uint64_t step;
};

struct Gate {
    unsigned number;
    std::thread::id launcher;
    Handle stream;
    uint64_t step;
};

auto &streams = immortal<std::map<Handle, Stream>>();
auto &uses = immortal<std::vector<Use>>();
auto &gates = immortal<std::vector<Gate>>();
auto &open_gates = immortal<std::set<unsigned>>();
auto &locked_gates = immortal<std::set<unsigned>>();
// What the host has been told has ended, on any thread.
auto &seen = immortal<Clock>();

bool overlaps(const Access &access, Address start, uint64_t size) {
    return access.start < start + size && start < access.start + access.size;
}

void see(const Clock &clock) {
    join(seen, clock);
    auto ended = [](const Use &use) { return covers(seen, use.stream, use.step); };
    uses.erase(std::remove_if(uses.begin(), uses.end(), ended), uses.end());
}

void run_step(const Step &step, int device) {
    if (has_faulted(device) && !step.is_callback) return;
    // A callback tells the host that the work before it has ended. After a fault the stream no
    // longer waits for events, so that is then known only of the device's own work.
    if (step.is_callback) has_faulted(device) ? see_fault(device) : see(step.after);
    for (const Access &access : step.accesses) check_range(access.start, access.size);
    if (step.work) step.work();
}

void run(Handle handle) {
    std::lock_guard<std::mutex> guard(lock);
    Stream &stream = streams.at(handle);
    auto can_start = [&](const Step &step) { return has_faulted(stream.device) || !step.ready || step.ready(); };
    while (!stream.destroyed || !stream.queue.empty()) {
        if (stream.queue.empty() || !can_start(stream.queue.front())) {
            changed.wait(lock);
            continue;
        }
        Step step = std::move(stream.queue.front());
        stream.queue.pop_front();
        try {
            run_step(step, stream.device);
        } catch (Status) {
            fault(stream.device);
        }
        stream.done++;
        changed.notify_all();
    }
}

Handle add_stream(int device) {
    Handle handle = new_handle();
    enter(handle, "stream", device);
    streams[handle].device = device;
    return handle;
}

}  // namespace

void join(Clock &clock, const Clock &other) {
    for (auto [stream, step] : other) clock[stream] = std::max(clock[stream], step);
}

bool covers(const Clock &clock, Handle stream, uint64_t step) {
    auto found = clock.find(stream);
    return found != clock.end() && found->second >= step;
}

bool has_passed(const Clock &clock) {
    return std::all_of(clock.begin(), clock.end(), [](auto entry) { return streams.at(entry.first).done >= entry.second; });
}

Clock end_of_device(int device) {
    Clock end;
    for (auto &[handle, stream] : streams)
        if (stream.device == device) join(end, stream.clock);
    return end;
}

void see_fault(int device) {
    Clock own;
    for (auto [stream, step] : end_of_device(device))
        if (streams.at(stream).device == device) own[stream] = step;
    see(own);
}

Handle resolve(Handle stream) {
    if (stream != PER_THREAD_STREAM) return stream;
    // A plain pointer has no destructor, so it still works while other thread-locals are dropped.
    thread_local auto *by_device = new std::map<int, Handle>();
    Handle &own = (*by_device)[current_device()];
    if (own == 0) excuse_from_leaks(own = add_stream(current_device()));
    return own;
}

Stream &own_stream(Handle handle) {
    require_own(handle = resolve(handle), "stream");
    return streams.at(handle);
}

void push(Handle handle, Step step) {
    wait_for_stalled_calls(current_device());
    Stream &stream = own_stream(handle = resolve(handle));
    for (const Access &access : step.accesses) check_range(access.start, access.size);
    if (stream.capture) return record_in_capture(handle, std::move(step));
    step.after = stream.clock;
    uint64_t number = ++stream.clock[handle];
    if (number == 1) std::thread(run, handle).detach();
    std::vector<Access> accesses = with_physical(step.accesses);
    auto races = [&](const Access &access) {
        return std::any_of(uses.begin(), uses.end(), [&](const Use &use) {
            return (access.writes || use.access.writes) && overlaps(use.access, access.start, access.size) &&
                   !covers(stream.clock, use.stream, use.step);
        });
    };
    if (auto racing = std::find_if(accesses.begin(), accesses.end(), races); racing != accesses.end())
        complain("nothing orders this after another stream's use of " + hex(racing->start));
    for (const Access &access : accesses) uses.push_back({access, handle, number});
    stream.queue.push_back(std::move(step));
    changed.notify_all();
}

void query(const Clock &clock) {
    if (!has_passed(clock)) throw Status::NotReady;
    see(clock);
}

void block_until(const Clock &clock, const std::function<bool()> &done) {
    for (const Gate &gate : gates)
        if (gate.launcher == std::this_thread::get_id() && covers(clock, gate.stream, gate.step) &&
            !locked_gates.count(gate.number))
            open_gate(gate.number);
    if (changed.wait_for(lock, std::chrono::seconds(30), done)) return;
    complain("the work that is waited for does not end");
    for (const Gate &gate : gates) open_gate(gate.number);
    throw Status::Fault;
}

// Takes a copy, since the stream or the event may move on while this waits.
void wait(Clock clock) {
    int device = current_device();
    // A fault ends the wait at once, even if the work was ordered after another device's.
    block_until(clock, [&] { return has_faulted(device) || has_passed(clock); });
    current_device();
    see(clock);
}

Handle create_stream() {
    int device = current_device();
    auto is_live = [&](auto &entry) { return entry.second.device == device && !entry.second.destroyed; };
    if (std::count_if(streams.begin(), streams.end(), is_live) >= STREAMS_WITHOUT_STALL) stall(Blocks::OtherThreads);
    return add_stream(device);
}

void destroy_stream(Handle handle) {
    if (handle == PER_THREAD_STREAM) refuse(Status::InvalidHandle, "the per-thread stream cannot be destroyed");
    Stream &stream = own_stream(handle);
    require_no_capture(stream);
    stream.destroyed = true;
    leave(handle);
    changed.notify_all();
}

bool is_destroyed(Handle stream) { return streams.at(stream).destroyed; }

void query_stream(Handle handle) {
    require_no_capture(own_stream(handle));
    check_capture_mode();
    query(own_stream(handle).clock);
}

void synchronize_stream(Handle handle) {
    require_no_capture(own_stream(handle));
    check_capture_mode();
    wait(own_stream(handle).clock);
}

void synchronize_device() {
    require_no_capture_on(current_device());
    wait(end_of_device(current_device()));
}

void add_callback(Handle stream, Capturable capturable, std::function<void(Status)> callback) {
    if (capturable == Capturable::No) require_no_capture(own_stream(stream));
    Step step{[callback, device = current_device()] {
        Status status = has_faulted(device) ? Status::Fault : Status::Ok;
        in_callback = true;
        lock.unlock();
        callback(status);
        lock.lock();
        in_callback = false;
    }};
    step.is_callback = true;
    push(stream, std::move(step));
}

void enqueue(Handle stream, const std::vector<Access> &accesses, std::function<void()> work,
             const std::vector<Access> &pageable) {
    push(stream, {std::move(work), nullptr, accesses, pageable});
}

void require_idle(Address start, uint64_t size, const char *what) {
    auto is_use = [&](const Use &use) { return overlaps(use.access, start, size); };
    if (std::any_of(uses.begin(), uses.end(), is_use))
        complain(what + (" " + hex(start)) + " is released, but its work was not seen to end");
}

bool has_pending_work(Address start, uint64_t size) {
    for (auto &[handle, stream] : streams)
        for (const Step &step : stream.queue)
            for (auto *list : {&step.accesses, &step.pageable})
                for (const Access &access : *list)
                    if (!has_faulted(stream.device) && overlaps(access, start, size)) return true;
    return false;
}

void enqueue_gate(Handle handle, const std::vector<Access> &accesses, unsigned gate) {
    push(handle = resolve(handle), {nullptr, [gate] { return is_open(gate); }, accesses});
    Stream &stream = streams.at(handle);
    if (!stream.capture) gates.push_back({gate, std::this_thread::get_id(), handle, stream.clock[handle]});
}

void open_gate(unsigned gate) {
    open_gates.insert(gate);
    changed.notify_all();
}

void lock_gate(unsigned gate) { locked_gates.insert(gate); }

bool is_open(unsigned gate) { return open_gates.count(gate) != 0; }

}  // namespace stand_in
