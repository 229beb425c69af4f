kernelcast_library(client USES kernelcast_store)
target_compile_features(kernelcast_client PUBLIC cxx_std_20)

if(KERNELCAST_DEVELOPER)
  # The tests and benchmarks reach past the public headers.
  add_library(kernelcast::client ALIAS kernelcast_client)
  return()
endif()

# What a project that includes this one links: the public headers alone, and an embedded cluster's
# programs even if it builds nothing else of ours.
add_library(kernelcast_public INTERFACE)
add_library(kernelcast::client ALIAS kernelcast_public)
target_compile_features(kernelcast_public INTERFACE cxx_std_20)
# As after find_package, the warnings that a user turns on leave our headers alone.
target_include_directories(kernelcast_public SYSTEM INTERFACE ${kernelcast_public_folders})
target_link_libraries(kernelcast_public INTERFACE $<LINK_ONLY:kernelcast_client>)
target_link_options(kernelcast_public INTERFACE ${kernelcast_build_folder_option})
add_dependencies(kernelcast_public
  kernelcast-compiler kernelcast-runner kernelcast-scheduler kernelcast-worker)
