/* What ParaView loads in a plugin's place. It opens the plugin only for the right ParaView.
 *
 * The plugin cannot check that itself. Opening it brings in the libraries of the ParaView that it
 * was built against, and beside another version's they crash as they start. So this file links to
 * no ParaView, and finds the host's functions by their mangled names. */
#define _GNU_SOURCE /* dladdr, RTLD_DEFAULT */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void any_function(void);
typedef void* instance_getter(void);
typedef int version_getter(void);
typedef const char* path_getter(void);
typedef void error_shower(const char* text);

__attribute__((visibility("default"))) instance_getter pv_plugin_instance;

static any_function* function_of(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  any_function* function;
  memcpy(&function, &symbol, sizeof function);
  return function;
}

/* ParaView goes on without a plugin that gives no instance. */
static void* give_up(const char* message) {
  error_shower* show =
      (error_shower*)function_of(RTLD_DEFAULT, "_Z31vtkOutputWindowDisplayErrorTextPKc");
  if (show)
    show(message);
  else
    fputs(message, stderr);
  return NULL;
}

static void* refuse(const char* path, const char* reason) {
  char message[PATH_MAX + 640];
  snprintf(message, sizeof message,
           "%s was not loaded. It was built for ParaView %d.%d, %s. Use that ParaView, build Sonde "
           "against this one, or load Sonde's Python plugin.\n",
           path, BUILT_MAJOR, BUILT_MINOR, reason);
  return give_up(message);
}

static void* yield_to(const char* rival, const char* path) {
  char message[2 * PATH_MAX + 256];
  snprintf(message, sizeof message,
           "%s was not loaded. Sonde's Python plugin, %s, is loaded already, and has the same "
           "stages. Load only one of the two.\n",
           path, rival);
  return give_up(message);
}

/* -1 under plain Python, which keeps ParaView's functions out of sight. */
static int host_version(const char* getter) {
  version_getter* get = (version_getter*)function_of(RTLD_DEFAULT, getter);
  return get ? get() : -1;
}

void* pv_plugin_instance(void) {
  static const char anchor = 0;
  Dl_info self;
  char gate[PATH_MAX], plugin[PATH_MAX + sizeof BUILT_ENDING], reason[400];
  if (!dladdr(&anchor, &self) || !realpath(self.dli_fname, gate))
    return refuse("Sonde's plugin", "and cannot find its own folder");

  const int major = host_version("_ZN17vtkSMProxyManager15GetVersionMajorEv"),
            minor = host_version("_ZN17vtkSMProxyManager15GetVersionMinorEv");
  snprintf(reason, sizeof reason, "but this is ParaView %d.%d", major, minor);
  if ((major >= 0 && major != BUILT_MAJOR) || (minor >= 0 && minor != BUILT_MINOR))
    return refuse(gate, reason);
  if (!dlopen(BUILT_CORE, RTLD_LAZY | RTLD_NOLOAD))
    return refuse(gate, "but this is another version or build, without " BUILT_CORE);

  /* It is never closed: its observers and its exit handler outlive ParaView's list of plugins. */
  snprintf(plugin, sizeof plugin, "%s" BUILT_ENDING, gate);
  void* library = dlopen(plugin, RTLD_LAZY | RTLD_GLOBAL);
  instance_getter* instance =
      library ? (instance_getter*)function_of(library, "pv_plugin_instance") : NULL;
  path_getter* rival = instance ? (path_getter*)function_of(library, "sonde_loaded_rival") : NULL;
  if (rival && rival())
    return yield_to(rival(), gate);
  if (instance)
    return instance();
  snprintf(reason, sizeof reason, "and does not open here (%s)", dlerror());
  return refuse(gate, reason);
}
