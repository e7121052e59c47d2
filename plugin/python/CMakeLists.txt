# The Python package sonde: pure Python, with libsonde beside it. pip configures this folder alone.
cmake_minimum_required(VERSION 3.22)
if(NOT PROJECT_NAME)
  include("${CMAKE_CURRENT_SOURCE_DIR}/../../cmake/SondeVersion.cmake")
  project(Sonde VERSION ${SONDE_VERSION} LANGUAGES C)
  set(SONDE_BUILD_TESTS OFF)
  include("${CMAKE_CURRENT_SOURCE_DIR}/../../cmake/SondeProject.cmake")
  add_subdirectory(../../kernels kernels)

  # A wheel holds no links, so the library has one name.
  set_property(TARGET sonde PROPERTY VERSION)
  set_property(TARGET sonde PROPERTY SOVERSION)
  install(TARGETS sonde LIBRARY DESTINATION sonde COMPONENT python)
  if(SONDE_HAVE_CUDA)
    install(TARGETS sonde_cuda LIBRARY DESTINATION sonde COMPONENT python)
  endif()
  return()
endif()

# In a build of the plugin, python/ serves as PYTHONPATH.
set(package "${CMAKE_BINARY_DIR}/python/sonde")
file(REMOVE_RECURSE "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS sonde/*.py)
foreach(target IN LISTS modules ITEMS "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libsonde.so")
  get_filename_component(name "${target}" NAME)
  file(CREATE_LINK "${target}" "${package}/${name}" SYMBOLIC)
endforeach()
