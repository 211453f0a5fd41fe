/* The C library as a recorded script sees it.

   In the present each call is made, and its result noted. In the past the result is recalled and the
   call is not made, so a FILE is only a number there, and the real ones stay as the present left them. */

#include "lprefix.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "lua.h"

#include "journal.h"

/* What `admit` answers. An evaluation that will be undone is refused whatever could not be. */
enum { PERFORM, RECALL, REFUSE };
/* What a call changes: nothing, the state of its file, or the world. */
enum { NOTHING, ITS_FILE, THE_WORLD };

#define recorder (*hsx_process.recorder)

#define JOURNALED(type, failure, file, effect, call) \
  struct __attribute__((packed)) { type value; unsigned char error; } result = {failure, EPERM}; \
  int verdict = recorder.admit(file, effect); \
  if (verdict == PERFORM) { \
    result.value = (call); \
    result.error = errno; \
    recorder.note(&result, sizeof result); \
  } \
  else if (verdict == RECALL) recorder.recall(&result, sizeof result); \
  errno = result.error

#define RETURN_JOURNALED(...) { JOURNALED(__VA_ARGS__); return result.value; }

/* For what a call has written through a pointer. */
static void carry(int verdict, void *data, size_t size) {
  int error = errno;
  if (verdict == PERFORM) recorder.note(data, size);
  else if (verdict == RECALL) recorder.recall(data, size);
  errno = error;
}

/* Replay prints nothing, so a new future may print what it likes. */
static int effect_of_writing(FILE *file) {
  return file == stdout || file == stderr ? NOTHING : THE_WORLD;
}

/* A read that waits gives up when the debugger has an errand, which must not be run from within stdio. */
static int is_cut_short(FILE *file) {
  if (!recorder.is_interrupted()) return 0;
  clearerr(file);
  return 1;
}

/* One byte for each that is read, and three for the rare 0xFF and for the end. */
int hsx_getc(FILE *file) {
  unsigned char entry[3] = {0xFF, 1, EPERM};
  int verdict, byte = EOF;
  while ((verdict = recorder.admit(file, ITS_FILE)) == PERFORM && (byte = getc_unlocked(file)) == EOF
         && is_cut_short(file))
    recorder.attend();
  if (verdict == PERFORM) entry[0] = byte, entry[1] = byte == EOF, entry[2] = errno;
  carry(verdict, entry, 1);
  if (entry[0] != 0xFF) return entry[0];
  carry(verdict, entry + 1, 2);
  errno = entry[2];
  return entry[1] ? EOF : 0xFF;
}

/* Lua reads only bytes. Those that came before an interruption are an entry of their own. */
size_t hsx_fread(void *data, size_t size, size_t count, FILE *file) {
  size_t total = 0;
  for (;;) {
    char *rest = (char *)data + total;
    JOURNALED(size_t, 0, file, ITS_FILE, fread(rest, 1, size * count - total, file));
    char goes_on = verdict == PERFORM && is_cut_short(file);
    carry(verdict, rest, result.value);
    carry(verdict, &goes_on, 1);
    total += result.value;
    if (!goes_on) return total / size;
    recorder.attend();
  }
}

char *hsx_fgets(char *line, int size, FILE *file) {
  JOURNALED(size_t, 0, file, ITS_FILE, fgets(line, size, file) ? strlen(line) + 1 : 0);
  carry(verdict, line, result.value);
  return result.value ? line : NULL;
}

int hsx_fprintf(FILE *file, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  JOURNALED(int, -1, file, effect_of_writing(file), vfprintf(file, format, arguments));
  va_end(arguments);
  return result.value;
}

FILE *hsx_fopen(const char *path, const char *mode) {
  int only_reads = mode[0] == 'r' && !strchr(mode, '+');
  JOURNALED(FILE *, NULL, NULL, only_reads ? ITS_FILE : THE_WORLD, fopen(path, mode));
  if (verdict == PERFORM && only_reads && result.value) recorder.opened(result.value);
  errno = result.error;
  return result.value;
}

int hsx_mkstemp(char *name) {
  JOURNALED(int, -1, NULL, THE_WORLD, mkstemp(name));
  carry(verdict, name, strlen(name));
  return result.value;
}

char *hsx_setlocale(int category, const char *name) {
  if (!name) return setlocale(category, NULL);
  if (recorder.admit(NULL, THE_WORLD) == REFUSE) return NULL;
  recorder.barrier("os.setlocale", "");
  return setlocale(category, name);
}

void *hsx_dlopen(const char *path, int flags) {
  /* The caller asks dlerror why. */
  if (recorder.admit(NULL, THE_WORLD) == REFUSE) return dlopen("/", flags);
  hsx_process.has_modules = 1;
  recorder.barrier("the loading of ", path);
  return dlopen(path, flags);
}

size_t hsx_fwrite(const void *data, size_t size, size_t count, FILE *file)
  RETURN_JOURNALED(size_t, 0, file, effect_of_writing(file), fwrite(data, size, count, file))
int hsx_fflush(FILE *file) RETURN_JOURNALED(int, EOF, file, effect_of_writing(file), fflush(file))
int hsx_setvbuf(FILE *file, char *buffer, int mode, size_t size)
  RETURN_JOURNALED(int, EOF, file, effect_of_writing(file), setvbuf(file, buffer, mode, size))
int hsx_ungetc(int byte, FILE *file) RETURN_JOURNALED(int, EOF, file, ITS_FILE, ungetc(byte, file))
int hsx_fseeko(FILE *file, off_t offset, int whence)
  RETURN_JOURNALED(int, -1, file, ITS_FILE, fseeko(file, offset, whence))
off_t hsx_ftello(FILE *file) RETURN_JOURNALED(off_t, -1, file, ITS_FILE, ftello(file))
int hsx_ferror(FILE *file) RETURN_JOURNALED(char, 1, file, ITS_FILE, ferror(file) != 0)
int hsx_feof(FILE *file) RETURN_JOURNALED(char, 1, file, ITS_FILE, feof(file) != 0)
int hsx_clearerr(FILE *file) RETURN_JOURNALED(char, 0, file, ITS_FILE, (clearerr(file), 0))
FILE *hsx_freopen(const char *path, const char *mode, FILE *file)
  RETURN_JOURNALED(FILE *, NULL, file, ITS_FILE, freopen(path, mode, file))
int hsx_fclose(FILE *file) RETURN_JOURNALED(int, EOF, file, ITS_FILE, fclose(file))
FILE *hsx_tmpfile(void) RETURN_JOURNALED(FILE *, NULL, NULL, THE_WORLD, tmpfile())
FILE *hsx_popen(const char *command, const char *mode)
  RETURN_JOURNALED(FILE *, NULL, NULL, THE_WORLD, popen(command, mode))
int hsx_pclose(FILE *file) RETURN_JOURNALED(int, -1, file, THE_WORLD, pclose(file))
int hsx_system(const char *command) RETURN_JOURNALED(int, -1, NULL, THE_WORLD, system(command))
int hsx_remove(const char *path) RETURN_JOURNALED(int, -1, NULL, THE_WORLD, remove(path))
int hsx_rename(const char *from, const char *to) RETURN_JOURNALED(int, -1, NULL, THE_WORLD, rename(from, to))
int hsx_close(int descriptor) RETURN_JOURNALED(int, -1, NULL, THE_WORLD, close(descriptor))
time_t hsx_time(time_t *unused) RETURN_JOURNALED(time_t, -1, NULL, NOTHING, time(unused))
clock_t hsx_clock(void) RETURN_JOURNALED(clock_t, -1, NULL, NOTHING, clock())
