/* Preloaded, this has a pvserver before 5.13 listen on SONDE_BIND_ADDRESS alone.
 *
 * Those releases have no --bind-address and listen on every network, although whoever connects can
 * run any code. Only VTK's sockets are changed, and not MPI's. */
#define _GNU_SOURCE /* dladdr, RTLD_NEXT */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef int binder(int socket, const struct sockaddr* address, socklen_t size);

/* By its symbol, since the header gives bind() an argument type that is not ISO C. */
__attribute__((visibility("default"))) binder bind_to_chosen_address __asm__("bind");

int bind_to_chosen_address(int socket, const struct sockaddr* address, socklen_t size) {
  void* symbol = dlsym(RTLD_NEXT, "bind");
  binder* system_bind;
  memcpy(&system_bind, &symbol, sizeof system_bind);

  const char* chosen = getenv("SONDE_BIND_ADDRESS");
  struct sockaddr_in narrowed;
  Dl_info caller;
  if (!chosen || size != sizeof narrowed || !dladdr(__builtin_return_address(0), &caller) ||
      !strstr(caller.dli_fname, "vtkCommonSystem"))
    return system_bind(socket, address, size);
  memcpy(&narrowed, address, size);
  if (inet_pton(AF_INET, chosen, &narrowed.sin_addr) != 1) {
    errno = EADDRNOTAVAIL;
    return -1;
  }
  return system_bind(socket, (const struct sockaddr*)&narrowed, size);
}
