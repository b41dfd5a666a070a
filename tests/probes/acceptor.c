/* acceptor STEP...: a server that is its own client, and takes these steps in turn.
 *
 *   accept, accept4   through libc; a failure prints its errno's number
 *   raw               the same without libc
 *   show              prints whether it can read ./key, make a socket, and read www/page, as in 110
 *   fork STEP... end  a child takes those steps
 *   exec              executes itself, with the steps that are left
 *   wipe              overwrites its environment, as for a title
 *   thread, ask       starts a thread that waits; and has it show
 *   filtered          starts one that has a seccomp filter of its own
 *   race              eight threads accept at once; prints how many could then make a socket
 *   cancel            cancels a thread that waits in accept
 *   CALL:ARGUMENT     link:TARGET puts a link in the place of www; make:NAME makes a file */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kRacers = 8, kClients = 16 };

static int listener;
static int cue[2];
static pthread_barrier_t barrier;
static atomic_int unconfined;

static int is(const char* step, const char* name) { return strcmp(step, name) == 0; }

static void must(int has_worked) {
  if (!has_worked) exit(2);
}

static int works(int fd) { return fd >= 0 && close(fd) == 0; }
static int can_make_socket(void) { return works(socket(AF_INET, SOCK_DGRAM, 0)); }

static void show(void) {
  printf("%d%d%d\n", works(open("key", O_RDONLY)), can_make_socket(), works(open("www/page", O_RDONLY)));
}

static int listen_for(int clients) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  must(bind(fd, (struct sockaddr*)&address, size) == 0 && listen(fd, kClients) == 0);
  must(getsockname(fd, (struct sockaddr*)&address, &size) == 0);
  while (clients-- > 0)
    must(connect(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), (struct sockaddr*)&address, size) == 0);
  return fd;
}

static void take(const char* how) {
  struct sockaddr_storage peer = {0};
  struct sockaddr* const address = (struct sockaddr*)&peer;
  socklen_t size = sizeof peer;
  const int fd = is(how, "accept")    ? accept(listener, address, &size)
                 : is(how, "accept4") ? accept4(listener, address, &size, SOCK_NONBLOCK)
                                      : (int)syscall(SYS_accept4, listener, address, &size, 0);
  if (fd < 0) {
    printf("errno %d\n", errno);
    return;
  }
  must(size == sizeof(struct sockaddr_in) && peer.ss_family == AF_INET);
  must(((fcntl(fd, F_GETFL) & O_NONBLOCK) != 0) == is(how, "accept4"));
}

static void* wait_for_cue(void* has_filter) {
  const struct {
    unsigned short code, jumps;
    unsigned value;
  } allow_all = {6, 0, 0x7fff0000};
  const struct {
    unsigned short length;
    const void* code;
  } program = {1, &allow_all};
  must(has_filter == NULL || syscall(SYS_seccomp, 1, 0, &program) == 0);
  pthread_barrier_wait(&barrier);
  char byte = 0;
  must(read(cue[0], &byte, 1) == 1);
  show();
  return NULL;
}

static void* race(void* unused) {
  pthread_barrier_wait(&barrier);
  must(accept(listener, NULL, NULL) >= 0);
  unconfined += can_make_socket();
  return unused;
}

static void say(void* text) { puts(text); }

static void* wait_in_accept(void* fd) {
  pthread_cleanup_push(say, "cleaned up");
  pthread_barrier_wait(&barrier);
  accept(*(int*)fd, NULL, NULL);
  pthread_cleanup_pop(0);
  return NULL;
}

static void start(pthread_t* threads, int count, void* (*work)(void*), void* argument) {
  must(pthread_barrier_init(&barrier, NULL, (unsigned)count + 1) == 0);
  for (int i = 0; i < count; ++i) must(pthread_create(&threads[i], NULL, work, argument) == 0);
  pthread_barrier_wait(&barrier);
}

static void with_threads(const char* step) {
  static pthread_t threads[kRacers];
  if (is(step, "thread") || is(step, "filtered")) {
    must(pipe(cue) == 0);
    start(threads, 1, wait_for_cue, is(step, "filtered") ? cue : NULL);
  } else if (is(step, "ask")) {
    must(write(cue[1], "", 1) == 1 && pthread_join(threads[0], NULL) == 0);
  } else if (is(step, "race")) {
    start(threads, kRacers, race, NULL);
    for (int i = 0; i < kRacers; ++i) pthread_join(threads[i], NULL);
    printf("%d\n", unconfined);
  } else {
    must(is(step, "cancel"));
    int idle = listen_for(0);
    start(threads, 1, wait_in_accept, &idle);
    usleep(100000);
    void* result = NULL;
    must(pthread_cancel(threads[0]) == 0 && pthread_join(threads[0], &result) == 0 && result == PTHREAD_CANCELED);
  }
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  // After an exec it may be unable to make them.
  listener = fcntl(3, F_GETFD) >= 0 ? 3 : listen_for(kClients);
  for (int at = 1; at < argc; ++at) {
    const char* const step = argv[at];
    if (is(step, "accept") || is(step, "accept4") || is(step, "raw")) {
      take(step);
    } else if (is(step, "show")) {
      show();
    } else if (is(step, "fork")) {
      int status = 1;
      if (fork() == 0) continue;
      must(wait(&status) > 0 && status == 0);
      while (at < argc && !is(argv[at], "end")) ++at;
    } else if (is(step, "end")) {
      break;
    } else if (is(step, "exec")) {
      argv[at] = argv[0];
      must(execvp(argv[0], argv + at) == 0);
    } else if (is(step, "wipe")) {
      for (char** entry = environ; *entry != NULL; ++entry) memset(*entry, 'x', strlen(*entry));
    } else if (strncmp(step, "link:", 5) == 0) {
      must(rename("www", "old") == 0 && symlink(step + 5, "www") == 0);
    } else if (strncmp(step, "make:", 5) == 0) {
      must(works(open(step + 5, O_WRONLY | O_CREAT, 0666)));
    } else {
      with_threads(step);
    }
  }
  return 0;
}
