sbx-launch(1)

# NAME

sbx-launch - run an unmodified program in a sandbox

# SYNOPSIS

*sbx-launch* _OPTIONS_ [--] _COMMAND_...

# DESCRIPTION

Every rule of the policy is enforced, or the launch is refused with the cause and the remedy. The first word is a command
only if it is the first argument. Options end at -- or at the program.

# COMMANDS

*sbx-launch* [run] OPTIONS [--explain[=FILE] | --audit] [--probes] [--log FILE] [--report FILE] [--name NAME] [--ask] [--] COMMAND...
	Run a program under a policy. With --explain it names what would allow each denial, and with --probes also the
	harmless ones. With --audit the program is not confined, and what would be denied is reported. With --log FILE,
	events and findings are appended there as JSON lines. With --report FILE, how the program ended and what it used
	are written there at the end, as JSON. With --name, the commands from *ps* to *approve* know the sandbox by that
	name. With --ask, a connection to a host that is not listed waits for *approve*.

*sbx-launch* learn -o FILE [--serving] [OPTIONS] ([--] COMMAND... | --from-log LOG...)
	Run a trusted program unconfined, and write the policy that it needs; or add what an audit found. *--serving* also writes what a server
	needs from its first accept on.

*sbx-launch* why [--serving] (OPTIONS | -s BOX) read|write|create|exec PATH | connect HOST:PORT | call NAME | request METHOD HOST/PATH | push HOST/REPO BRANCH
	Say whether that is allowed, by which rule, and what would allow it. Exits 1 if it is denied. *--serving* asks about a
	process that has begun to accept connections.

*sbx-launch* describe [NAME | -s BOX] [OPTIONS] [--json]
	Show a policy or a box's, and what enforces it here.

*sbx-launch* env OPTIONS [--json | --format sh|systemd|supervisord] [-- COMMAND...]
	Print the two variables that confine a program without the launcher.

*sbx-launch* check FILE...
	Validate policy files or profiles, try what they expect, and say what this host would refuse.

*sbx-launch* profiles
	List the profiles.

*sbx-launch* test [--json]
	Try each layer of the sandbox on this host, and say whether cgroup limits work.

*sbx-launch* ps [--json]
	List your running sandboxes.

*sbx-launch* exec [-s NAME] [--] [COMMAND...]
	Run a command, or a shell, in a running sandbox. Here and in the next five commands, -s picks the sandbox; without it,
	the only one of this project is meant.

*sbx-launch* stop [-s NAME]
	End it as a timeout would.

*sbx-launch* allow [-s NAME] (--allow-host HOST | --publish PORT | --ro PATH | --rw PATH)...
	Grant it that until it ends, and print how to make the grant last.

*sbx-launch* revoke [-s NAME] (--allow-host HOST | --publish PORT | --ro PATH | --rw PATH)...
	Take a host, a port or an added path away from it. Connections are closed; files that are open stay open.

*sbx-launch* log [-s NAME] [-f] [--json]
	Show its recent events, and with -f go on until it ends.

*sbx-launch* approve [-s NAME]
	Answer the connections that wait under --ask.

*sbx-launch* ps PID
	Say how many more seccomp filters that process has than this one. Exits 1 if none.

*sbx-launch* changes list [--json] [--slot N] [--overlay DIR] [-s BOX] [PATH...]
	Show the files and commits that this project's kept overlays hold. The last three flags choose among the overlays,
	here and in the next three commands.

*sbx-launch* changes diff [--stat] [PATH...]
	Show it as a patch for *git apply*, or count its lines.

*sbx-launch* changes apply [--force] [PATH...]
	Make it real. With --force, also where the original has changed or was hidden. What is replaced is saved for *undo*.

*sbx-launch* changes discard [PATH...]
	Throw it away.

*sbx-launch* snapshot [DIR]
	Record a project now, as --snapshot does before a launch.

*sbx-launch* undo [--list | --diff | --stat | --clear] [--to ID] [PATH...]
	Return the project to how it was at its last snapshot, or before the last apply or undo. --diff and --stat only show
	what has changed since. --list shows the ten steps that are kept, --to chooses one, and --clear deletes them.

*sbx-launch* store list [--json]
	Show the kept overlays and snapshots of all projects.

*sbx-launch* store prune [--force]
	Remove the empty overlays, and with --force all whose project is not found.

*sbx-launch* box create NAME [--agent AGENT] [--user ACCOUNT] [OPTIONS]
	Make a lasting sandbox with a home of its own; the newest is the default.

*sbx-launch* box set [NAME] [--agent AGENT] [--reset KEY,...] [OPTIONS]
	Add to its stored options, after taking out the policy keys that --reset names.

*sbx-launch* box add [-s NAME] [DIR] [--ro | --cow]
	Grant it a project.

*sbx-launch* box remove [-s NAME] [DIR]
	Take a project away.

*sbx-launch* box launch [NAME [AGENT]] [OPTIONS] [--explain[=FILE]] [-- ARGUMENTS...]
	Run its agent in this directory. Here and in the next two commands, the options hold for this launch only.

*sbx-launch* box run [-s NAME] [OPTIONS] 'SHELL COMMAND'
	Run a command in its home.

*sbx-launch* box shell [-s NAME] [OPTIONS]
	Start a shell in its home.

*sbx-launch* box list [--json]
	List the boxes and their projects.

*sbx-launch* box delete NAME [--purge] [-y]
	Delete it, and with --purge its home.

*sbx-launch* box doctor [-s NAME]
	Check the host, the grants, the agents and the state files.

# OPTIONS

## Policies to start from

*--policy* FILE
	A policy file.

*--profile* NAME
	A profile; sbx-launch profiles lists them.

## System calls

*-p* PROMISES
	Allow only these, as in -p "stdio rpath".

*--deny* PROMISES
	Take these promises away.

*--allow-syscall* NAME
	Allow this call whatever the promises and the base guard say.

*--deny-syscall* NAME
	Deny this call.

*--penalty* eperm|kill
	What a denied call gets (default: eperm).

## Path rules (with any of them, all else is denied)

*-v* [PERM:]PATH
	Grant r(ead), w(rite), x, c(reate), l(ist); ? if it may be missing.

*--ro* PATH
	Grant rx.

*--rw* PATH
	Grant rwcx, creating the directory if it is missing.

*--system-ro*
	Grant the system's programs, libraries and /etc.

*--no-paths*
	Drop all path rules given so far.

## Hiding

*--hide* PATH
	Make it unreachable; \* and \*\* are patterns; ? if it may be missing.

*--mask* NAME
	Hide ~/NAME, if it exists.

## Private views

*--readonly-root*
	Make every mount read-only, except what is granted w or c.

*-d* DIR
	Keep DIR really writable under any view.

*--private-tmp*
	Own /tmp, /var/tmp and $TMPDIR.

*--private-root*
	Only what is granted exists.

*--private-dev*
	A minimal /dev with its own ptys and /dev/shm.

*--pid-ns*
	Own processes, IPC and /proc; nothing outlives the launcher.

*--overlay-home*
	A copy-on-write home, which is kept.

*--empty-home*
	An empty home, which is thrown away.

*--cow* DIR
	Copy-on-write over DIR; the changes are kept aside.

*--scratch* DIR
	Copy-on-write over DIR; the changes are thrown away.

*--project* DIR
	Really writable, but for git's hooks and settings.

*--project-only*
	Do not look for a repository above the project.

*--snapshot*
	Record the project first, so that *sbx-launch undo* can bring it back.

## Network

*--no-network*
	Only a loopback of its own.

*--allow-host* HOST[:PORT]
	Reach only these: a name, \*.suffix, \* for any public name, an address or localhost.

*--deny-host* HOST[:PORT]
	Never reach this, whatever allows it.

*--allow-http* 'METHOD HOST[:PORT]/PATH'
	Reach that host only by such requests. \* is any method or one segment, and \*\* any number of segments.

*--allow-push* 'HOST[:PORT]/REPO BRANCHES'
	On that host, git may fetch over HTTPS, and push only to these branches of this repository.

*--secret* NAME@HOST[:PORT]
	The variable NAME holds a placeholder. Its value is put into credential headers on the way to HOST, over
	verified TLS.

*--connect-port* PORT
	Connect only to these TCP ports.

*--bind-port* PORT
	Bind only these TCP ports.

*--publish* [HOST_PORT:]PORT
	Make the sandbox's port reachable on the host's loopback.

## Environment

*--clear-env*
	Pass on only what --keep-env names.

*--keep-env* PATTERN
	Pass these variables on.

*--unset-env* PATTERN
	Remove these variables.

*--env* NAME=VALUE
	Set a variable.

## The process

*--cwd* PATH
	Start the program there.

*--uid* USER
	Run as this user (root only).

*--gid* GROUP
	Run with this group alone (root only).

*--cap* NAME
	Keep this capability.

*--timeout* SECONDS
	End the sandbox then, with status 124.

*--limit* NAME=VALUE
	One of the limits of *sbx-policy*(5), such as memory=1G, cpus=2 or cpu\_seconds=0.5.

*--keep-fd* N
	Leave this descriptor open.

*--best-effort*
	Warn of a rule that this host cannot enforce, instead of refusing.

## Containers

*--backend* auto|native|container
	auto uses a container if this host falls short.

*--image* IMAGE
	The container's image.

# EXIT STATUS

The program's own, or 124 for the timeout or *stop*, 125 if sbx failed or refused, 126 if the program is not executable, and 127 if
it was not found.

# ENVIRONMENT

*SBX_BACKEND*
	The backend, unless the policy names one.

*SBX_SERVING*
	Set for the program under a policy with *serving*. A wrapper has to pass it on, with *LD_PRELOAD*.

*XDG_CONFIG_HOME*, *XDG_DATA_HOME*, *XDG_STATE_HOME*
	Where profiles and boxes, boxes' homes, and kept overlays and snapshots are.

*HTTPS_PROXY*, *http_proxy*, *ALL_PROXY*, *NO_PROXY*
	Honoured by the allowlist's relay.

*NO_COLOR*
	Switches colour off.

# SEE ALSO

*sbx-policy*(5), *sbx*(3), and the manual in share/doc/sbx.
