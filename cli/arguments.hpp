// Reads the ARGs of a command line by their parameters' types.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/feeds.hpp"
#include "kernel_registry/signature.hpp"

namespace kernelcast::cli {

/// One value for each input, from a number, a string, JSON, or the name of a .npy or .csv file.
/// Throws an ArgumentError, without the kernel's name, that names the argument.
std::vector<Value> read_positional(const Signature& signature, std::span<const std::string> words);

/// Likewise for one input.
Value read_input(const Signature& signature, const Port& port, const std::string& word);

/// The feeds of a map, with a value for each that a NAME=ARG of `words` names. Throws likewise.
std::vector<Feed> read_named(const Signature& signature, std::span<const std::string> words);

}  // namespace kernelcast::cli
