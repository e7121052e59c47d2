cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_SOURCE_DIR}/cmake/SondeVersion.cmake")
project(Sonde VERSION ${SONDE_VERSION} LANGUAGES C CXX)
include("${CMAKE_CURRENT_SOURCE_DIR}/cmake/SondeProject.cmake")

# With components, ParaView's package fails on targets that Debian does not ship.
find_package(ParaView REQUIRED)
if(ParaView_VERSION VERSION_LESS 5.11)
  message(FATAL_ERROR "Sonde needs ParaView 5.11 or later, but ${ParaView_VERSION} was found.")
endif()

add_subdirectory(kernels)

set(BUILD_SHARED_LIBS ON)
paraview_plugin_scan(
  PLUGIN_FILES "${CMAKE_CURRENT_SOURCE_DIR}/plugin/paraview.plugin"
  PROVIDES_PLUGINS plugins
  ENABLE_BY_DEFAULT ON
  HIDE_PLUGINS_FROM_CACHE ON)
paraview_plugin_build(
  PLUGINS ${plugins}
  RUNTIME_DESTINATION "${CMAKE_INSTALL_BINDIR}"
  LIBRARY_DESTINATION "${CMAKE_INSTALL_LIBDIR}"
  LIBRARY_SUBDIRECTORY sonde
  ADD_INSTALL_RPATHS ON)
set(SONDE_PLUGIN_DIR "${CMAKE_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/sonde")

if(SONDE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
