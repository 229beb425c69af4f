// Throws through the environment's C++ library, which is newer than the system's.
#include <stdexcept>
#include <string>

int parse(const std::string& text) {
  try {
    return std::stoi(text);
  } catch (const std::invalid_argument&) {
    return -1;
  }
}
