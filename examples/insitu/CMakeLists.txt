add_library(mhd_solver STATIC grid.c riemann.c step.c)
target_include_directories(mhd_solver PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(mhd_solver PUBLIC ${SONDE_WARNINGS} -fno-math-errno)
target_link_libraries(mhd_solver PUBLIC MPI::MPI_C m)
set_target_properties(mhd_solver PROPERTIES UNITY_BUILD ON) # so that the flux is inlined

add_executable(solar_mhd main.c atmosphere.c flare.c overturning.c)
target_link_libraries(solar_mhd PRIVATE mhd_solver Sonde::insitu)
set_target_properties(solar_mhd PROPERTIES INSTALL_RPATH "$ORIGIN/../../lib")
install(TARGETS solar_mhd DESTINATION libexec/sonde)
