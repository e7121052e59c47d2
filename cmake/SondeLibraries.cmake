# Links libsonde to FFTW, CFITSIO, WCSLIB, HDF5, matio, libmd and zlib: the system's, or hidden
# copies from archives.
set(SONDE_ARCHIVES "" CACHE PATH "A prefix that packaging/dependencies.sh has filled")
option(SONDE_OWN_FFTW "Link a private copy of the system's FFTW if its archives are found" ON)
set(libraries fftw3f fftw3 cfitsio wcs hdf5 matio md z)

if(NOT SONDE_ARCHIVES)
  set(missing "")
  foreach(library IN LISTS libraries)
    find_library(SONDE_${library}_LIBRARY ${library} PATH_SUFFIXES hdf5/serial)
    if(NOT SONDE_${library}_LIBRARY)
      list(APPEND missing lib${library})
    endif()
  endforeach()
  foreach(header fftw3 fitsio cel hdf5 matio md5 zlib)
    find_path(SONDE_${header}_FOLDER ${header}.h PATH_SUFFIXES cfitsio wcslib hdf5/serial)
    list(APPEND header_folders "${SONDE_${header}_FOLDER}")
    if(NOT SONDE_${header}_FOLDER)
      list(APPEND missing ${header}.h)
    endif()
  endforeach()
endif()

# The header of an HDF5 that was built for MPI includes MPI's own, though Sonde makes no such call.
if(NOT SONDE_ARCHIVES AND NOT missing)
  file(GLOB hdf5_settings "${SONDE_hdf5_FOLDER}/H5pubconf*.h")
  foreach(file IN LISTS hdf5_settings)
    file(STRINGS "${file}" hdf5_has_mpi REGEX "^#define H5_HAVE_PARALLEL 1")
    if(hdf5_has_mpi)
      find_package(MPI REQUIRED COMPONENTS C)
      list(APPEND header_folders ${MPI_C_INCLUDE_DIRS})
    endif()
  endforeach()
endif()

# pip's users may have no root, and expect it to bring what is needed.
if(missing)
  set(status 1)
  if(SKBUILD AND EXISTS /etc/debian_version)
    message(STATUS "Sonde: building FFTW, CFITSIO and the other libraries from this system's source packages")
    set(SONDE_ARCHIVES "${CMAKE_BINARY_DIR}/dependencies")
    execute_process(COMMAND "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}" bash
      "${SONDE_ROOT}/packaging/dependencies.sh" "${SONDE_ARCHIVES}/sources" "${SONDE_ARCHIVES}"
      RESULT_VARIABLE status)
  endif()
  if(status)
    message(FATAL_ERROR "Sonde did not find ${missing}. Install FFTW, CFITSIO, WCSLIB, HDF5, "
      "matio, libmd and zlib with their headers (Debian: libfftw3-dev libcfitsio-dev wcslib-dev "
      "libhdf5-dev libmatio-dev libmd-dev zlib1g-dev; conda-forge: fftw cfitsio wcslib hdf5 "
      "libmatio libmd zlib), or use a wheel, which holds them.")
  endif()
endif()

if(SONDE_ARCHIVES)
  set(header_folders "${SONDE_ARCHIVES}/include" "${SONDE_ARCHIVES}/include/hdf5"
    "${SONDE_ARCHIVES}/include/wcslib")
  foreach(library IN LISTS libraries)
    set(SONDE_${library}_LIBRARY "${SONDE_ARCHIVES}/lib/lib${library}.a")
  endforeach()
  # Hidden, so that they never meet the host's copies. A DLL exports only what it names.
  target_link_options(sonde PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>")
endif()

# As archives, they must come before zlib on the linker's line.
add_library(Sonde::cfitsio UNKNOWN IMPORTED GLOBAL)
set_target_properties(Sonde::cfitsio PROPERTIES IMPORTED_LOCATION "${SONDE_cfitsio_LIBRARY}"
  INTERFACE_LINK_LIBRARIES "${SONDE_z_LIBRARY};Threads::Threads")
add_library(Sonde::hdf5 UNKNOWN IMPORTED GLOBAL)
set_target_properties(Sonde::hdf5 PROPERTIES IMPORTED_LOCATION "${SONDE_hdf5_LIBRARY}"
  INTERFACE_LINK_LIBRARIES "${SONDE_z_LIBRARY};${CMAKE_DL_LIBS};$<$<PLATFORM_ID:Windows>:shlwapi>")

add_library(sonde_libraries INTERFACE)
target_include_directories(sonde_libraries SYSTEM INTERFACE ${header_folders})
target_link_libraries(sonde_libraries INTERFACE
  Sonde::cfitsio "${SONDE_wcs_LIBRARY}" "${SONDE_matio_LIBRARY}" Sonde::hdf5
  "${SONDE_md_LIBRARY}" "${SONDE_z_LIBRARY}"
  $<$<PLATFORM_ID:Darwin>:iconv>)
target_link_libraries(sonde PRIVATE "$<BUILD_INTERFACE:sonde_libraries>")
add_library(sonde_fftw INTERFACE)
target_include_directories(sonde_fftw SYSTEM INTERFACE ${header_folders})
set(fftw "${SONDE_fftw3f_LIBRARY}" "${SONDE_fftw3_LIBRARY}")

# FFTW's planner, threads and wisdom are one for all who share the library. So Sonde takes a hidden
# copy from the system's archives too, where they fit into a shared library.
get_filename_component(fftw_folder "${SONDE_fftw3f_LIBRARY}" DIRECTORY)
set(own_fftw "${fftw_folder}/libfftw3f.a" "${fftw_folder}/libfftw3.a")
set(hide_fftw "-Wl,--exclude-libs,libfftw3f.a:libfftw3.a")
if(SONDE_OWN_FFTW AND NOT SONDE_ARCHIVES)
  include(CheckCSourceCompiles)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_FLAGS -fPIC)
  set(CMAKE_REQUIRED_INCLUDES ${header_folders})
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared ${hide_fftw})
  set(CMAKE_REQUIRED_LIBRARIES ${own_fftw} m)
  check_c_source_compiles("#include <fftw3.h>
    int main(void) { return !fftwf_plan_dft_r2c_2d(2, 2, 0, 0, 0) + !fftw_plan_dft_1d(2, 0, 0, 1, 0); }"
    SONDE_FFTW_ARCHIVES_LINK)
  cmake_pop_check_state()
endif()

if(SONDE_ARCHIVES)
  target_link_libraries(sonde PRIVATE ${fftw} m)
elseif(SONDE_OWN_FFTW AND SONDE_FFTW_ARCHIVES_LINK)
  target_link_libraries(sonde PRIVATE ${own_fftw} m)
  target_link_options(sonde PRIVATE ${hide_fftw})
else()
  find_library(FFTW_THREADS_LIBRARY fftw3f_threads HINTS "${fftw_folder}" REQUIRED)
  find_library(FFTW_DOUBLE_THREADS_LIBRARY fftw3_threads HINTS "${fftw_folder}" REQUIRED)
  list(PREPEND fftw "${FFTW_THREADS_LIBRARY}" "${FFTW_DOUBLE_THREADS_LIBRARY}")
  target_link_libraries(sonde PRIVATE ${fftw})
  set_source_files_properties(core/fft.c PROPERTIES COMPILE_DEFINITIONS SONDE_SHARES_FFTW)
endif()
target_link_libraries(sonde_fftw INTERFACE ${fftw}) # for tests
