# Each bench_*.c is a program that times one method; run.py gathers them into the table.
add_library(sonde_bench_support STATIC measure.c)
target_link_libraries(sonde_bench_support PUBLIC sonde_test_data)

file(GLOB sources CONFIGURE_DEPENDS bench_*.c)
foreach(source IN LISTS sources)
  get_filename_component(program "${source}" NAME_WE)
  add_executable(${program} "${source}")
  target_link_libraries(${program} PRIVATE sonde_bench_support)
endforeach()
