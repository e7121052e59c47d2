# What is installed beside the libraries, and the packages that CPack makes of it all.
install(PROGRAMS sonde TYPE BIN)
install(DIRECTORY plugin/launcher DESTINATION share/sonde/plugin)
install(DIRECTORY examples DESTINATION share/sonde PATTERN __pycache__ EXCLUDE
        PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/sonde)
install(FILES README.md LICENSE DESTINATION share/doc/sonde)
# ParaView's CMake installs the archives that are already part of the plugin.
install(CODE [[
  set(libraries "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib")
  file(REMOVE "${libraries}/libSondeFiltersCS.a" "${libraries}/sonde/Sonde/libSondeFilters.a")
]])

add_custom_target(installable DEPENDS gui)
foreach(target solar_mhd sonde_insitu_fortran)
  if(TARGET ${target})
    add_dependencies(installable ${target})
  endif()
endforeach()

# A plugin loads only into the ParaView that it was built against.
set(paraview_release ${ParaView_VERSION_MAJOR}.${ParaView_VERSION_MINOR})
math(EXPR next_minor "${ParaView_VERSION_MINOR} + 1")
set(CPACK_PACKAGE_NAME sonde)
set(CPACK_PACKAGE_FILE_NAME sonde-${SONDE_VERSION}-paraview${paraview_release}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Virtual instruments for ParaView")
set(CPACK_PACKAGE_DESCRIPTION "Solar, MR and ultrasound instruments and their inverses as pipeline stages.")
set(CPACK_PACKAGE_CONTACT "The Sonde project")
set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS
  "paraview (>= ${paraview_release})" "paraview (<< ${ParaView_VERSION_MAJOR}.${next_minor})"
  python3-paraview python3-numpy)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-matplotlib, openmpi-bin, xvfb, xauth, libgl1-mesa-dri")
include(CPack)
