find_package(PNG REQUIRED)
kernelcast_tests(examples USES PNG::PNG NEEDS examples)
