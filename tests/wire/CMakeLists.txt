kernelcast_tests(wire USES kernelcast_wire PkgConfig::zmq)
