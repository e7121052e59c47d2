add_subdirectory(kernels)
add_subdirectory(stages)
add_subdirectory(bench)
add_subdirectory(fuzz)

# Each of these folders or files is one run of pytest, since pvpython is slow to start.
get_target_property(pvpython ParaView::pvpython LOCATION)
get_filename_component(paraview_programs "${pvpython}" DIRECTORY)
function(sonde_add_python_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "PRELOAD")
  add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/harness/with_expat_fix.sh"
             "${pvpython}" --dr -- run_pytest.py -q ${test_UNPARSED_ARGUMENTS}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set(environment
    "PV_PLUGIN_PATH=set:${SONDE_PLUGIN_DIR}"
    "PATH=path_list_prepend:${paraview_programs}"
    "SONDE_BUILD_DIR=set:${CMAKE_BINARY_DIR}"
    "SONDE_PARAVIEW_MPI=set:$<IF:$<BOOL:${PARAVIEW_USE_MPI}>,ON,OFF>"
    "OMP_WAIT_POLICY=set:passive")
  foreach(library IN LISTS test_PRELOAD)
    list(APPEND environment "LD_LIBRARY_PATH=path_list_append:$<TARGET_FILE_DIR:${library}>"
                            "LD_PRELOAD=path_list_append:$<TARGET_FILE_NAME:${library}>")
  endforeach()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION "${environment}" LABELS paraview)
endfunction()

add_library(failing_malloc MODULE harness/failing_malloc.c)
target_compile_options(failing_malloc PRIVATE ${SONDE_WARNINGS})
target_link_libraries(failing_malloc PRIVATE ${CMAKE_DL_LIBS})

sonde_add_python_test(contract contract --ignore=contract/test_ranks.py PRELOAD failing_malloc)
sonde_add_python_test(ranks contract/test_ranks.py)
# Beside another test, ranks that yield to each other take five times as long.
set_tests_properties(ranks PROPERTIES PROCESSORS 4)
sonde_add_python_test(filters filters)
sonde_add_python_test(gui gui)
sonde_add_python_test(release release)
sonde_add_python_test(plugin plugin)
if(TARGET Sonde::insitu)
  add_subdirectory(insitu)
  sonde_add_python_test(insitu insitu)
else()
  sonde_add_skipped_test(insitu "this ParaView has no MPI or no Catalyst")
endif()
