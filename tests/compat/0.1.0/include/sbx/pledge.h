/* OpenBSD's pledge() and unveil(), over seccomp and Landlock. Link with `pkg-config --libs sbx`.
 *
 * Both cover threads that already run, and return 0, or -1 with errno set:
 *
 *   EINVAL  an unknown word or letter, or execpromises that cannot be enforced
 *   EPERM   an attempt to widen, an unveil() after the commit, or a rule narrower than one above it
 *   ENOENT  the path does not exist
 *   ENOSYS  this kernel cannot enforce it */
#ifndef SBX_PLEDGE_H
#define SBX_PLEDGE_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* NULL leaves the promises as they are; "" allows nothing but exiting. A denied call fails with EPERM. Programs that
 * are executed keep the same promises, so with `exec`, `execpromises` has to be NULL or name just those. */
int pledge(const char* promises, const char* execpromises);

/* The rules take effect together: at unveil(NULL, NULL), or at a pledge() without the word "unveil". */
int unveil(const char* path, const char* permissions);

/* Why this thread's last pledge() or unveil() failed. */
const char* sbx_pledge_error(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
