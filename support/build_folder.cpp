// Where the programs were built. Nothing that is installed links this, because that folder may be
// gone by then, and anyone might make a new one in its place.

extern "C" const char* kernelcast_build_folder() { return KERNELCAST_BUILT_BIN_DIR; }
