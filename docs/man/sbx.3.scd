sbx(3)

# NAME

sbx - start confined programs, or confine the caller

# SYNOPSIS

*#include <sbx/sbx.h>*++
*#include <sbx/pledge.h>*

Link with *pkg-config --libs sbx*, or with *sbx::sbx* in CMake. The headers give the signatures; *<sbx/sbx.hpp>* is a C++17 builder over them.

# DESCRIPTION

No function exits, prints or changes the caller's signal handling. A failure fills in an *sbx_error* with a code and a
message.

*sbx_policy_new*, *sbx_policy_copy*, *sbx_policy_free*
	Make and free a policy.

*sbx_policy_load_file*, *sbx_policy_load_json*, *sbx_policy_load_profile*
	Merge a document into it. On failure it is unchanged.

*sbx_policy_set*
	Apply one flag of *sbx-launch*(1).

*sbx_policy_on_warning*
	Choose a function to hear its warnings.

*sbx_policy_describe*, *sbx_policy_json*, *sbx_profiles*, *sbx_free*
	Return text, and free it.

*sbx_prepare*, *sbx_sandbox_free*
	Check a policy against this host. Any number of threads may use the result.

*sbx_spawn*, *sbx_signal*, *sbx_wait*
	Start a program with chosen descriptors, environment and directory, and get its pid and pidfd; signal it; reap it.

*sbx_wait_outcome*, *sbx_outcome_free*, *sbx_end_name*
	Wait with a timeout, and get how the program ended and what it used.

*sbx_spawn_measured*, *sbx_capture*
	Start a program under a supervisor that measures it, feeds it input and keeps its output, up to a cap. The second
	also waits.

*sbx_enter*
	Confine the calling process and all its threads, for good.

*pledge*, *unveil*, *sbx_pledge_error*
	OpenBSD's interface, and why its last call on this thread failed.

*sbx_version*
	The library's version.

# SEE ALSO

*sbx-launch*(1), *sbx-policy*(5), and libraries.md in share/doc/sbx.
