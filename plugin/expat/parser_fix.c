/* Preloaded, this lets ParaView before 5.13 read VTK XML files with appended data again.
 *
 * Its parser feeds Expat a tag in pieces and expects each to be parsed at once. Expat 2.6, and
 * Debian 12's updates of 2.5, put that off to guard against huge tokens. This turns the deferral
 * off for VTK's parsers, and for no others. */
#define _GNU_SOURCE /* dladdr */
#include <dlfcn.h>
#include <string.h>

typedef void* parser_creator(const char* encoding);
typedef unsigned char deferral_setter(void* parser, unsigned char enabled);

__attribute__((visibility("default"))) parser_creator XML_ParserCreate;

void* XML_ParserCreate(const char* encoding) {
  /* Python's modules bring Expat in a scope of their own, where RTLD_NEXT does not look. */
  void* expat = dlopen("libexpat.so.1", RTLD_LAZY | RTLD_NODELETE);
  if (!expat)
    return NULL;
  void* symbols[] = {dlsym(expat, "XML_ParserCreate"),
                     dlsym(expat, "XML_SetReparseDeferralEnabled")};
  dlclose(expat);
  parser_creator* create;
  deferral_setter* set_deferral;
  memcpy(&create, &symbols[0], sizeof create);
  memcpy(&set_deferral, &symbols[1], sizeof set_deferral);

  void* parser = create(encoding);
  Dl_info caller;
  if (parser && set_deferral && dladdr(__builtin_return_address(0), &caller) &&
      strstr(caller.dli_fname, "vtkIOXMLParser"))
    set_deferral(parser, 0);
  return parser;
}
