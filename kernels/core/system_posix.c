/* core/system.h on Linux and macOS. */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE /* NOLINT(*reserved-identifier) */
#include "core/system.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <locale.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>
#ifdef __linux__
#include <sys/xattr.h>
#elif defined(__APPLE__)
#include <xlocale.h>
#endif

/* ---- Memory ---- */

void* sonde_aligned_memory(size_t alignment, size_t bytes) {
  return aligned_alloc(alignment, bytes);
}

void sonde_free_aligned(void* memory) { free(memory); }

void sonde_prefer_huge_pages(void* memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#else
  (void)memory, (void)bytes;
#endif
}

double sonde_untouched_bytes(void* memory, size_t bytes) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), pages = bytes / page;
  char* first = (char*)memory - (uintptr_t)memory % page;
  unsigned char resident[4096];
  size_t untouched = 0;
  for (size_t done = 0; done < pages; done += sizeof resident) {
    const size_t count = pages - done < sizeof resident ? pages - done : sizeof resident;
    if (mincore(first + done * page, count * page, (void*)resident) != 0)
      break;
    for (size_t i = 0; i < count; ++i)
      untouched += !(resident[i] & 1);
  }
  return (double)(untouched * page);
}

double sonde_physical_memory(void) {
  const long pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? (double)pages * (double)sysconf(_SC_PAGESIZE) : INFINITY;
}

double sonde_free_address_space(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return INFINITY;
  char pages_in_use[64];
  sonde_read_start("/proc/self", "statm", pages_in_use, sizeof pages_in_use);
  return (double)limit.rlim_cur - strtod(pages_in_use, NULL) * (double)sysconf(_SC_PAGESIZE);
}

/* ---- The process ---- */

void sonde_machine_name(char* name, size_t bytes) {
  memset(name, 0, bytes);
  gethostname(name, bytes - 1);
}

int sonde_online_cores(void) { return (int)sysconf(_SC_NPROCESSORS_ONLN); }

bool sonde_allowed_cores(uint8_t* bits, size_t bytes) {
#ifdef __linux__
  cpu_set_t sets[4];
  if (sched_getaffinity(0, sizeof sets, sets) != 0)
    return false;
  for (size_t core = 0; core < 8 * bytes; ++core)
    bits[core / 8] |= (uint8_t)(!!CPU_ISSET_S(core, sizeof sets, sets) << core % 8);
  return true;
#else
  (void)bits, (void)bytes;
  return false;
#endif
}

void sonde_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  pthread_atfork(before, in_parent, in_child);
}

bool sonde_start_deaf_thread(pthread_t* thread, void* (*run)(void*)) {
  sigset_t every, before;
  sigfillset(&every);
  pthread_sigmask(SIG_SETMASK, &every, &before);
  const bool has_started = pthread_create(thread, NULL, run, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return has_started;
}

double sonde_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool sonde_error_stream_is_terminal(void) { return isatty(STDERR_FILENO); }

uint64_t sonde_read_start(const char* folder, const char* name, char* text, size_t bytes) {
  char path[SONDE_PATH_BYTES];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  struct stat facts = {0};
  const ssize_t length = file >= 0 && fstat(file, &facts) == 0 ? read(file, text, bytes - 1) : 0;
  text[length > 0 ? length : 0] = '\0';
  if (file >= 0)
    close(file);
  return facts.st_ino;
}

/* ---- Libraries ---- */

void* sonde_open_library(const char* path, const char** fault) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  *fault = library ? "" : dlerror();
  return library;
}

void* sonde_library_symbol(void* library, const char* name) { return dlsym(library, name); }

void sonde_path_beside_library(const char* name, char path[SONDE_PATH_BYTES]) {
  Dl_info self;
  const char* slash = dladdr(sonde_path_separators, &self) ? strrchr(self.dli_fname, '/') : NULL;
  snprintf(path, SONDE_PATH_BYTES, "%.*s%s", slash ? (int)(slash - self.dli_fname + 1) : 0,
           slash ? self.dli_fname : "", name);
}

/* ---- Text ---- */

static locale_t plain_locale;

__attribute__((constructor)) static void make_plain_locale(void) {
  plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

sonde_locale sonde_use_plain_locale(void) { return (sonde_locale){uselocale(plain_locale)}; }
void sonde_restore_locale(sonde_locale before) { uselocale(before.handle); }

int64_t sonde_utf8_length(char* bytes, int64_t count) {
  iconv_t decoder = iconv_open("UTF-8", "UTF-8");
  if ((intptr_t)decoder == -1)
    return -1;
  size_t left = (size_t)count;
  for (bool goes_on = true; goes_on;) {
    char decoded[4096], *next = decoded;
    size_t room = sizeof decoded, part = left < sizeof decoded ? left : sizeof decoded;
    const size_t given = part;
    iconv(decoder, &bytes, &part, &next, &room);
    left -= given - part;
    goes_on = part < given;
  }
  iconv_close(decoder);
  return count - (int64_t)left;
}

/* ---- Reading files and folders ---- */

const char sonde_path_separators[] = "/";

sonde_file_facts sonde_facts_of_file(const char* path) {
  struct stat facts;
  if (stat(path, &facts) != 0)
    return (sonde_file_facts){SONDE_NO_FILE};
  return (sonde_file_facts){S_ISREG(facts.st_mode) ? SONDE_PLAIN_FILE : SONDE_OTHER_FILE,
                            facts.st_size, facts.st_mtime};
}

bool sonde_file_exists(const char* path) { return lstat(path, &(struct stat){0}) == 0; }

bool sonde_resolve_path(const char* path, char resolved[SONDE_PATH_BYTES]) {
  return realpath(path, resolved) != NULL;
}

FILE* sonde_open_file(const char* path, const char* mode) { return fopen(path, mode); }
bool sonde_seek(FILE* file, int64_t offset) { return fseeko(file, offset, SEEK_SET) == 0; }
gzFile sonde_open_gzip(const char* path) { return gzopen(path, "rb"); }

sonde_folder* sonde_open_folder(const char* path) { return (sonde_folder*)opendir(path); }

const char* sonde_next_in_folder(sonde_folder* folder) {
  const struct dirent* entry = readdir((DIR*)folder);
  return entry ? entry->d_name : NULL;
}

void sonde_close_folder(void* folder) { closedir(folder); }

/* ---- Replacing files ---- */

/* A link stays a link, also one to a file that is not there yet. */
const char* sonde_follow_links(const char* path, char target[SONDE_PATH_BYTES]) {
  const int most_links = 40;
  if (snprintf(target, SONDE_PATH_BYTES, "%s%s", *path == '/' ? "" : "./", path) >=
      SONDE_PATH_BYTES)
    return strerror(ENAMETOOLONG);
  char next[SONDE_PATH_BYTES];
  for (int links = 0; links < most_links; ++links) {
    const ssize_t length = readlink(target, next, sizeof next);
    if (length <= 0)
      return NULL;
    char* end = *next == '/' ? target : strrchr(target, '/') + 1;
    if (end - target + length >= SONDE_PATH_BYTES)
      return strerror(ENAMETOOLONG);
    memcpy(end, next, (size_t)length);
    end[length] = '\0';
  }
  return strerror(ELOOP);
}

bool sonde_may_write(const char* path) { return access(path, W_OK) == 0; }

const char* sonde_flush_file(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const char* reason = file < 0 || fsync(file) != 0 ? strerror(errno) : NULL;
  if (file >= 0)
    close(file);
  return reason;
}

/* With an access list, the mode's bits for the group are a mask, and not the group's rights. */
static void copy_access_list(const char* target, int file) {
#ifdef __linux__
  const char* name = "system.posix_acl_access";
  char list[8192];
  const ssize_t bytes = getxattr(target, name, list, sizeof list);
  if (bytes > 0)
    fsetxattr(file, name, list, (size_t)bytes, 0);
  else
    fremovexattr(file, name);
#else
  (void)target, (void)file;
#endif
}

/* Only root can keep the owner, and only a member the group. */
const char* sonde_copy_rights(const char* target, const char* draft) {
  struct stat old, own;
  if (stat(target, &old) != 0)
    return NULL;
  const int file = open(draft, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0)
    return strerror(errno);
  const bool keeps_group = fchown(file, old.st_uid, old.st_gid) == 0 ||
                           (fstat(file, &own) == 0 && own.st_gid == old.st_gid) ||
                           fchown(file, (uid_t)-1, old.st_gid) == 0;
  const bool is_harmless = keeps_group || (old.st_mode >> 3 & 07) == (old.st_mode & 07);
  if (is_harmless) {
    copy_access_list(target, file);
    fchmod(file, old.st_mode & 07777);
  }
  close(file);
  return is_harmless ? NULL
                     : "it would lose its group, of which you are no member, so remove it first";
}

const char* sonde_replace_file(const char* target, const char* draft) {
  return rename(draft, target) == 0 ? NULL : strerror(errno);
}

void sonde_remove_file(const char* path) { unlink(path); }

unsigned long sonde_user_number(void) { return geteuid(); }
bool sonde_make_hidden_folder(const char* path) {
  return mkdir(path, 0700) == 0 || errno == EEXIST;
}
void sonde_remove_folder(const char* path) { rmdir(path); }

/* Between its creation and its lock, another writer may take the file for a dead one. */
int sonde_create_lock(char* path) {
  const int lock = mkstemp(path);
  if (lock < 0)
    return -1;
  fcntl(lock, F_SETFD, FD_CLOEXEC);
  if ((flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && access(path, F_OK) == 0)
    return lock;
  close(lock);
  errno = ENOENT;
  return -1;
}

int sonde_take_lock(const char* path, bool* is_certain) {
  const int lock = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  *is_certain = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0;
  if (lock < 0 || *is_certain || errno != EWOULDBLOCK)
    return lock;
  close(lock);
  return -1;
}

void sonde_drop_lock(int lock, const char* path) {
  if (path)
    unlink(path);
  close(lock);
}

/* Some file systems give all files one owner, so a file of the user's own is the measure. */
bool sonde_is_own_folder(const char* path, int lock) {
  struct stat facts, own;
  return lstat(path, &facts) == 0 && fstat(lock, &own) == 0 && S_ISDIR(facts.st_mode) &&
         facts.st_uid == own.st_uid;
}
