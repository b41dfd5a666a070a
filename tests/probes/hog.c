/* hog eat MIB [SECONDS]   fills that much memory, keeps it for a while, and prints "fed".
 * hog spin [SECONDS]      uses that much processor time, or all that it can get.
 * hog forks               is a fork bomb that stops by itself, in case no limit does. It prints "full" or "unlimited".
 * hog orphan MIB          eats in a second thread, once the first has ended.
 * hog vforks MIB          eats, and then has children that share its memory.
 * hog jitter              prints a line, reads one, and makes a socket while a timer's signals rain on it.
 * hog say BYTES [ERRORS]  writes that many bytes to standard output, and to standard error. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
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

static void* eat_late(void* mebibytes) {
  usleep(100000);
  _exit(eat(*(double*)mebibytes, 20));
}

static int orphan(double mebibytes) {
  static double amount;
  amount = mebibytes;
  pthread_t thread;
  if (pthread_create(&thread, NULL, eat_late, &amount) != 0) return 1;
  pthread_exit(NULL);
}

static int nap(void* unused) { return unused != NULL || usleep(600000) != 0; }

static int vforks(double mebibytes) {
  static _Alignas(16) char stack[64 << 10];
  int status = 1;
  if (eat(mebibytes, 0) == 0 && clone(nap, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) > 0)
    wait(&status);
  return status != 0;
}

static void ignore(int number) { (void)number; }

static int jitter(void) {
  const struct sigaction without_restart = {.sa_handler = ignore};
  const struct itimerval often = {{0, 1000}, {0, 1000}};
  const struct itimerval never = {{0, 0}, {0, 0}};
  if (dprintf(STDOUT_FILENO, "ready\n") < 0 || getchar() < 0) return 1;
  if (sigaction(SIGALRM, &without_restart, NULL) != 0 || setitimer(ITIMER_REAL, &often, NULL) != 0) return 1;
  const int made = socket(AF_INET, SOCK_STREAM, 0);
  setitimer(ITIMER_REAL, &never, NULL);
  return made < 0 && dprintf(STDOUT_FILENO, "alive\n") > 0 && sleep(20) == 0;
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
  if (strcmp(what, "orphan") == 0) return orphan(first);
  if (strcmp(what, "vforks") == 0) return vforks(first);
  if (strcmp(what, "jitter") == 0) return jitter();
  if (strcmp(what, "say") != 0) return 2;
  say(stdout, first);
  say(stderr, second);
  return 0;
}
