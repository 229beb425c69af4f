add_subdirectory(job_format)
kernelcast_library(jobs USES kernelcast_job_format kernelcast_scheduler PRIVATE PkgConfig::sqlite)
