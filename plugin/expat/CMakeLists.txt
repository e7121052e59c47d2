add_library(sonde_expat_fix MODULE parser_fix.c)
target_compile_options(sonde_expat_fix PRIVATE ${SONDE_WARNINGS})
target_link_libraries(sonde_expat_fix PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(Sonde sonde_expat_fix)
install(TARGETS sonde_expat_fix LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")

add_executable(sonde_expat_probe probe.cxx)
set_target_properties(sonde_expat_probe PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/sonde")
target_compile_options(sonde_expat_probe PRIVATE ${SONDE_WARNINGS})
target_link_libraries(sonde_expat_probe PRIVATE VTK::CommonCore VTK::IOXMLParser)
add_dependencies(Sonde sonde_expat_probe)
install(TARGETS sonde_expat_probe RUNTIME DESTINATION libexec/sonde)
