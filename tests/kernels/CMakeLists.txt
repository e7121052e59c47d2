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
  SONDE_TEST_CUDA_IS_BUILT=$<BOOL:${SONDE_HAVE_CUDA}>)

file(GLOB sources CONFIGURE_DEPENDS */test_*.c)
foreach(source IN LISTS sources)
  get_filename_component(program "${source}" NAME_WE)
  string(REGEX REPLACE "^test_" "" name "${program}")
  add_executable(${program} "${source}")
  target_link_libraries(${program} PRIVATE sonde_test_support)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
  set(backends ${SONDE_ISAS})
  if(NOT name STREQUAL "lanes") # the GPU has no vector lanes
    list(APPEND backends cuda)
  endif()
  foreach(backend IN LISTS backends)
    add_test(NAME kernels.${name}.${backend} COMMAND ${program} ${backend})
    set_tests_properties(kernels.${name}.${backend} PROPERTIES LABELS kernels SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

foreach(precision f32 f64)
  sonde_add_lane_variants(test_lanes lane_probe ${precision} support/lane_probe.c)
endforeach()

# One quick case of each method must pass while the GPU is full.
foreach(case azimuth.heliographic beamformer.compounding bloch_signal.a_gradient
    continuum_pieces.processes dem.given_errors design.a_slice_off doppler.the_gate
    euv.processes matching.a_small_shift mriq.q_sums reconstruction.the_plan stokes_image.blocks
    stokes_inversion.a_clean stokes_synthesis.coincident strain.a_closed_cycle
    tracking.small_images ultrasound_echo.twice ultrasound_field.loss)
  string(REPLACE "." ";" parts ${case})
  list(GET parts 0 name)
  list(GET parts 1 start)
  add_test(NAME kernels.${name}.full-gpu COMMAND test_${name} full-gpu "${start}*")
  set_tests_properties(kernels.${name}.full-gpu PROPERTIES LABELS kernels)
endforeach()
