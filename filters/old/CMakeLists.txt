# One VTK module. Headers named vtk*.h are wrapped; the others are for C++ alone.
file(GLOB sources CONFIGURE_DEPENDS */*.cxx */*.c)
file(GLOB wrapped_headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */vtk*.h)
file(GLOB plain_headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" core/sonde*.h)
set(folders ${sources})
list(TRANSFORM folders REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES folders)
list(TRANSFORM folders REPLACE "(.+)" "$<BUILD_INTERFACE:\\1>")

vtk_module_add_module(Sonde::Filters FORCE_STATIC
  SOURCES ${sources} HEADERS ${wrapped_headers} NOWRAP_HEADERS ${plain_headers})
vtk_module_include(Sonde::Filters PUBLIC ${folders} PRIVATE "${SONDE_ROOT}/kernels")
vtk_module_compile_options(Sonde::Filters PRIVATE ${SONDE_WARNINGS})

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CFITSIO REQUIRED IMPORTED_TARGET GLOBAL cfitsio)
vtk_module_link(Sonde::Filters PUBLIC sonde PRIVATE OpenMP::OpenMP_CXX PkgConfig::CFITSIO ZLIB::ZLIB)

# Most of a file's time goes into VTK's headers, so a folder's files are compiled as one.
if(SONDE_UNITY)
  foreach(source IN LISTS sources)
    if(source MATCHES "/([^/]+)/[^/]+\\.cxx$")
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
    endif()
  endforeach()
  vtk_module_set_properties(Sonde::Filters UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endif()
