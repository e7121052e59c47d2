# Writes the package's __init__.pyi into `folder`. A cross build cannot load its own library, and
# names one for this machine in SONDE_DESCRIBING_LIBRARY.
function(sonde_add_stubs folder)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  set(library "$<TARGET_FILE:sonde>")
  set(library_source sonde)
  if(SONDE_DESCRIBING_LIBRARY)
    set(library "${SONDE_DESCRIBING_LIBRARY}")
    set(library_source "${SONDE_DESCRIBING_LIBRARY}")
  endif()
  add_custom_command(OUTPUT "${folder}/__init__.pyi"
    COMMAND "${Python_EXECUTABLE}" -B "${here}/stubs.py" "${library}" "${folder}/__init__.pyi"
    DEPENDS "${library_source}" "${here}/stubs.py" "${here}/../../xml/catalogue.py"
            "${here}/sonde/__init__.py" "${here}/sonde/_kind.py" "${here}/sonde/_help.py"
    VERBATIM)
  add_custom_target(sonde_stubs ALL DEPENDS "${folder}/__init__.pyi")
endfunction()
