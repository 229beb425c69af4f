#include "kernel_registry/thrown.hpp"

#include <cstdlib>
#include <exception>
#include <memory>
#include <string_view>
#include <typeinfo>

#include <cxxabi.h>
#include <fmt/core.h>

#include "support/raised.hpp"

namespace kernelcast {
namespace {

constexpr std::size_t max_text_bytes = 8192;

std::string thrown_type() {
  const std::type_info* type = __cxxabiv1::__cxa_current_exception_type();
  const std::unique_ptr<char, decltype(&std::free)> name(
      __cxxabiv1::__cxa_demangle(type->name(), nullptr, nullptr, nullptr), &std::free);
  return name ? name.get() : type->name();
}

std::string sentence(std::string_view type, std::string_view text,
                     std::string_view verb = "threw") {
  if (text.empty() || text == type) return fmt::format("{} {}", verb, type);
  if (text.size() <= max_text_bytes) return fmt::format("{} {}: {}", verb, type, text);
  // Cut between UTF-8 characters, not inside one.
  std::size_t size = max_text_bytes;
  while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  return fmt::format("{} {}: {}...", verb, type, text.substr(0, size));
}

const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace

void throw_raised(const char* type, const char* builtin, const char* message) {
  throw Raised(sentence(or_empty(type), or_empty(message), "raised"), or_empty(builtin));
}

std::string describe_thrown() {
  try {
    throw;
  } catch (const __cxxabiv1::__forced_unwind&) {
    throw;
  } catch (const std::exception& error) {
    return sentence(thrown_type(), or_empty(error.what()));
  } catch (const std::string& text) {
    return sentence("std::string", text);
  } catch (const char* text) {
    return sentence("const char*", or_empty(text));
  } catch (const int& number) {
    return sentence("int", std::to_string(number));
  } catch (...) {
    // Another language's exception has no C++ type to ask for.
    return sentence(std::current_exception() ? thrown_type() : "a foreign exception", "");
  }
}

}  // namespace kernelcast
