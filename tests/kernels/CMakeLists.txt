# Each GROUP/test_*.c is a cmocka program that takes its back end as an argument.
find_package(ZLIB REQUIRED)
add_library(sonde_test_data STATIC support/data.c)
target_include_directories(sonde_test_data PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(sonde_test_data PRIVATE SONDE_DEFAULT_DATA="${SONDE_ROOT}/../shared/data")
target_link_libraries(sonde_test_data PUBLIC sonde sonde_kernel_settings PRIVATE ZLIB::ZLIB)

find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA IMPORTED_TARGET GLOBAL cmocka)
if(NOT CMOCKA_FOUND)
  sonde_add_skipped_test(kernels "cmocka is not installed")
  return()
endif()
add_library(sonde_test_support STATIC support/check.c support/full_gpu.c)
target_link_libraries(sonde_test_support PUBLIC sonde_test_data PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
target_compile_definitions(sonde_test_support PRIVATE
  SONDE_TEST_CUDA_IS_BUILT=$<BOOL:${SONDE_HAVE_CUDA}> SONDE_MOCK_DRIVER="$<TARGET_FILE:mock_driver>")

# It has the name of NVIDIA's driver, and so a folder of its own.
add_library(mock_driver SHARED support/mock_driver.c)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/mock")
target_include_directories(mock_driver PRIVATE . "${SONDE_ROOT}/kernels/include")
target_compile_options(mock_driver PRIVATE ${SONDE_WARNINGS})
add_dependencies(sonde_test_support mock_driver)

file(GLOB sources CONFIGURE_DEPENDS */test_*.c)
foreach(source IN LISTS sources)
  get_filename_component(program "${source}" NAME_WE)
  string(REGEX REPLACE "^test_" "" name "${program}")
  add_executable(${program} "${source}")
  target_link_libraries(${program} PRIVATE sonde_test_support)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
  set(backends ${SONDE_ISAS})
  if(name MATCHES "^(gpu_choice|host_program)$") # no numerics
    set(backends cpu)
  elseif(name STREQUAL "gpu_sharing")
    set(backends cuda)
  elseif(NOT name STREQUAL "lanes") # the GPU has no vector lanes
    list(APPEND backends cuda)
  endif()
  foreach(backend IN LISTS backends)
    add_test(NAME kernels.${name}.${backend} COMMAND ${program} ${backend})
    set_tests_properties(kernels.${name}.${backend} PROPERTIES LABELS kernels SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

target_link_libraries(test_gpu_choice PRIVATE mock_driver)
target_link_libraries(test_host_program PRIVATE sonde_fftw)

foreach(precision f32 f64)
  sonde_add_lane_variants(test_lanes lane_probe ${precision} support/lane_probe.c)
endforeach()

# One quick case of each method must pass while the GPU is full.
foreach(case azimuth.heliographic beamformer.compounding bloch_signal.a_gradient
    continuum_pieces.processes dave4vm.a_turning dem.given_errors design.a_slice_off doppler.the_gate
    euv.processes flow.two_lobes leaf_lights.two_slabs
    matching.a_small_shift mriq.q_sums phase_graph.shims
    coils.every_regulariser reconstruction.the_plan relaxation.decays stokes_image.blocks
    stokes_inversion.a_clean stokes_synthesis.coincident strain.a_closed_cycle stratified.six
    tracking.small_images ultrasound_echo.twice ultrasound_field.loss warp.vectors)
  string(REPLACE "." ";" parts ${case})
  list(GET parts 0 name)
  list(GET parts 1 start)
  add_test(NAME kernels.${name}.full-gpu COMMAND test_${name} full-gpu "${start}*")
  set_tests_properties(kernels.${name}.full-gpu PROPERTIES LABELS kernels)
endforeach()
