kernelcast_tests(wire USES kernelcast_wire)
