# The programs that the Python tests in this folder run.
add_executable(mhd_problems mhd_problems.c)
target_link_libraries(mhd_problems PRIVATE mhd_solver)

add_executable(host_c host.c)
target_compile_options(host_c PRIVATE ${SONDE_WARNINGS})
target_link_libraries(host_c PRIVATE Sonde::insitu m)

find_package(MPI QUIET COMPONENTS Fortran)
if(TARGET Sonde::insitu_fortran AND MPI_Fortran_FOUND)
  add_executable(host_fortran host.f90)
  target_compile_options(host_fortran PRIVATE ${SONDE_WARNINGS})
  target_link_libraries(host_fortran PRIVATE Sonde::insitu_fortran MPI::MPI_Fortran)
endif()
