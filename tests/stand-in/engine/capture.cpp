// Stream capture, its modes, and the graphs that it makes.
//
// A graph is the captured steps in the order of their recording, which respects every dependency.
#include <algorithm>
#include <thread>
#include <utility>

#include "streams.h"

namespace stand_in {

struct Capture {
    CaptureMode mode;
    std::thread::id thread;
    int device;
    // The stream that began it. Others join by waiting for an event that was recorded in it.
    Handle origin;
    // For each stream that takes part, the captured steps that its next one is ordered after.
    std::map<Handle, Clock> clocks;
    std::vector<Step> steps;
    bool invalidated = false;
    Handle graph = new_handle();
    std::vector<std::shared_ptr<void>> user_objects;
};

namespace {

auto &active = immortal<std::vector<std::shared_ptr<Capture>>>();
// Both graphs and their executable instances.
auto &graphs = immortal<std::map<Handle, std::vector<Step>>>();
auto &user_objects = immortal<std::map<Handle, std::shared_ptr<void>>>();
thread_local CaptureMode thread_mode = CaptureMode::Global;

CaptureMode checked_mode(int mode) {
    if (mode < 0 || mode > int(CaptureMode::Relaxed)) refuse(Status::InvalidValue, "that is no capture mode");
    return CaptureMode(mode);
}

// Whether the capture forbids this thread's potentially unsafe calls.
bool restricts_this_thread(const Capture &capture) {
    if (thread_mode == CaptureMode::Relaxed || capture.mode == CaptureMode::Relaxed) return false;
    if (capture.thread == std::this_thread::get_id()) return true;
    return thread_mode == CaptureMode::Global && capture.mode == CaptureMode::Global;
}

template <class Test> void invalidate_each(Test conflicts, const char *why) {
    bool any = false;
    for (auto &capture : active)
        if (conflicts(*capture)) any = capture->invalidated = true;
    if (any) refuse(Status::CaptureUnsupported, std::string("a capture is invalidated: ") + why);
}

Capture &valid_capture_of(Handle stream) {
    Capture &capture = *own_stream(stream).capture;
    if (capture.invalidated) throw Status::CaptureInvalidated;
    return capture;
}

Handle add_graph(const char *kind, Handle handle, std::vector<Step> steps) {
    enter(handle, kind, current_device());
    graphs[handle] = std::move(steps);
    return handle;
}

void remove_graph(const char *kind, Handle handle) {
    require_own(handle, kind);
    graphs.erase(handle);
    leave(handle);
}

}  // namespace

void invalidate(Capture &capture, Status status, const std::string &why) {
    capture.invalidated = true;
    refuse(status, "a capture is invalidated: " + why);
}

int exchange_capture_mode(int mode) { return int(std::exchange(thread_mode, checked_mode(mode))); }

void check_capture_mode() { invalidate_each(restricts_this_thread, "this thread's capture mode forbids the call"); }

void require_no_capture(const Stream &stream) {
    if (stream.capture) invalidate(*stream.capture, Status::CaptureUnsupported, "the stream is being captured");
}

void require_no_capture_on(int device) {
    invalidate_each([&](const Capture &capture) { return capture.device == device; }, "the whole device is waited for");
}

void begin_capture(Handle handle, int mode) {
    Stream &stream = own_stream(handle = resolve(handle));
    if (stream.capture) refuse(Status::IllegalState, "the stream is being captured already");
    Capture capture{checked_mode(mode), std::this_thread::get_id(), stream.device, handle, {{handle, {}}}};
    active.push_back(stream.capture = std::make_shared<Capture>(capture));
}

CaptureStatus capture_status(Handle stream) {
    auto &capture = own_stream(stream).capture;
    return !capture ? CaptureStatus::None : capture->invalidated ? CaptureStatus::Invalidated : CaptureStatus::Active;
}

Handle end_capture(Handle handle) {
    std::shared_ptr<Capture> capture = own_stream(handle = resolve(handle)).capture;
    if (!capture) refuse(Status::IllegalState, "the stream is not being captured");
    if (capture->origin != handle) refuse(Status::CaptureUnmatched, "another stream began the capture");
    if (capture->mode != CaptureMode::Relaxed && capture->thread != std::this_thread::get_id())
        refuse(Status::CaptureWrongThread, "another thread began the capture");

    active.erase(std::find(active.begin(), active.end(), capture));
    Clock everything;
    for (auto &[member, clock] : capture->clocks) {
        own_stream(member).capture = nullptr;
        join(everything, clock);
    }
    // The last step holds the user objects, so every instance and every pending launch does too.
    // Their destructors tell the host that the launches have ended, as a callback does.
    bool has_objects = !capture->user_objects.empty();
    Step holder{[objects = std::move(capture->user_objects)] {}};
    holder.is_callback = true;
    if (capture->invalidated) throw Status::CaptureInvalidated;
    if (everything != capture->clocks[handle]) refuse(Status::CaptureUnjoined, "a forked stream has not rejoined the capture");
    if (has_objects) capture->steps.push_back(std::move(holder));
    return add_graph("graph", capture->graph, std::move(capture->steps));
}

Handle captured_graph(Handle stream) {
    return capture_status(stream) == CaptureStatus::Active ? own_stream(stream).capture->graph : 0;
}

Handle create_user_object(std::function<void()> destructor) {
    auto destroy = [destructor](void *) { std::thread([destructor] { in_callback = true, destructor(); }).detach(); };
    Handle handle = new_handle();
    user_objects[handle] = std::shared_ptr<void>(nullptr, destroy);
    return handle;
}

void move_to_graph(Handle graph, Handle object) {
    auto capture = std::find_if(active.begin(), active.end(), [&](auto &each) { return each->graph == graph; });
    if (capture == active.end() || !user_objects.count(object)) refuse(Status::InvalidValue, "the graph or the object is unknown");
    (*capture)->user_objects.push_back(std::move(user_objects.extract(object).mapped()));
}

void record_in_capture(Handle stream, Step step) {
    Capture &capture = valid_capture_of(stream);
    capture.clocks[stream][stream]++;
    capture.steps.push_back(std::move(step));
}

CapturedPosition captured_position(Handle stream) {
    return {own_stream(stream).capture, valid_capture_of(stream).clocks[stream]};
}

void wait_in_capture(Handle handle, const CapturedPosition &position) {
    Stream &stream = own_stream(handle);
    if (stream.capture && stream.capture != position.capture)
        invalidate(*stream.capture, Status::CaptureIsolation, "the event was recorded outside it");
    if (std::find(active.begin(), active.end(), position.capture) == active.end())
        refuse(Status::InvalidValue, "the event was recorded in a capture that has ended");
    stream.capture = position.capture;
    join(stream.capture->clocks[handle], position.clock);
}

void list_nodes(Handle graph, Handle *nodes, size_t *count) {
    require_own(graph, "graph");
    if (nodes) std::fill_n(nodes, *count, graph);
    else *count = graphs.at(graph).size();
}

void destroy_graph(Handle graph) { remove_graph("graph", graph); }

Handle instantiate_graph(Handle graph) {
    require_own(graph, "graph");
    return add_graph("executable graph", new_handle(), graphs.at(graph));
}

void destroy_executable_graph(Handle graph) { remove_graph("executable graph", graph); }

void launch_graph(Handle graph, Handle stream) {
    require_own(graph, "executable graph");
    // This is a copy, because `push` can release the lock.
    for (Step &step : std::vector<Step>(graphs.at(graph))) push(stream, std::move(step));
}

}  // namespace stand_in
