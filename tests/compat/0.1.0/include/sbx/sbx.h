/* The C interface of sbx. Link with `pkg-config --libs sbx`.
 *
 * No function exits, prints or changes the caller's signal handling. Those that return int return 0 or an SBX_ERROR_*
 * code, and those that return a pointer return NULL on failure; either way they fill in `error`, unless it is NULL.
 * A policy may be read by many threads, but changed by only one. A prepared sandbox may be used by any number. */
#ifndef SBX_SBX_H
#define SBX_SBX_H

#include <stddef.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum {
  SBX_ERROR_POLICY = 1,         /* a mistake in the policy or the arguments */
  SBX_ERROR_UNENFORCEABLE = 2,  /* this host or this process cannot enforce a rule */
  SBX_ERROR_NOT_FOUND = 3,      /* the program */
  SBX_ERROR_NOT_EXECUTABLE = 4, /* the program */
  SBX_ERROR_SYSTEM = 5          /* a system call failed */
};

typedef struct sbx_error {
  int code;
  char message[1020]; /* one line, safe to print */
} sbx_error;

const char* sbx_version(void);

/* For the strings that this library returns. */
void sbx_free(char* text);

/* One name a line. */
char* sbx_profiles(sbx_error* error);

/* ---- Policies ---- */

typedef struct sbx_policy sbx_policy;

sbx_policy* sbx_policy_new(void);
sbx_policy* sbx_policy_copy(const sbx_policy* policy);
void sbx_policy_free(sbx_policy* policy);

/* Each merges into the policy, as `extends` would. On failure the policy is unchanged. */
int sbx_policy_load_file(sbx_policy* policy, const char* path, sbx_error* error);
int sbx_policy_load_json(sbx_policy* policy, const char* text, sbx_error* error);
int sbx_policy_load_profile(sbx_policy* policy, const char* name, sbx_error* error);

/* Applies one flag of sbx-launch, such as ("--rw", "out") or ("--private-tmp", NULL). */
int sbx_policy_set(sbx_policy* policy, const char* flag, const char* value, sbx_error* error);

/* What sbx-launch would print as a warning goes to `report`, on the thread whose call gave rise to it. */
void sbx_policy_on_warning(sbx_policy* policy, void (*report)(const char* message, void* data), void* data);

char* sbx_policy_describe(const sbx_policy* policy, sbx_error* error);
char* sbx_policy_json(const sbx_policy* policy, sbx_error* error);

/* ---- Starting programs ---- */

typedef struct sbx_sandbox sbx_sandbox;

/* Checks the policy against this host, and keeps a copy of it. */
sbx_sandbox* sbx_prepare(const sbx_policy* policy, sbx_error* error);
void sbx_sandbox_free(sbx_sandbox* sandbox);

typedef struct sbx_descriptor {
  int from; /* the caller's */
  int to;   /* its number in the program */
} sbx_descriptor;

typedef struct sbx_spawn_options {
  size_t size;                       /* sizeof (sbx_spawn_options), so that it can grow */
  const char* const* environment;    /* NULL: the caller's. The policy's `env` applies to it */
  const char* directory;             /* NULL: the policy's `cwd`, or else the caller's */
  const sbx_descriptor* descriptors; /* besides these, the program gets only 0 to 2 and the policy's `keep_fds` */
  size_t descriptor_count;
} sbx_spawn_options;

#define SBX_SPAWN_OPTIONS_INIT \
  { sizeof(sbx_spawn_options), NULL, NULL, NULL, 0 }

typedef struct sbx_child {
  pid_t pid;
  int pidfd; /* close-on-exec; readable once the child has ended */
} sbx_child;

/* Returns once the program runs, with no signal blocked or ignored. `options` may be NULL. */
int sbx_spawn(sbx_sandbox* sandbox, const char* const* argv, const sbx_spawn_options* options, sbx_child* child,
              sbx_error* error);

/* Reaps the child and closes its pidfd. `status`, unless NULL, gets what waitpid would report. */
int sbx_wait(sbx_child* child, int* status, sbx_error* error);

int sbx_signal(const sbx_child* child, int signal, sbx_error* error);

/* ---- Confining the caller ---- */

/* Confines this process and all its threads, for good. Open descriptors stay open. After SBX_ERROR_SYSTEM it may be
 * partly confined, and should exit. */
int sbx_enter(const sbx_policy* policy, sbx_error* error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
