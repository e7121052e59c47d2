# The stages, readers and writers, as part of libsonde. vtk/ belongs to the ParaView plugin.
file(GLOB sources CONFIGURE_DEPENDS */*.c)

# A stage is found by the line that defines its kind, so that adding one touches no list.
set(stage_list "")
foreach(source IN LISTS sources)
  file(STRINGS "${source}" definitions REGEX "^const sonde_stage_kind [a-z0-9_]+ =")
  foreach(definition IN LISTS definitions)
    string(REGEX REPLACE "^const sonde_stage_kind ([a-z0-9_]+).*" "STAGE(\\1)\n" entry "${definition}")
    string(APPEND stage_list "${entry}")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT stage_list.h CONTENT "${stage_list}")

add_library(sonde_filter_settings INTERFACE)
target_include_directories(sonde_filter_settings INTERFACE "${SONDE_ROOT}")
target_compile_definitions(sonde_filter_settings INTERFACE _XOPEN_SOURCE=700)
target_link_libraries(sonde_filter_settings INTERFACE sonde_kernel_settings sonde_libraries)

add_library(sonde_filters OBJECT ${sources})
target_include_directories(sonde_filters PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sonde_filters PRIVATE sonde_filter_settings)
target_link_libraries(sonde PRIVATE "$<BUILD_INTERFACE:sonde_filters>")
target_sources(sonde PRIVATE $<TARGET_OBJECTS:sonde_filters>)

# For tests of what libsonde hides: the same objects, in an archive.
get_target_property(parts sonde SOURCES)
list(FILTER parts INCLUDE REGEX "TARGET_OBJECTS")
add_library(sonde_whole STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:sonde> ${parts})
target_link_libraries(sonde_whole PUBLIC sonde_filter_settings sonde_fftw ${CMAKE_DL_LIBS})
target_include_directories(sonde_whole PUBLIC "${SONDE_ROOT}/kernels/include")
add_dependencies(sonde_whole sonde)
