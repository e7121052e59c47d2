# The plugin: the VTK class that hosts the stages, and proxies that follow from their tables.
file(GLOB generators CONFIGURE_DEPENDS "${SONDE_ROOT}/xml/*.py")
set(proxies "${CMAKE_CURRENT_BINARY_DIR}/proxies.xml")
add_custom_command(OUTPUT "${proxies}"
  COMMAND python3 -B "${SONDE_ROOT}/xml/proxies.py" $<TARGET_FILE:sonde> "${proxies}"
  DEPENDS sonde ${generators} VERBATIM)
set(colors "${SONDE_ROOT}/plugin/python/sonde/_paraview_presets.py")
set(presets "${CMAKE_CURRENT_BINARY_DIR}/presets.inc")
add_custom_command(OUTPUT "${presets}" COMMAND python3 -I -B "${colors}" "${presets}"
  DEPENDS "${colors}" VERBATIM)
file(GLOB host CONFIGURE_DEPENDS "${SONDE_ROOT}/filters/vtk/*.cxx")
set(sources sondeColors.cxx sondeCommands.cxx sondeOverlap.cxx sondeRival.cxx sondeSubsets.cxx
  sondeUnwritten.cxx ${host})

paraview_add_plugin(Sonde
  VERSION ${SONDE_VERSION}
  REQUIRED_ON_SERVER
  SERVER_MANAGER_XML "${proxies}" "${SONDE_ROOT}/xml/charts.xml" "${SONDE_ROOT}/xml/extractor.xml"
  SOURCES ${sources}
  EXTRA_INCLUDES sondeColors.h sondeCommands.h sondeRival.h sondeSubsets.h sondeUnwritten.h
  INITIALIZERS sonde::OfferColorPresets sonde::OfferStages sonde::ProtectSubsets
               sonde::RefusePythonPlugin sonde::ReportUnwrittenAtExit)
sonde_add_gate(Sonde sonde)
target_include_directories(Sonde PRIVATE "${SONDE_ROOT}/filters/vtk" "${SONDE_ROOT}/kernels"
  "${CMAKE_CURRENT_BINARY_DIR}")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${SONDE_WARNINGS}")
target_link_libraries(Sonde PRIVATE sonde ParaView::RemotingViews ParaView::VTKExtensionsFiltersGeneral
  ParaView::VTKExtensionsIOCore VTK::FiltersCore VTK::IOInfovis VTK::ParallelCore)
add_custom_target(proxies DEPENDS "${proxies}" "${presets}")
add_dependencies(Sonde proxies)
if(TARGET Sonde_doc) # the GUI's help, which ParaView makes from the proxies
  add_dependencies(Sonde_doc proxies)
endif()
if(SONDE_HAVE_CUDA)
  add_dependencies(Sonde sonde_cuda)
endif()

add_custom_target(reference COMMAND python3 -B "${SONDE_ROOT}/xml/reference.py"
                  $<TARGET_FILE:sonde> "${SONDE_ROOT}/docs/reference" VERBATIM)
