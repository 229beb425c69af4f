#include "client/session.hpp"
