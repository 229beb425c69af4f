// Messages in words, for the trace and the tally.
#pragma once

#include <string>

#include "wire/messages.hpp"

namespace kernelcast::simulator {

std::string_view name_of(const wire::Message& message);
std::string_view name_of(wire::Outcome outcome);

/// A value is "client:task", and a task "task#attempt<inputs".
std::string describe(const Bytes& envelope);

}  // namespace kernelcast::simulator
