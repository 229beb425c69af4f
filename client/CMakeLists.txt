kernelcast_library(client USES kernelcast_kernel_registry)
add_library(kernelcast::client ALIAS kernelcast_client)
