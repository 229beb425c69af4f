#include "kernel_registry/signature.hpp"
