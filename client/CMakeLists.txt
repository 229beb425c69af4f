kernelcast_library(client USES kernelcast_store)
add_library(kernelcast::client ALIAS kernelcast_client)
target_compile_features(kernelcast_client PUBLIC cxx_std_20)
