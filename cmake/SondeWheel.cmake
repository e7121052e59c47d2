# The libraries of the wheels: the components "python" and "cuda".

# The two wheels may come from different commits of one version, and share the kernels' structs.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS "${SONDE_ROOT}/kernels/*.h")
set(digest "")
foreach(header IN LISTS headers)
  file(SHA1 "${header}" part)
  string(SHA1 digest "${digest}${part}")
endforeach()
string(SUBSTRING "+${digest}" 0 13 SONDE_SOURCE_DIGEST)

add_subdirectory("${SONDE_ROOT}/kernels" kernels)

# A wheel holds no links, so the library has one name.
set_property(TARGET sonde PROPERTY VERSION)
set_property(TARGET sonde PROPERTY SOVERSION)
install(TARGETS sonde LIBRARY DESTINATION sonde COMPONENT python
                      RUNTIME DESTINATION sonde COMPONENT python)
install(FILES ${SONDE_SHIPPED_LIBRARIES} DESTINATION sonde COMPONENT python)
if(SONDE_ARCHIVES)
  install(DIRECTORY "${SONDE_ARCHIVES}/licences" DESTINATION sonde COMPONENT python)
endif()

if(SONDE_HAVE_CUDA)
  # That is where NVIDIA's wheel puts cuFFT.
  set_property(TARGET sonde_cuda APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib")
  install(TARGETS sonde_cuda LIBRARY DESTINATION sonde COMPONENT cuda)
elseif(SKBUILD_PROJECT_NAME MATCHES "cuda")
  message(FATAL_ERROR "The CUDA back end needs nvcc. Put it on the PATH, or use a wheel.")
endif()
