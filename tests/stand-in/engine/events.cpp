// Events.
#include <chrono>

#include "streams.h"

namespace stand_in {
namespace {

using Time = std::chrono::steady_clock::time_point;

struct Event {
    bool timed;
    // The rest describes its last recording. `stream` is 0 before the first.
    Handle stream;
    Clock clock;
    std::shared_ptr<Time> time;
    CapturedPosition captured;
};

auto &events = immortal<std::map<Handle, Event>>();

Event &own_event(Handle handle) {
    require_own(handle, "event");
    return events.at(handle);
}

// The position that the host asks about when it queries an event or waits for it.
const Clock &position_of(Handle handle) {
    Event &event = own_event(handle);
    if (event.captured.capture) invalidate(*event.captured.capture, Status::CapturedEvent, "the event was recorded in a capture");
    check_capture_mode();
    return event.clock;
}

}  // namespace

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
    bool timed = own_event(handle).timed;
    if (own_stream(stream = resolve(stream)).capture) {
        own_event(handle) = {timed, stream, {}, nullptr, captured_position(stream)};
        return;
    }
    auto time = std::make_shared<Time>();
    push(stream, {[time] { *time = Time::clock::now(); }});
    own_event(handle) = {timed, stream, own_stream(stream).clock, time};
}

void wait_event(Handle handle, Handle event) {
    // The event may be another device's.
    owner_of(event, "event");
    Event recorded = events.at(event);
    Stream &stream = own_stream(handle = resolve(handle));
    if (recorded.stream != 0 && (stream.capture || recorded.captured.capture))
        return wait_in_capture(handle, recorded.captured);
    join(stream.clock, recorded.clock);
    push(handle, {nullptr, [clock = recorded.clock] { return has_passed(clock); }});
}

void query_event(Handle event) { query(position_of(event)); }

void synchronize_event(Handle event) { wait(position_of(event)); }

void require_live_stream_of(Handle event) {
    Handle stream = own_event(event).stream;
    static const bool enabled = setting("checks_event_streams", 0);
    if (enabled && stream != 0 && is_destroyed(stream)) complain("the stream that the event was recorded on is destroyed");
}

float elapsed_milliseconds(Handle start, Handle end) {
    for (Handle handle : {start, end}) {
        Event &event = own_event(handle);
        if (!event.timed || !event.time) refuse(Status::InvalidHandle, "the event is not timed, or not recorded");
        query(event.clock);
    }
    return std::chrono::duration<float, std::milli>(*events.at(end).time - *events.at(start).time).count();
}

}  // namespace stand_in
