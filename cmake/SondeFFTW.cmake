# Links libsonde to FFTW, whose planner, threads and wisdom are one for all who share the library.
# So Sonde takes a hidden copy from the archives, where they fit into a shared library.
option(SONDE_OWN_FFTW "Link a private copy of FFTW if its archives are found" ON)
find_library(FFTW_LIBRARY fftw3f REQUIRED)
find_library(FFTW_DOUBLE_LIBRARY fftw3 REQUIRED)
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
target_include_directories(sonde SYSTEM PRIVATE "${FFTW_INCLUDE_DIR}")

get_filename_component(fftw_folder "${FFTW_LIBRARY}" DIRECTORY)
set(own_fftw "${fftw_folder}/libfftw3f.a" "${fftw_folder}/libfftw3.a")
set(hide_fftw "-Wl,--exclude-libs,libfftw3f.a:libfftw3.a")
if(SONDE_OWN_FFTW)
  include(CheckCSourceCompiles)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_FLAGS -fPIC)
  set(CMAKE_REQUIRED_INCLUDES "${FFTW_INCLUDE_DIR}")
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared ${hide_fftw})
  set(CMAKE_REQUIRED_LIBRARIES ${own_fftw} m)
  check_c_source_compiles("#include <fftw3.h>
    int main(void) { return !fftwf_plan_dft_r2c_2d(2, 2, 0, 0, 0) + !fftw_plan_dft_1d(2, 0, 0, 1, 0); }"
    SONDE_FFTW_ARCHIVES_LINK)
  cmake_pop_check_state()
endif()

set(SONDE_SHARED_FFTW "${FFTW_LIBRARY}" "${FFTW_DOUBLE_LIBRARY}")
if(SONDE_OWN_FFTW AND SONDE_FFTW_ARCHIVES_LINK)
  target_link_libraries(sonde PRIVATE ${own_fftw} m)
  target_link_options(sonde PRIVATE ${hide_fftw})
else()
  find_library(FFTW_THREADS_LIBRARY fftw3f_threads HINTS "${fftw_folder}" REQUIRED)
  find_library(FFTW_DOUBLE_THREADS_LIBRARY fftw3_threads HINTS "${fftw_folder}" REQUIRED)
  list(PREPEND SONDE_SHARED_FFTW "${FFTW_THREADS_LIBRARY}" "${FFTW_DOUBLE_THREADS_LIBRARY}")
  target_link_libraries(sonde PRIVATE ${SONDE_SHARED_FFTW})
  set_source_files_properties(core/fft.c PROPERTIES COMPILE_DEFINITIONS SONDE_SHARES_FFTW)
  # FFTW keeps pointers into its threads' library, which must not be unloaded with Sonde.
  target_link_options(sonde PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>")
endif()
