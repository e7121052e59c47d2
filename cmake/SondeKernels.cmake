# How the kernels are compiled: once for each instruction set and precision, and for CUDA.
find_package(Threads REQUIRED)

add_library(sonde_kernel_settings INTERFACE)
target_include_directories(sonde_kernel_settings INTERFACE
  "${SONDE_ROOT}/kernels" "${SONDE_ROOT}/kernels/include")
# libsonde takes only a CUDA library with its own stamp.
target_compile_definitions(sonde_kernel_settings INTERFACE SONDE_VERSION_STRING="${SONDE_VERSION}"
  SONDE_BUILD_STAMP="${SONDE_VERSION}${SONDE_SOURCE_DIGEST}"
  "$<$<PLATFORM_ID:Windows>:SONDE_BUILDS_LIBRARY;_FILE_OFFSET_BITS=64;__USE_MINGW_ANSI_STDIO=1>")
target_compile_options(sonde_kernel_settings INTERFACE ${SONDE_WARNINGS}
  "$<$<COMPILE_LANGUAGE:C>:-fno-math-errno;-fsigned-char>"
  # On Windows, GCC aligns its stack to 16 bytes only, and yet spills wider vectors as if aligned.
  "$<$<AND:$<PLATFORM_ID:Windows>,$<C_COMPILER_ID:GNU>>:-Wa,-muse-unaligned-vector-move>"
  # Single-precision division and square root to 2 ulp, and denormals as on the CPU.
  "$<$<COMPILE_LANGUAGE:CUDA>:--ftz=true;--prec-div=false;--prec-sqrt=false;-lineinfo>")
if(APPLE) # Apple's compiler has no OpenMP threads, and a second libomp in a process aborts it
  target_compile_options(sonde_kernel_settings INTERFACE -fopenmp-simd -Wno-pass-failed)
else()
  find_package(OpenMP REQUIRED COMPONENTS C)
  target_link_libraries(sonde_kernel_settings INTERFACE OpenMP::OpenMP_C)
endif()
target_link_libraries(sonde_kernel_settings INTERFACE Threads::Threads m)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT SONDE_PORTABLE)
  set(SONDE_ISAS sse4 avx2 avx512 CACHE INTERNAL "")
  target_compile_definitions(sonde_kernel_settings INTERFACE SONDE_X86_VARIANTS)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(SONDE_ISAS neon CACHE INTERNAL "")
else()
  set(SONDE_ISAS portable CACHE INTERNAL "")
endif()

# Compiles SOURCES into TARGET once for each instruction set. PRECISION is f32 or f64.
function(sonde_add_lane_variants target name precision)
  set(flags_sse4 -march=x86-64-v2)
  set(flags_avx2 -march=x86-64-v3)
  set(flags_avx512 -march=x86-64-v4)
  foreach(isa IN LISTS SONDE_ISAS)
    set(variant ${name}_${precision}_${isa})
    add_library(${variant} OBJECT ${ARGN})
    target_compile_definitions(${variant} PRIVATE SONDE_ISA_SUFFIX=${isa}
      $<$<STREQUAL:${precision},f64>:SONDE_DOUBLE>)
    target_compile_options(${variant} PRIVATE ${flags_${isa}} -ffp-contract=fast -Wdouble-promotion)
    target_link_libraries(${variant} PRIVATE sonde_kernel_settings)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${variant}>)
  endforeach()
endfunction()

# Compiles CUDA SOURCES into TARGET. PRECISION is f32 or f64.
function(sonde_add_cuda_variant target name precision)
  set(variant ${name}_${precision}_cuda)
  add_library(${variant} OBJECT ${ARGN})
  target_compile_definitions(${variant} PRIVATE $<$<STREQUAL:${precision},f64>:SONDE_DOUBLE>)
  target_link_libraries(${variant} PRIVATE sonde_kernel_settings)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${variant}>)
endfunction()

# sonde_add_method(NAME SOURCES front.c... LANES driver.c... CUDA driver.cu... [PRECISIONS f32 f64])
function(sonde_add_method name)
  cmake_parse_arguments(PARSE_ARGV 1 method "" "" "SOURCES;LANES;CUDA;PRECISIONS")
  if(NOT method_PRECISIONS)
    set(method_PRECISIONS f32)
  endif()
  target_sources(sonde PRIVATE ${method_SOURCES})
  foreach(precision IN LISTS method_PRECISIONS)
    if(method_LANES)
      sonde_add_lane_variants(sonde sonde_${name} ${precision} ${method_LANES})
    endif()
    if(method_CUDA AND SONDE_HAVE_CUDA)
      sonde_add_cuda_variant(sonde_cuda sonde_${name} ${precision} ${method_CUDA})
    endif()
  endforeach()
endfunction()
