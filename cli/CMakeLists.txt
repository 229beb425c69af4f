kernelcast_library(cli USES kernelcast_client kernelcast_job_format
  PRIVATE CLI11::CLI11 Iconv::Iconv nlohmann_json::nlohmann_json)
kernelcast_program(kernelcast SOURCES main.cpp USES kernelcast_cli)

# It starts these to compile a source and to run an embedded cluster.
foreach(program kernelcast-compiler kernelcast-runner kernelcast-scheduler kernelcast-worker)
  if(TARGET ${program})
    add_dependencies(kernelcast ${program})
  endif()
endforeach()
