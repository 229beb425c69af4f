#include "blobs.hpp"
