# Writes the Python plugin to OUTPUT, with the target python_plugin. A cross build cannot load its
# own library, and names one for this machine in SONDE_DESCRIBING_LIBRARY.
function(sonde_add_python_plugin output)
  if(NOT Python_EXECUTABLE) # pip's build sets it
    find_program(Python_EXECUTABLE NAMES python3 python REQUIRED)
  endif()
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  set(library "$<IF:$<BOOL:${SONDE_DESCRIBING_LIBRARY}>,${SONDE_DESCRIBING_LIBRARY},$<TARGET_FILE:sonde>>")
  file(GLOB parts CONFIGURE_DEPENDS "${folder}/*.py" "${folder}/*.xml")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${Python_EXECUTABLE}" -B "${folder}/python_plugin.py" "${library}" "${output}"
    DEPENDS sonde ${parts} VERBATIM)
  add_custom_target(python_plugin ALL DEPENDS "${output}")
endfunction()
