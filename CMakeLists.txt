cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_SOURCE_DIR}/cmake/SondeVersion.cmake")
project(Sonde VERSION ${SONDE_VERSION} LANGUAGES C CXX)
include("${CMAKE_CURRENT_SOURCE_DIR}/cmake/SondeProject.cmake")

check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()

include(SondeParaView)
add_subdirectory(kernels)

set(BUILD_SHARED_LIBS ON)
include(plugin/gate/gate.cmake)
# Builds the plugin of FOLDER into lib/DESTINATION.
function(sonde_build_plugin folder destination)
  paraview_plugin_scan(
    PLUGIN_FILES "${SONDE_ROOT}/${folder}/paraview.plugin"
    PROVIDES_PLUGINS plugins
    ENABLE_BY_DEFAULT ON
    HIDE_PLUGINS_FROM_CACHE ON)
  paraview_plugin_build(
    PLUGINS ${plugins}
    RUNTIME_DESTINATION "${CMAKE_INSTALL_BINDIR}"
    LIBRARY_DESTINATION "${CMAKE_INSTALL_LIBDIR}"
    LIBRARY_SUBDIRECTORY ${destination}
    ADD_INSTALL_RPATHS ON)
endfunction()

sonde_build_plugin(plugin/paraview sonde)
if(ParaView_VERSION VERSION_LESS 5.13)
  add_subdirectory(plugin/bind)
  add_subdirectory(plugin/expat)
endif()
find_package(X11 QUIET)
if(PARAVIEW_USE_QT AND X11_FOUND)
  sonde_build_plugin(plugin/gui sonde-gui)
  add_custom_target(gui DEPENDS Sonde SondeAbort)
else()
  add_custom_target(gui DEPENDS Sonde)
endif()
set(SONDE_PLUGIN_DIR "${CMAKE_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/sonde")

if(PARAVIEW_USE_MPI AND TARGET ParaView::PythonCatalyst)
  find_package(MPI REQUIRED COMPONENTS C)
  add_subdirectory(plugin/insitu)
  add_subdirectory(examples/insitu)
else()
  message(STATUS "Sonde: this ParaView lacks MPI or Catalyst, so the in-situ adaptor is not built")
endif()

add_subdirectory(plugin/python)
include(SondePackages)

if(SONDE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
