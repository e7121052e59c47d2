# Writes the Python plugin to OUTPUT, with the target python_plugin. Its generator loads libsonde,
# so a build for another system copies SONDE_PLUGIN_XML: the file is the same for all.
set(SONDE_PLUGIN_XML "" CACHE FILEPATH "Sonde.xml from a build of this source that can run here")

function(sonde_add_python_plugin output)
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  if(SONDE_PLUGIN_XML)
    add_custom_command(OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" -E copy "${SONDE_PLUGIN_XML}" "${output}"
      DEPENDS "${SONDE_PLUGIN_XML}" VERBATIM)
  else()
    if(NOT Python_EXECUTABLE) # pip's build sets it
      find_program(Python_EXECUTABLE NAMES python3 python REQUIRED)
    endif()
    file(GLOB parts CONFIGURE_DEPENDS "${folder}/*.py" "${folder}/*.xml")
    add_custom_command(OUTPUT "${output}"
      COMMAND "${Python_EXECUTABLE}" -B "${folder}/python_plugin.py" $<TARGET_FILE:sonde> "${output}"
      DEPENDS sonde ${parts} VERBATIM)
  endif()
  add_custom_target(python_plugin ALL DEPENDS "${output}")
endfunction()
