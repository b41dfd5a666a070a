/* hog eat MIB [SECONDS]   fills that much memory, keeps it for a while, and prints "fed".
 * hog spin [SECONDS]      uses that much processor time, or all that it can get.
 * hog forks               is a fork bomb that stops by itself, in case no limit does. It prints "full" or "unlimited".
 * hog say BYTES [ERRORS]  writes that many bytes to standard output, and to standard error. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { kMostProcesses = 300 };

static int eat(double mebibytes, double seconds) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  for (int count = 0; count < (int)mebibytes; ++count) {
    if (mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, flags | MAP_POPULATE, -1, 0) == MAP_FAILED) return 1;
  }
  usleep((useconds_t)(seconds * 1e6));
  return puts("fed") < 0;
}

static int spin(double seconds) {
  while (seconds == 0 || (double)clock() < seconds * CLOCKS_PER_SEC) {
    for (volatile int count = 0; count < 100000; ++count) continue;
  }
  return 0;
}

static int forks(void) {
  atomic_int* const shared = mmap(NULL, 2 * sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return 1;
  for (;;) {
    const int is_over = shared[0] >= kMostProcesses;
    const pid_t child = is_over ? -1 : fork();
    if (child == 0) ++shared[0];
    if (child >= 0) continue;
    if (shared[1]++ == 0) dprintf(STDOUT_FILENO, is_over ? "unlimited\n" : "full\n");
    usleep(50000);
  }
}

static void say(FILE* stream, double bytes) {
  for (long left = (long)bytes; left > 0; --left) putc_unlocked('x', stream);
}

int main(int argc, char** argv) {
  const double first = argc > 2 ? strtod(argv[2], NULL) : 0;
  const double second = argc > 3 ? strtod(argv[3], NULL) : 0;
  const char* const what = argc > 1 ? argv[1] : "";
  if (strcmp(what, "eat") == 0) return eat(first, second);
  if (strcmp(what, "spin") == 0) return spin(first);
  if (strcmp(what, "forks") == 0) return forks();
  if (strcmp(what, "say") != 0) return 2;
  say(stdout, first);
  say(stderr, second);
  return 0;
}
