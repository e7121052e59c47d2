# Expands the proxy files in xml/. In them, and in a fragment,
#
#     <SondeFragment file="quantity" name="T1" label="T1" default="0" help="..." />
#
# stands for xml/fragments/quantity.xml, with @name@ and so on replaced by the attributes.

function(sonde_expand_fragments text result)
  while(text MATCHES "<SondeFragment([ \n]+[a-z_]+=\"[^\"]*\")+[ \n]*/>")
    set(element "${CMAKE_MATCH_0}")
    string(REGEX MATCH "file=\"([^\"]*)\"" unused "${element}")
    set(path "${SONDE_ROOT}/filters/old/xml/fragments/${CMAKE_MATCH_1}.xml")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
    file(READ "${path}" fragment)
    while(fragment MATCHES "@([a-z_]+)@")
      set(attribute "${CMAKE_MATCH_1}")
      if(NOT element MATCHES "[ \n]${attribute}=\"([^\"]*)\"")
        message(FATAL_ERROR "${element} lacks the attribute ${attribute}.")
      endif()
      string(REPLACE "@${attribute}@" "${CMAKE_MATCH_1}" fragment "${fragment}")
    endwhile()
    string(REPLACE "${element}" "${fragment}" text "${text}")
  endwhile()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# Sets RESULT to the expanded files.
function(sonde_expand_proxies result)
  file(GLOB sources CONFIGURE_DEPENDS "${SONDE_ROOT}/filters/old/xml/*.xml")
  set(files)
  foreach(source IN LISTS sources)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
    get_filename_component(name "${source}" NAME)
    set(expanded "${CMAKE_CURRENT_BINARY_DIR}/old/${name}")
    file(READ "${source}" text)
    sonde_expand_fragments("${text}" text)
    file(WRITE "${expanded}.new" "${text}")
    file(COPY_FILE "${expanded}.new" "${expanded}" ONLY_IF_DIFFERENT)
    list(APPEND files "${expanded}")
  endforeach()
  set(${result} "${files}" PARENT_SCOPE)
endfunction()
