# The adaptor: libsonde_insitu for C, and libsonde_insitu_fortran with the module sonde_insitu.
add_library(sonde_insitu SHARED insitu.cxx sondeBorrowedArray.cxx sondeCatalyst.cxx
  sondeMeetings.cxx sondeMesh.cxx sondePython.cxx)
add_library(Sonde::insitu ALIAS sonde_insitu)
set_target_properties(sonde_insitu PROPERTIES
  VERSION ${SONDE_VERSION} SOVERSION 1 EXPORT_NAME insitu)
target_include_directories(sonde_insitu
  PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  PRIVATE "${SONDE_ROOT}/filters/vtk")
target_compile_options(sonde_insitu PRIVATE ${SONDE_WARNINGS})
target_compile_definitions(sonde_insitu PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX
  SONDE_PLUGIN_FROM_LIBRARY="sonde/Sonde/Sonde${CMAKE_SHARED_MODULE_SUFFIX}")
target_link_libraries(sonde_insitu
  PUBLIC sonde MPI::MPI_C
  PRIVATE ParaView::PythonCatalyst ParaView::RemotingServerManager VTK::ParallelMPI
          VTK::Python VTK::PythonInterpreter VTK::vtksys ${CMAKE_DL_LIBS})
# ParaView's libraries leave it to the program to link Python. It must be the one beside them, not
# the first on the PATH.
get_target_property(paraview_library ParaView::PythonCatalyst LOCATION)
get_filename_component(paraview_libraries "${paraview_library}" DIRECTORY)
find_library(SONDE_PYTHON_LIBRARY "python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}"
             HINTS "${paraview_libraries}" REQUIRED)
target_link_libraries(sonde_insitu PRIVATE
  "-Wl,--push-state,--no-as-needed" "${SONDE_PYTHON_LIBRARY}" "-Wl,--pop-state")
add_dependencies(sonde_insitu Sonde)
sonde_install_library(sonde_insitu)
sonde_install_pkg_config(sonde_insitu "Virtual instruments: the in-situ adaptor" sonde)
install(DIRECTORY include/sonde TYPE INCLUDE)

if(CMAKE_Fortran_COMPILER)
  set(modules "${CMAKE_BINARY_DIR}/include")
  add_library(sonde_insitu_fortran STATIC sonde_insitu.F90)
  add_library(Sonde::insitu_fortran ALIAS sonde_insitu_fortran)
  set_target_properties(sonde_insitu_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${modules}" EXPORT_NAME insitu_fortran)
  target_include_directories(sonde_insitu_fortran PUBLIC "$<BUILD_INTERFACE:${modules}>")
  target_compile_options(sonde_insitu_fortran PRIVATE ${SONDE_WARNINGS})
  target_link_libraries(sonde_insitu_fortran PUBLIC sonde_insitu)
  sonde_install_library(sonde_insitu_fortran)
  install(FILES "${modules}/sonde_insitu.mod" TYPE INCLUDE)
endif()
