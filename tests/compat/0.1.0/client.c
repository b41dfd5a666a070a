/* Calls each function of 0.1.0. Its arguments are a policy file that grants `note`, and a file that it does not. */
#include <errno.h>
#include <fcntl.h>
#include <sbx/pledge.h>
#include <sbx/sbx.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A library that took these for larger than they were would write on what follows them. */
static struct {
  sbx_error error;
  long after_error;
  sbx_child child;
  long after_child;
} held = {.after_error = 1, .after_child = 1};

#define CHECK(condition) \
  if (!(condition)) exit(fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, held.error.message) > 0 ? 1 : 2)

static int has(char* text, const char* part) {
  const int found = text != NULL && strstr(text, part) != NULL;
  sbx_free(text);
  return found;
}

static void count_warning(const char* message, void* count) { *(int*)count += strstr(message, "wpath") != NULL; }

int main(int argc, char** argv) {
  sbx_error* const error = &held.error;
  sbx_child* const child = &held.child;
  CHECK(argc == 3 && strlen(sbx_version()) > 0 && has(sbx_profiles(error), "strict\n"));

  sbx_policy* const policy = sbx_policy_new();
  CHECK(sbx_policy_load_profile(policy, "readonly", error) == 0 && sbx_policy_load_file(policy, argv[1], error) == 0);
  CHECK(sbx_policy_load_json(policy, "{\"odd\": 1}", error) == SBX_ERROR_POLICY);
  CHECK(error->code == SBX_ERROR_POLICY && strstr(error->message, "odd") != NULL);
  CHECK(has(sbx_policy_json(policy, error), "note") && has(sbx_policy_describe(policy, error), "note"));

  int warnings = 0;
  sbx_policy* const copy = sbx_policy_copy(policy);
  sbx_policy_on_warning(copy, count_warning, &warnings);
  CHECK(sbx_policy_set(copy, "-v", "rw:note", error) == 0);
  sbx_sandbox* const sandbox = sbx_prepare(copy, error);
  sbx_policy_free(copy);
  CHECK(sandbox != NULL);

  const sbx_descriptor passed[] = {{open("note", O_RDONLY), 0}};
  sbx_spawn_options options = SBX_SPAWN_OPTIONS_INIT;
  options.environment = (const char*[]){"GIVEN=given", "PATH=/usr/bin:/bin", NULL};
  options.directory = "/usr";
  options.descriptors = passed;
  options.descriptor_count = 1;
  int status = -1;
  const char* const showing[] = {"sh", "-c", "read line; echo $line $GIVEN $PWD; exit 7", NULL};
  CHECK(sbx_spawn(sandbox, showing, &options, child, error) == 0 && child->pid > 0 && child->pidfd > 2);
  CHECK(sbx_wait(child, &status, error) == 0 && WEXITSTATUS(status) == 7 && warnings > 0);
  CHECK(sbx_spawn(sandbox, (const char*[]){"sleep", "100", NULL}, NULL, child, error) == 0);
  CHECK(sbx_signal(child, SIGTERM, error) == 0 && sbx_wait(child, &status, error) == 0 && WTERMSIG(status) == SIGTERM);
  CHECK(sbx_spawn(sandbox, (const char*[]){"absent", NULL}, NULL, child, error) == SBX_ERROR_NOT_FOUND);
  CHECK(sbx_spawn(sandbox, (const char*[]){"./note", NULL}, NULL, child, error) == SBX_ERROR_NOT_EXECUTABLE);
  sbx_sandbox_free(sandbox);

  CHECK(unveil(".", "r") == 0 && open(argv[2], O_RDONLY) >= 0 && unveil(NULL, NULL) == 0);
  CHECK(open(argv[2], O_RDONLY) < 0 && errno == EACCES);
  CHECK(socket(AF_INET, SOCK_STREAM, 0) >= 0 && sbx_enter(policy, error) == 0);
  CHECK(socket(AF_INET, SOCK_STREAM, 0) < 0 && errno == EPERM && open("note", O_RDONLY) >= 0);
  sbx_policy_free(policy);
  CHECK(pledge("odd", NULL) < 0 && errno == EINVAL && strstr(sbx_pledge_error(), "odd") != NULL);
  CHECK(pledge("stdio", NULL) == 0 && open("note", O_RDONLY) < 0 && errno == EPERM);
  CHECK(held.after_error == 1 && held.after_child == 1);
  return puts("done") < 0;
}
