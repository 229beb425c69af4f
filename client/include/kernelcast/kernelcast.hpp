// All of Kernelcast's C++ interface. Start reading at client.hpp.
#pragma once

#include <kernelcast/as_completed.hpp>
#include <kernelcast/bound.hpp>
#include <kernelcast/client.hpp>
#include <kernelcast/error.hpp>
#include <kernelcast/future.hpp>
#include <kernelcast/handle.hpp>
#include <kernelcast/kernel.hpp>
#include <kernelcast/source.hpp>
#include <kernelcast/status.hpp>
#include <kernelcast/stream.hpp>
#include <kernelcast/types.hpp>
#include <kernelcast/view.hpp>
