# Options and settings for the whole project. Include it right after project().
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
get_filename_component(SONDE_ROOT "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(CMAKE_INSTALL_LIBDIR lib) # as in the build folder, so that the launcher serves both
include(GNUInstallDirs)
include(CheckLanguage)

option(SONDE_CUDA "Build the CUDA back end if nvcc is found" ON)
option(SONDE_PORTABLE "Build one portable CPU variant instead of the x86-64 levels" OFF)
option(SONDE_BUILD_TESTS "Build the tests and benchmarks" ON)
option(SONDE_WERROR "Treat compiler warnings as errors" OFF)
option(SONDE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SONDE_FUZZ "Link the parsers' tests to libFuzzer; needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
foreach(language C CXX CUDA)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
option(CMAKE_INSTALL_RPATH_USE_LINK_PATH "Find libraries where they were at build time" ON)

set(SONDE_HAVE_CUDA OFF)
if(SONDE_CUDA AND NOT SONDE_SANITIZE)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # Turing, Ampere and Ada, Hopper; later GPUs compile the last one's PTX.
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    endif()
    enable_language(CXX CUDA)
    set(SONDE_HAVE_CUDA ON)
  else()
    message(STATUS "Sonde: nvcc was not found, so only the CPU back end is built")
  endif()
endif()

if(SONDE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1 -O2)
  add_link_options(-fsanitize=address,undefined)
endif()

set(SONDE_WARNINGS
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>"
  "$<$<COMPILE_LANGUAGE:C>:-Wno-missing-field-initializers>" # a row leaves out what it does not need
  "$<$<COMPILE_LANGUAGE:C>:-Wpedantic;-Wvla;-Wmissing-prototypes>"
  "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wall;-Wextra>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall>")
if(SONDE_WERROR)
  list(APPEND SONDE_WARNINGS
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>" "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()

if(SONDE_BUILD_TESTS)
  enable_testing()
endif()

# Stands in for a group of tests that cannot be built, so that its absence is reported.
function(sonde_add_skipped_test name reason)
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endfunction()

# Adds every folder here that has a CMakeLists.txt.
macro(sonde_add_subdirectories)
  file(GLOB sonde_lists CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt")
  foreach(sonde_list IN LISTS sonde_lists)
    get_filename_component(sonde_folder "${sonde_list}" DIRECTORY)
    add_subdirectory("${sonde_folder}")
  endforeach()
endmacro()
