/* process_manager POLICY PROGRAM...: keeps the programs running, restarting each that fails up to twice. */
#include <err.h>
#include <poll.h>
#include <sbx/sbx.h>
#include <stdio.h>
#include <sys/wait.h>

enum { kMostPrograms = 64, kMostStarts = 3 };

struct service {
  const char* program;
  sbx_child child;
  int starts;
};

static int start(sbx_sandbox* sandbox, struct service* service) {
  const char* const argv[] = {service->program, NULL};
  sbx_error error;
  ++service->starts;
  if (sbx_spawn(sandbox, argv, NULL, &service->child, &error) != 0) warnx("%s", error.message);
  return service->child.pidfd; /* -1 after a failure, which poll passes over */
}

static int reap_and_restart(sbx_sandbox* sandbox, struct service* service) {
  sbx_error error;
  int status = 0;
  if (sbx_wait(&service->child, &status, &error) != 0) errx(1, "%s", error.message);
  printf("%s %s\n", service->program, status == 0 ? "finished" : "failed");
  fflush(stdout);
  return status != 0 && service->starts < kMostStarts ? start(sandbox, service) : -1;
}

int main(int argc, char** argv) {
  const int count = argc - 2;
  if (count < 1 || count > kMostPrograms) errx(2, "usage: process_manager POLICY PROGRAM...");
  sbx_error error;
  sbx_policy* const policy = sbx_policy_new();
  sbx_sandbox* const sandbox = sbx_policy_load_file(policy, argv[1], &error) == 0 ? sbx_prepare(policy, &error) : NULL;
  sbx_policy_free(policy);
  if (sandbox == NULL) errx(1, "%s", error.message);

  struct service services[kMostPrograms];
  struct pollfd ends[kMostPrograms];
  for (int i = 0; i < count; ++i) {
    services[i] = (struct service){.program = argv[i + 2]};
    ends[i] = (struct pollfd){.fd = start(sandbox, &services[i]), .events = POLLIN};
  }
  for (;;) {
    int running = 0;
    for (int i = 0; i < count; ++i) running += ends[i].fd >= 0;
    if (running == 0) break;
    if (poll(ends, (nfds_t)count, -1) < 0) err(1, "poll");
    for (int i = 0; i < count; ++i) {
      if (ends[i].revents != 0) ends[i].fd = reap_and_restart(sandbox, &services[i]);
    }
  }
  sbx_sandbox_free(sandbox);
  return 0;
}
