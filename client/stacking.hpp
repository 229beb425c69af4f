// A finished map's results as one value, for a task that takes them as an argument.
#pragma once

#include "client/carrier.hpp"
#include "client/map_plan.hpp"

namespace kernelcast::detail {

struct Stacking {
  std::uint32_t member = 0;
  /// Rather than as an array of one rank more.
  bool as_list = false;

  bool operator==(const Stacking&) const = default;
};

/// `row` is the type of one row's result.
Type stacked_type(const Type& row, bool as_list);

/// No row has failed. Throws an ArgumentError if rows of different shapes are to make an array.
Packed pack_stacked(Carrier& carrier, const MapResults& results, Stacking stacking);

}  // namespace kernelcast::detail
