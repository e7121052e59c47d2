/* All that Sonde asks of the operating system, beyond ISO C and the basics of POSIX threads. A
 * build has one file that answers: system_posix.c for Linux and macOS, or system_windows.c.
 *
 * Paths are UTF-8 on Windows. Unless it says otherwise, a call that fails sets errno. */
#ifndef SONDE_CORE_SYSTEM_H
#define SONDE_CORE_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum {
  SONDE_PATH_BYTES = 4096
};

/* ---- Memory ---- */

/* `bytes` is a multiple of `alignment`. free() does not take the result. */
void* sonde_aligned_memory(size_t alignment, size_t bytes);
void sonde_free_aligned(void* memory);
void sonde_prefer_huge_pages(void* memory, size_t bytes);
/* The part of a block that the system still counts as free. */
double sonde_untouched_bytes(void* memory, size_t bytes);
/* The machine's RAM, in bytes. */
double sonde_physical_memory(void);
/* The bytes after which an allocation fails outright. Infinite without such a limit. */
double sonde_free_address_space(void);

/* ---- The process ---- */

void sonde_machine_name(char* name, size_t bytes);
int sonde_online_cores(void);
/* Sets a bit for each core that this thread may run on. False if the system does not tell. */
bool sonde_allowed_cores(uint8_t* bits, size_t bytes);
/* As pthread_atfork(). */
void sonde_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
/* Starts a thread that takes none of the host's signals. */
bool sonde_start_deaf_thread(pthread_t* thread, void* (*run)(void*));
/* On a clock that never jumps. */
double sonde_seconds(void);
bool sonde_error_stream_is_terminal(void);
/* The start of a file in which Linux tells of a process, or an empty text. Gives the file's number
 * on its file system. */
uint64_t sonde_read_start(const char* folder, const char* name, char* text, size_t bytes);

/* ---- Libraries, which are never unloaded ---- */

/* NULL on failure, and then `fault` says why. */
void* sonde_open_library(const char* path, const char** fault);
void* sonde_library_symbol(void* library, const char* name);
/* The path of a file in libsonde's own folder. */
void sonde_path_beside_library(const char* name, char path[SONDE_PATH_BYTES]);

/* ---- Text ---- */

typedef struct sonde_locale {
  void* handle;
  int mode;
} sonde_locale;

/* Gives this thread the "C" locale, whose decimal mark is a point, and returns the one before. */
sonde_locale sonde_use_plain_locale(void);
void sonde_restore_locale(sonde_locale before);
/* The bytes up to the first that is not UTF-8. -1 if memory ran out. */
int64_t sonde_utf8_length(char* bytes, int64_t count);

/* ---- Reading files and folders ---- */

typedef enum sonde_file_kind {
  SONDE_NO_FILE, /* errno has the reason */
  SONDE_PLAIN_FILE,
  SONDE_OTHER_FILE /* a folder, a device or a pipe */
} sonde_file_kind;

typedef struct sonde_file_facts {
  sonde_file_kind kind;
  int64_t bytes;
  int64_t changed; /* as time() counts */
} sonde_file_facts;

/* The characters that end the folder's part of a path. */
extern const char sonde_path_separators[];

/* Of the file that a path leads to. */
sonde_file_facts sonde_facts_of_file(const char* path);
/* A link counts, wherever it leads. */
bool sonde_file_exists(const char* path);
/* The one spelling of an existing path. */
bool sonde_resolve_path(const char* path, char resolved[SONDE_PATH_BYTES]);

/* As fopen(), as fseek() from the start, and as zlib's gzopen() for reading. */
FILE* sonde_open_file(const char* path, const char* mode);
bool sonde_seek(FILE* file, int64_t offset);
struct gzFile_s* sonde_open_gzip(const char* path);

typedef struct sonde_folder sonde_folder;
sonde_folder* sonde_open_folder(const char* path);
/* A name that holds until the next call. NULL after the last. */
const char* sonde_next_in_folder(sonde_folder* folder);
void sonde_close_folder(void* folder);

/* ---- Replacing files. A text that these give is the reason of their failure; else NULL. ---- */

/* Where writing to `path` would go. The result names a folder, and may not exist yet. */
const char* sonde_follow_links(const char* path, char target[SONDE_PATH_BYTES]);
bool sonde_may_write(const char* path);
/* Brings a closed file to the disk. */
const char* sonde_flush_file(const char* path);
/* Gives `draft` the rights of `target`, if that exists. */
const char* sonde_copy_rights(const char* target, const char* draft);
/* In one step: a failure leaves `target` as it was. */
const char* sonde_replace_file(const char* target, const char* draft);
void sonde_remove_file(const char* path);

unsigned long sonde_user_number(void);
/* Also true if it is there already. */
bool sonde_make_hidden_folder(const char* path);
/* Only an empty one. */
void sonde_remove_folder(const char* path);

/* A lock is an open file. The system drops the lock when its process ends. */

/* Fills in the six Xs that end `path`. -1 on failure, with ENOENT if another try may succeed. */
int sonde_create_lock(char* path);
/* -1 if it is gone or a process holds it. `is_certain` is false on a file system without locks. */
int sonde_take_lock(const char* path, bool* is_certain);
/* Removes its file too, unless `path` is NULL. */
void sonde_drop_lock(int lock, const char* path);
/* Whether a folder belongs to the user who has created `lock` in it. */
bool sonde_is_own_folder(const char* path, int lock);

#endif
