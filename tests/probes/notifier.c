/* notifier SETTINGS: a daemon that talks to systemd through libsystemd. To each client of the socket that it was given,
 * it says the first line of SETTINGS, and whether it can read the file that the second names. SIGHUP makes it read them
 * again, and after SIGUSR1 it no longer feeds the watchdog. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

static char greeting[64];
static char secret[256];

static int load(const char* path) {
  FILE* const file = fopen(path, "re");
  if (file == NULL) return 0;
  const int is_whole = fscanf(file, "%63s %255s", greeting, secret) == 2;
  return fclose(file) == 0 && is_whole;
}

static void answer(int listener) {
  const int client = accept(listener, NULL, NULL);
  const int file = open(secret, O_RDONLY | O_CLOEXEC);
  dprintf(client, "%s %s\n", greeting, file >= 0 ? "free" : "confined");
  if (file >= 0) close(file);
  if (client >= 0) close(client);
}

int main(int argc, char** argv) {
  void* const library = dlopen("libsystemd.so.0", RTLD_NOW);
  if (argc != 2 || library == NULL || !load(argv[1])) return 2;
  int (*const notify)(int, const char*) = dlsym(library, "sd_notify");
  int (*const listen_fds)(int) = dlsym(library, "sd_listen_fds");
  int (*const watchdog_enabled)(int, uint64_t*) = dlsym(library, "sd_watchdog_enabled");
  uint64_t interval = 0;
  if (listen_fds(0) != 1 || watchdog_enabled(0, &interval) <= 0) return 3;

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  struct pollfd watched[] = {{3, POLLIN, 0}, {signalfd(-1, &signals, 0), POLLIN, 0}};
  syslog(LOG_INFO, "serving %s", greeting);
  notify(0, "READY=1");
  for (int is_feeding = 1;;) {
    if (is_feeding) notify(0, "WATCHDOG=1");
    poll(watched, 2, (int)(interval / 10000));
    if (watched[0].revents != 0) answer(watched[0].fd);
    struct signalfd_siginfo got;
    if (watched[1].revents == 0 || read(watched[1].fd, &got, sizeof got) != sizeof got) continue;
    if (got.ssi_signo == SIGUSR1) is_feeding = 0;
    if (got.ssi_signo == SIGHUP && !load(argv[1])) return 4;
  }
}
