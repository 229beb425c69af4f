// Which of a kernel's parameters can be bound, by name.
#pragma once

#include <string_view>
#include <vector>

#include "kernel_registry/binding.hpp"

namespace kernelcast::detail {

/// Throws an ArgumentError, without the kernel's name, that lists those that can.
Port find_bindable(const Signature& signature, std::string_view name);

/// Puts them in the parameters' order. Throws likewise if one is bound twice.
void sort_bindings(const Signature& signature, std::vector<Binding>& bindings);

/// Throws an ArgumentError if something must still be bound before the kernel can run.
void require_bound(const Definition& definition);

}  // namespace kernelcast::detail
