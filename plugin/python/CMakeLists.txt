# The Python package sonde: pure Python, with libsonde beside it. pip configures this folder alone.
cmake_minimum_required(VERSION 3.22)
set(package "${CMAKE_BINARY_DIR}/python/sonde")
if(NOT PROJECT_NAME)
  include("${CMAKE_CURRENT_SOURCE_DIR}/../../cmake/SondeVersion.cmake")
  project(Sonde VERSION ${SONDE_VERSION} LANGUAGES C)
  set(SONDE_BUILD_TESTS OFF)
  include("${CMAKE_CURRENT_SOURCE_DIR}/../../cmake/SondeProject.cmake")
  include(SondeWheel)
  install(DIRECTORY "${package}" DESTINATION . COMPONENT python)
else() # python/ serves as PYTHONPATH
  file(REMOVE_RECURSE "${package}")
  file(MAKE_DIRECTORY "${package}")
  file(GLOB modules CONFIGURE_DEPENDS sonde/*.py sonde/py.typed)
  foreach(target IN LISTS modules ITEMS "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libsonde.so")
    get_filename_component(name "${target}" NAME)
    file(CREATE_LINK "${target}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()

# What follows from the stages' tables. A cross build cannot load its own library to read them.
set(SONDE_DESCRIBING_LIBRARY "" CACHE FILEPATH "In a cross build, a libsonde that runs here")
set(library "$<IF:$<BOOL:${SONDE_DESCRIBING_LIBRARY}>,${SONDE_DESCRIBING_LIBRARY},$<TARGET_FILE:sonde>>")
find_program(Python_EXECUTABLE NAMES python3 python REQUIRED) # pip has set it
file(GLOB generators CONFIGURE_DEPENDS "${SONDE_ROOT}/xml/*.*" stubs.py sonde/*.py)
add_custom_command(OUTPUT "${package}/__init__.pyi" "${package}/plugin/Sonde.xml"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${package}/plugin"
  COMMAND "${Python_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/stubs.py" "${library}"
          "${package}/__init__.pyi"
  COMMAND "${Python_EXECUTABLE}" -B "${SONDE_ROOT}/xml/python_plugin.py" "${library}"
          "${package}/plugin/Sonde.xml"
  DEPENDS sonde ${generators} VERBATIM)
add_custom_target(python_package ALL DEPENDS "${package}/__init__.pyi")
if(TARGET Sonde)
  add_dependencies(Sonde python_package)
endif()
