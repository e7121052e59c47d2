/* core/system.h on Windows 10 and later, with the Universal C Runtime. */
#define _CRT_RAND_S
#define WIN32_LEAN_AND_MEAN
#include "core/system.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <locale.h>
#include <share.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <wchar.h>
#include <windows.h>
#include <zlib.h>

/* ---- Memory ---- */

void* sonde_aligned_memory(size_t alignment, size_t bytes) {
  return _aligned_malloc(bytes, alignment);
}

void sonde_free_aligned(void* memory) { _aligned_free(memory); }

/* Large pages need a privilege that users do not have. */
void sonde_prefer_huge_pages(void* memory, size_t bytes) { (void)memory, (void)bytes; }

/* Windows commits a block as it is allocated. */
double sonde_untouched_bytes(void* memory, size_t bytes) {
  (void)memory, (void)bytes;
  return 0.0;
}

static MEMORYSTATUSEX memory_status(void) {
  MEMORYSTATUSEX status = {sizeof status};
  GlobalMemoryStatusEx(&status);
  return status;
}

double sonde_physical_memory(void) { return (double)memory_status().ullTotalPhys; }
double sonde_free_address_space(void) { return (double)memory_status().ullAvailPageFile; }

/* ---- The process ---- */

void sonde_machine_name(char* name, size_t bytes) {
  memset(name, 0, bytes);
  GetComputerNameA(name, &(DWORD){(DWORD)bytes});
}

int sonde_online_cores(void) { return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS); }

bool sonde_allowed_cores(uint8_t* bits, size_t bytes) {
  (void)bits, (void)bytes;
  return false;
}

/* Windows does not fork. */
void sonde_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  (void)before, (void)in_parent, (void)in_child;
}

bool sonde_start_deaf_thread(pthread_t* thread, void* (*run)(void*)) {
  return pthread_create(thread, NULL, run, NULL) == 0;
}

/* As a thread ends, MinGW frees its thread-local storage, and only then OpenMP's destructor reads
 * that and so ruins another thread's team. The linker sends MinGW's request here, and a few hundred
 * bytes stay behind for each thread. */
int __wrap___mingwthr_key_dtor(DWORD key, void (*destructor)(void*));
int __wrap___mingwthr_key_dtor(DWORD key, void (*destructor)(void*)) {
  (void)key, (void)destructor;
  return 0;
}

double sonde_seconds(void) {
  LARGE_INTEGER ticks, per_second;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&per_second);
  return (double)ticks.QuadPart / (double)per_second.QuadPart;
}

bool sonde_error_stream_is_terminal(void) {
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &(DWORD){0});
}

uint64_t sonde_read_start(const char* folder, const char* name, char* text, size_t bytes) {
  (void)folder, (void)name, (void)bytes;
  *text = '\0';
  return 0;
}

/* ---- Libraries: only the CUDA back end loads any, and it is built for Linux alone ---- */

void* sonde_open_library(const char* path, const char** fault) {
  (void)path;
  *fault = "there is none for Windows";
  return NULL;
}

void* sonde_library_symbol(void* library, const char* name) {
  (void)library, (void)name;
  return NULL;
}

void sonde_path_beside_library(const char* name, char path[SONDE_PATH_BYTES]) {
  (void)name;
  *path = '\0';
}

/* ---- Text ---- */

sonde_locale sonde_use_plain_locale(void) {
  const int mode = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
  wchar_t* name = _wcsdup(_wsetlocale(LC_ALL, NULL));
  if (name)
    setlocale(LC_ALL, "C");
  return (sonde_locale){name, mode};
}

void sonde_restore_locale(sonde_locale before) {
  if (before.handle)
    _wsetlocale(LC_ALL, before.handle);
  free(before.handle);
  _configthreadlocale(before.mode);
}

static int decode(const char* text, int bytes, wchar_t* wide, int room) {
  return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, bytes, wide, room);
}

/* The decoder does not tell where it stopped, so it gets one character at a time. */
int64_t sonde_utf8_length(char* bytes, int64_t count) {
  int64_t done = 0;
  for (int length = 1; length <= 4 && done + length <= count; ++length)
    if ((unsigned char)bytes[done] < 0x80 || decode(bytes + done, length, NULL, 0)) {
      done += length;
      length = 0;
    }
  return done;
}

/* ---- Paths ---- */

const char sonde_path_separators[] = "/\\:";

typedef struct wide_path {
  wchar_t text[SONDE_PATH_BYTES];
} wide_path;

/* Paths that start with one of these have no limit of 260 characters. */
static const wchar_t on_a_drive[] = L"\\\\?\\", on_a_server[] = L"\\\\?\\UNC\\";

static bool starts_with(const wchar_t* text, const wchar_t* start) {
  return wcsncmp(text, start, wcslen(start)) == 0;
}

/* Absolute. A path that is too long, or no UTF-8, becomes empty, and so names no file. */
static wide_path widened(const char* path) {
  wide_path given, full, result = {L""};
  const DWORD room = SONDE_PATH_BYTES - sizeof on_a_server / sizeof(wchar_t);
  const DWORD length = decode(path, -1, given.text, (int)room)
                           ? GetFullPathNameW(given.text, room, full.text, NULL)
                           : 0;
  if (length == 0 || length >= room)
    return result;
  const bool is_marked = starts_with(full.text, on_a_drive) || starts_with(full.text, L"\\\\.\\");
  const bool is_remote = !is_marked && starts_with(full.text, L"\\\\");
  wcscpy(result.text, is_marked ? L"" : is_remote ? on_a_server : on_a_drive);
  wcscat(result.text, full.text + (is_remote ? 2 : 0));
  return result;
}
#define WIDE(path) widened(path).text

static bool encode(const wchar_t* wide, char text[SONDE_PATH_BYTES]) {
  errno = ENAMETOOLONG;
  return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, SONDE_PATH_BYTES, NULL, NULL) > 0;
}

/* As a user writes it. */
static bool narrow(wchar_t* wide, char path[SONDE_PATH_BYTES]) {
  if (starts_with(wide, on_a_server)) {
    wide += wcslen(on_a_server) - 2;
    wide[0] = L'\\';
  } else if (starts_with(wide, on_a_drive) && wide[wcslen(on_a_drive) + 1] == L':') {
    wide += wcslen(on_a_drive);
  }
  return encode(wide, path);
}

/* Sets errno after a call of Windows has failed, and words it. */
static const char* last_failure(void) {
  const DWORD error = GetLastError();
  const bool is_absent = error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND ||
                         error == ERROR_BAD_NETPATH || error == ERROR_BAD_NET_NAME ||
                         error == ERROR_INVALID_DRIVE || error == ERROR_DELETE_PENDING;
  errno = is_absent                                                      ? ENOENT
          : error == ERROR_ACCESS_DENIED || error == ERROR_WRITE_PROTECT ? EACCES
          : error == ERROR_SHARING_VIOLATION                             ? EBUSY
          : error == ERROR_DISK_FULL                                     ? ENOSPC
          : error == ERROR_INVALID_NAME                                  ? EINVAL
                                                                         : EIO;
  return strerror(errno);
}

/* A file or a folder, beside all others who have it open. NULL on failure. */
static HANDLE open_existing(const char* path, DWORD access) {
  const HANDLE file =
      CreateFileW(WIDE(path), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                  OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
  if (file != INVALID_HANDLE_VALUE)
    return file;
  last_failure();
  return NULL;
}

/* ---- Reading files and folders ---- */

sonde_file_facts sonde_facts_of_file(const char* path) {
  const HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
  if (!file)
    return (sonde_file_facts){SONDE_NO_FILE};
  BY_HANDLE_FILE_INFORMATION facts = {0};
  const bool is_plain = GetFileType(file) == FILE_TYPE_DISK &&
                        GetFileInformationByHandle(file, &facts) &&
                        !(facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY);
  CloseHandle(file);
  const int64_t ticks_per_second = 10000000, seconds_from_1601_to_1970 = 11644473600;
  const int64_t ticks =
      (int64_t)facts.ftLastWriteTime.dwHighDateTime << 32 | facts.ftLastWriteTime.dwLowDateTime;
  return (sonde_file_facts){is_plain ? SONDE_PLAIN_FILE : SONDE_OTHER_FILE,
                            (int64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow,
                            ticks / ticks_per_second - seconds_from_1601_to_1970};
}

bool sonde_file_exists(const char* path) {
  return GetFileAttributesW(WIDE(path)) != INVALID_FILE_ATTRIBUTES;
}

/* Some drivers, as of RAM disks, cannot tell a file's final path. */
bool sonde_resolve_path(const char* path, char resolved[SONDE_PATH_BYTES]) {
  const HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
  if (!file)
    return false;
  wide_path final;
  const DWORD length = GetFinalPathNameByHandleW(file, final.text, SONDE_PATH_BYTES, 0);
  CloseHandle(file);
  if (length == 0 || length >= SONDE_PATH_BYTES)
    final = widened(path);
  return narrow(final.text, resolved);
}

/* With N, a child process does not inherit the file, which would keep it from being replaced. */
FILE* sonde_open_file(const char* path, const char* mode) {
  wchar_t wide_mode[8] = L"";
  decode(mode, -1, wide_mode, 6);
  return _wfopen(WIDE(path), wcscat(wide_mode, L"N"));
}

/* CFITSIO calls fopen(), which takes a path to be in the system's code page. The linker sends it
 * here instead. */
FILE* __wrap_fopen(const char* path, const char* mode);
FILE* __wrap_fopen(const char* path, const char* mode) { return sonde_open_file(path, mode); }

bool sonde_seek(FILE* file, int64_t offset) { return _fseeki64(file, offset, SEEK_SET) == 0; }
gzFile sonde_open_gzip(const char* path) { return gzopen_w(WIDE(path), "rb"); }

struct sonde_folder {
  HANDLE search;
  WIN32_FIND_DATAW next;
  bool has_next;
  char name[SONDE_PATH_BYTES];
};

sonde_folder* sonde_open_folder(const char* path) {
  sonde_folder* folder = malloc(sizeof *folder);
  if (!folder)
    return NULL;
  snprintf(folder->name, sizeof folder->name, "%s/*", path);
  folder->search = FindFirstFileW(WIDE(folder->name), &folder->next);
  folder->has_next = folder->search != INVALID_HANDLE_VALUE;
  if (folder->has_next)
    return folder;
  last_failure();
  free(folder);
  return NULL;
}

const char* sonde_next_in_folder(sonde_folder* folder) {
  if (!folder->has_next)
    return NULL;
  encode(folder->next.cFileName, folder->name);
  folder->has_next = FindNextFileW(folder->search, &folder->next);
  return folder->name;
}

void sonde_close_folder(void* folder) {
  FindClose(((sonde_folder*)folder)->search);
  free(folder);
}

/* ---- Replacing files ---- */

const char* sonde_follow_links(const char* path, char target[SONDE_PATH_BYTES]) {
  if (sonde_resolve_path(path, target))
    return NULL;
  wide_path full = widened(path);
  if (!*full.text)
    return "its path is too long, or no UTF-8";
  if (wcspbrk(wcsrchr(full.text, L'\\'), L"<>:\"|?*"))
    return "Windows allows none of < > : \" | ? * in a file's name";
  return narrow(full.text, target) ? NULL : strerror(errno);
}

bool sonde_may_write(const char* path) { return _waccess(WIDE(path), W_OK) == 0; }

const char* sonde_flush_file(const char* path) {
  const HANDLE file = open_existing(path, GENERIC_WRITE);
  if (!file)
    return strerror(errno);
  const char* reason = FlushFileBuffers(file) ? NULL : last_failure();
  CloseHandle(file);
  return reason;
}

/* A file system without access lists has none to copy. */
const char* sonde_copy_rights(const char* target, const char* draft) {
  DWORD bytes = 0;
  GetFileSecurityW(WIDE(target), DACL_SECURITY_INFORMATION, NULL, 0, &bytes);
  if (bytes == 0)
    return NULL;
  void* rights = malloc(bytes);
  if (!rights)
    return strerror(ENOMEM);
  if (GetFileSecurityW(WIDE(target), DACL_SECURITY_INFORMATION, rights, bytes, &bytes))
    SetFileSecurityW(WIDE(draft), DACL_SECURITY_INFORMATION, rights);
  free(rights);
  return NULL;
}

/* Virus scanners and the search index hold a new file open for a moment. */
const char* sonde_replace_file(const char* target, const char* draft) {
  const DWORD pause_ms = 50, most_attempts = 20;
  const wide_path from = widened(draft), to = widened(target);
  for (DWORD attempt = 0; attempt < most_attempts; ++attempt) {
    if (MoveFileExW(from.text, to.text, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
      return NULL;
    const char* reason = last_failure();
    if (errno != EACCES && errno != EBUSY)
      return reason;
    Sleep(pause_ms);
  }
  return "a program has it open, or you may not replace it";
}

void sonde_remove_file(const char* path) { DeleteFileW(WIDE(path)); }

/* A folder takes its rights from the one above it, so all who may write there can share it. */
unsigned long sonde_user_number(void) { return 0; }

bool sonde_is_own_folder(const char* path, int lock) {
  (void)lock;
  return !(GetFileAttributesW(WIDE(path)) & FILE_ATTRIBUTE_REPARSE_POINT);
}

bool sonde_make_hidden_folder(const char* path) {
  if (CreateDirectoryW(WIDE(path), NULL))
    SetFileAttributesW(WIDE(path), FILE_ATTRIBUTE_HIDDEN);
  else if (GetLastError() != ERROR_ALREADY_EXISTS)
    return !last_failure();
  return true;
}

void sonde_remove_folder(const char* path) { RemoveDirectoryW(WIDE(path)); }

static int open_alone(const char* path, int flags) {
  return _wsopen(WIDE(path), _O_RDWR | _O_NOINHERIT | flags, _SH_DENYRW, _S_IREAD | _S_IWRITE);
}

int sonde_create_lock(char* path) {
  unsigned number = 0;
  rand_s(&number);
  snprintf(path + strlen(path) - 6, 7, "%06x", number & 0xffffff);
  const int lock = open_alone(path, _O_CREAT | _O_EXCL);
  if (lock < 0 && errno == EEXIST)
    errno = ENOENT;
  return lock;
}

int sonde_take_lock(const char* path, bool* is_certain) {
  *is_certain = true;
  return open_alone(path, 0);
}

void sonde_drop_lock(int lock, const char* path) {
  _close(lock);
  if (path)
    sonde_remove_file(path);
}
