# A user's project, of an older CMake and with no C++ standard named. The tests copy it elsewhere.
cmake_minimum_required(VERSION 3.16)
project(user CXX)

include(get_kernelcast.cmake)

add_executable(app main.cpp)
target_compile_options(app PRIVATE -Wall -Wextra -Werror)
target_link_libraries(app PRIVATE kernelcast::client)
kernelcast_add_kernel(app norm SOURCES norm.c SHAPES "x[n]")
install(TARGETS app DESTINATION bin)
