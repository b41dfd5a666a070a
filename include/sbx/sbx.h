/* The C interface of sbx. Link with `pkg-config --libs sbx`.
 *
 * No function exits, prints or changes the caller's signal handling. Those that return int return 0 or an SBX_ERROR_*
 * code, and those that return a pointer return NULL on failure; either way they fill in `error`, unless it is NULL.
 * A policy may be read by many threads, but changed by only one. A prepared sandbox may be used by any number. */
#ifndef SBX_SBX_H
#define SBX_SBX_H

#include <stddef.h>
#include <stdint.h>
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
  SBX_ERROR_SYSTEM = 5,         /* a system call failed */
  SBX_ERROR_TIMEOUT = 6         /* the child still runs, and can be waited for again */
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

/* What sbx-launch would print as a warning goes to `report`, on the thread whose call gave rise to it. A warning about
 * a program that runs already comes on the thread that waits for it, unless the prepared sandbox has been freed. */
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

/* SIGKILL ends a supervised sandbox as a whole. */
int sbx_signal(const sbx_child* child, int signal, sbx_error* error);

/* ---- Outcomes ---- */

typedef enum sbx_end {
  SBX_END_EXIT = 0,
  SBX_END_SIGNAL = 1,
  SBX_END_TIMEOUT = 2,
  SBX_END_CPU = 3,
  SBX_END_MEMORY = 4,
  SBX_END_OUTPUT = 5,
  SBX_END_VIOLATION = 6
} sbx_end;

/* As in a report: "exit", "timeout" and so on. NULL for any other number. */
const char* sbx_end_name(sbx_end end);

typedef struct sbx_bytes {
  const char* data; /* followed by a NUL; NULL if nothing was captured */
  size_t size;
} sbx_bytes;

/* The fields of `sbx-launch --report`. Only the library makes one, so later releases can add to its end. */
typedef struct sbx_outcome {
  sbx_end end;
  int status;       /* -1 unless `end` is SBX_END_EXIT */
  int signal;       /* 0 unless one ended the program */
  const char* call; /* the forbidden call's name, or NULL */
  double wall_seconds;
  double cpu_seconds;
  uint64_t peak_memory; /* in bytes */
  int exact;
  int wait_status; /* what sbx_wait would have given */
  sbx_bytes out;   /* standard output */
  sbx_bytes err;   /* standard error */
} sbx_outcome;

void sbx_outcome_free(sbx_outcome* outcome);

/* Like sbx_wait, for any child. With a negative timeout it waits for as long as it takes. */
sbx_outcome* sbx_wait_outcome(sbx_child* child, int timeout_ms, sbx_error* error);

typedef struct sbx_capture_options {
  size_t size;       /* sizeof (sbx_capture_options) */
  const void* input; /* all that the program reads from standard input; it is copied */
  size_t input_size;
  size_t max_output; /* of both streams together. One byte more ends the sandbox, with SBX_END_OUTPUT */
} sbx_capture_options;

#define SBX_DEFAULT_MAX_OUTPUT ((size_t)64 << 20)
#define SBX_CAPTURE_OPTIONS_INIT \
  { sizeof(sbx_capture_options), NULL, 0, SBX_DEFAULT_MAX_OUTPUT }

/* Like sbx_spawn, but always under a supervisor, which finds out all of the outcome, and lets nothing outlive the
 * program. Unless `capture` is NULL, it also captures each standard stream that `options` has no descriptor for. */
int sbx_spawn_measured(sbx_sandbox* sandbox, const char* const* argv, const sbx_spawn_options* options,
                       const sbx_capture_options* capture, sbx_child* child, sbx_error* error);

/* sbx_spawn_measured and sbx_wait_outcome. Here a `capture` of NULL means SBX_CAPTURE_OPTIONS_INIT. */
sbx_outcome* sbx_capture(sbx_sandbox* sandbox, const char* const* argv, const sbx_spawn_options* options,
                         const sbx_capture_options* capture, sbx_error* error);

/* ---- Confining the caller ---- */

/* Confines this process and all its threads, for good. Open descriptors stay open. After SBX_ERROR_SYSTEM it may be
 * partly confined, and should exit. */
int sbx_enter(const sbx_policy* policy, sbx_error* error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
