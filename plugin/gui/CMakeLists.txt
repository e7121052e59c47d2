# A plugin of its own, so that servers and simulations do not load Qt.
paraview_plugin_add_auto_start(CLASS_NAME pqSondeAbort STARTUP Start SHUTDOWN Stop
  INTERFACES interfaces SOURCES generated)
paraview_add_plugin(SondeAbort
  VERSION ${SONDE_VERSION}
  REQUIRED_ON_CLIENT
  UI_INTERFACES ${interfaces}
  SOURCES pqSondeAbort.cxx pqSondeAbort.h sondeKeyboard.cxx ${generated})
sonde_add_gate(SondeAbort sonde-gui)
target_link_libraries(SondeAbort PRIVATE ParaView::pqCore X11::X11)
set_source_files_properties(pqSondeAbort.cxx sondeKeyboard.cxx
  PROPERTIES COMPILE_OPTIONS "${SONDE_WARNINGS}")
