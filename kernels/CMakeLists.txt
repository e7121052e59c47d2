# libsonde. This folder also configures alone, with no VTK: cmake -S kernels -B build-kernels
cmake_minimum_required(VERSION 3.22)
if(NOT PROJECT_NAME)
  include("${CMAKE_CURRENT_SOURCE_DIR}/../cmake/SondeVersion.cmake")
  project(Sonde VERSION ${SONDE_VERSION} LANGUAGES C)
  include("${CMAKE_CURRENT_SOURCE_DIR}/../cmake/SondeProject.cmake")
  set(sonde_kernels_alone ON)
endif()
include(SondeKernels)

add_library(sonde SHARED
  core/context.c core/control_groups.c core/dispatch.c core/fft.c core/field.c core/floats.c
  core/flow_field.c core/free_memory.c core/gpu_driver.c core/gpu_holdings.c core/memory.c
  core/parallel.c core/process.c core/system_$<IF:$<PLATFORM_ID:Windows>,windows,posix>.c)
add_library(Sonde::sonde ALIAS sonde)
# Its loops are tiny, and take twice as long where they happen to straddle a cache line.
set_source_files_properties(core/field.c PROPERTIES COMPILE_OPTIONS -falign-loops=32)
set_target_properties(sonde PROPERTIES VERSION ${SONDE_VERSION} SOVERSION 2)
target_include_directories(sonde PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_definitions(sonde PRIVATE
  SONDE_CUDA_LIBRARY_NAME="${CMAKE_SHARED_MODULE_PREFIX}sonde_cuda${CMAKE_SHARED_MODULE_SUFFIX}")
target_link_libraries(sonde PRIVATE sonde_kernel_settings ${CMAKE_DL_LIBS})
target_link_options(sonde PRIVATE
  "$<$<PLATFORM_ID:Windows>:LINKER:--wrap=fopen,--wrap=__mingwthr_key_dtor>" # see system_windows.c
  # Idle threads wait in its code, and FFTW points into a library that would go with it.
  "$<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>")
include(SondeLibraries)
include(SondeExports)
sonde_install_library(sonde)
sonde_install_pkg_config(sonde "Virtual instruments: the numerical kernels" "")
install(DIRECTORY include/sonde TYPE INCLUDE)

if(SONDE_HAVE_CUDA)
  add_library(sonde_cuda MODULE core/cuda/fft.cu core/cuda/session.cu)
  target_link_libraries(sonde_cuda PRIVATE sonde sonde_kernel_settings ${CMAKE_DL_LIBS})
  get_filename_component(cuda_programs "${CMAKE_CUDA_COMPILER}" DIRECTORY)
  target_compile_definitions(sonde_cuda PRIVATE SONDE_CUDA_TOOLKIT="${cuda_programs}/..")
  install(TARGETS sonde_cuda LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()

# A method is a folder whose CMakeLists.txt calls sonde_add_method().
sonde_add_subdirectories()
add_subdirectory(../filters filters)
if(NOT SKBUILD)
  add_subdirectory(../examples/c examples)
endif()

if(sonde_kernels_alone AND SONDE_BUILD_TESTS)
  add_subdirectory(../tests/kernels tests/kernels)
  add_subdirectory(../tests/stages tests/stages)
  add_subdirectory(../tests/bench tests/bench)
  add_subdirectory(../tests/fuzz tests/fuzz)
endif()
