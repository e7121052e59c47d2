# Renames the plugin TARGET, of lib/DESTINATION, and puts gate.c in its place.
function(sonde_add_gate target destination)
  set(release ${ParaView_VERSION_MAJOR}.${ParaView_VERSION_MINOR})
  # With this ending, ParaView's search of a folder passes over it.
  set_target_properties(${target} PROPERTIES SUFFIX "${CMAKE_SHARED_MODULE_SUFFIX}.pv${release}")
  get_target_property(folder ${target} LIBRARY_OUTPUT_DIRECTORY)

  add_library(${target}_gate MODULE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/gate.c")
  set_target_properties(${target}_gate PROPERTIES
    PREFIX "" OUTPUT_NAME ${target} LIBRARY_OUTPUT_DIRECTORY "${folder}")
  target_compile_definitions(${target}_gate PRIVATE
    BUILT_MAJOR=${ParaView_VERSION_MAJOR} BUILT_MINOR=${ParaView_VERSION_MINOR}
    BUILT_ENDING=".pv${release}"
    BUILT_CORE="$<TARGET_SONAME_FILE_NAME:ParaView::RemotingCore>")
  target_compile_options(${target}_gate PRIVATE ${SONDE_WARNINGS})
  target_link_libraries(${target}_gate PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(${target} ${target}_gate)
  install(TARGETS ${target}_gate LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/${destination}/${target}")
endfunction()
