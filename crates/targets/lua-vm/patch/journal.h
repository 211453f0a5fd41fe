/* Sends the standard libraries' calls to the outside world through journal.c, while a run is recorded. */

#include <dlfcn.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int hsx_getc(FILE *file);
int hsx_ungetc(int byte, FILE *file);
size_t hsx_fread(void *data, size_t size, size_t count, FILE *file);
char *hsx_fgets(char *line, int size, FILE *file);
size_t hsx_fwrite(const void *data, size_t size, size_t count, FILE *file);
int hsx_fprintf(FILE *file, const char *format, ...);
int hsx_fflush(FILE *file);
int hsx_fseeko(FILE *file, off_t offset, int whence);
off_t hsx_ftello(FILE *file);
int hsx_setvbuf(FILE *file, char *buffer, int mode, size_t size);
int hsx_ferror(FILE *file);
int hsx_feof(FILE *file);
int hsx_clearerr(FILE *file);
FILE *hsx_fopen(const char *path, const char *mode);
FILE *hsx_freopen(const char *path, const char *mode, FILE *file);
FILE *hsx_tmpfile(void);
FILE *hsx_popen(const char *command, const char *mode);
int hsx_fclose(FILE *file);
int hsx_pclose(FILE *file);
int hsx_system(const char *command);
int hsx_remove(const char *path);
int hsx_rename(const char *from, const char *to);
int hsx_mkstemp(char *name);
int hsx_close(int descriptor);
time_t hsx_time(time_t *unused);
clock_t hsx_clock(void);
char *hsx_setlocale(int category, const char *name);
void *hsx_dlopen(const char *path, int flags);

#if defined(LUA_LIB)

#define hsx_route(name, ...) (hsx_process.recorder ? hsx_##name(__VA_ARGS__) : name(__VA_ARGS__))

/* A recorded read can be left for another point in time, so it holds no lock. */
#define l_getc(file) (hsx_process.recorder ? hsx_getc(file) : getc_unlocked(file))
#define l_lockfile(file) (hsx_process.recorder ? (void)0 : flockfile(file))
#define l_unlockfile(file) (hsx_process.recorder ? (void)0 : funlockfile(file))

#undef getc
#undef fread
#undef fwrite
#undef fprintf
#undef ferror
#undef feof
#undef clearerr

#define getc(...) hsx_route(getc, __VA_ARGS__)
#define ungetc(...) hsx_route(ungetc, __VA_ARGS__)
#define fread(...) hsx_route(fread, __VA_ARGS__)
#define fgets(...) hsx_route(fgets, __VA_ARGS__)
#define fwrite(...) hsx_route(fwrite, __VA_ARGS__)
#define fprintf(...) hsx_route(fprintf, __VA_ARGS__)
#define fflush(...) hsx_route(fflush, __VA_ARGS__)
#define fseeko(...) hsx_route(fseeko, __VA_ARGS__)
#define ftello(...) hsx_route(ftello, __VA_ARGS__)
#define setvbuf(...) hsx_route(setvbuf, __VA_ARGS__)
#define ferror(...) hsx_route(ferror, __VA_ARGS__)
#define feof(...) hsx_route(feof, __VA_ARGS__)
#define clearerr(file) (hsx_process.recorder ? (void)hsx_clearerr(file) : clearerr(file))
#define fopen(...) hsx_route(fopen, __VA_ARGS__)
#define freopen(...) hsx_route(freopen, __VA_ARGS__)
#define tmpfile() hsx_route(tmpfile, )
#define popen(...) hsx_route(popen, __VA_ARGS__)
#define fclose(...) hsx_route(fclose, __VA_ARGS__)
#define pclose(...) hsx_route(pclose, __VA_ARGS__)
#define system(...) hsx_route(system, __VA_ARGS__)
#define remove(...) hsx_route(remove, __VA_ARGS__)
#define rename(...) hsx_route(rename, __VA_ARGS__)
#define mkstemp(...) hsx_route(mkstemp, __VA_ARGS__)
#define close(...) hsx_route(close, __VA_ARGS__)
#define time(...) hsx_route(time, __VA_ARGS__)
#define clock() hsx_route(clock, )
#define setlocale(...) hsx_route(setlocale, __VA_ARGS__)
#define dlopen(...) hsx_route(dlopen, __VA_ARGS__)
/* The past still points into a module. */
#define dlclose(library) (hsx_process.recorder ? 0 : dlclose(library))

#endif
