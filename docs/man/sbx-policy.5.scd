sbx-policy(5)

# NAME

sbx-policy - the policy files of sbx-launch

# DESCRIPTION

A policy is a JSON object, with comments allowed. Every key is optional, and a mistake is fatal. Bases are merged first,
then the file, then the flags.

# KEYS

*version*
	The format's version: 1

*description*, *$schema*
	Text for *profiles*; ignored

*extends*
	A profile or a file, or a list of them. A file has a */* or ends in *.json*, and is relative to this
	one

*promises*
	A list, or a string with spaces or commas. Absent: only the base guard applies. Empty: nothing is
	allowed

*deny\_promises*
	Removes inherited promises, or removes from the full set if there are none

*syscalls*
	*{"allow": [], "deny": []}*: single calls by name, on top of the promises

*penalty*
	A denied call fails with EPERM (default), or ends the process with SIGSYS

*paths*
	Path or pattern to permissions; *-v* defaults to *r*

*system*
	*rx* on /usr, /bin, /sbin and /lib\*; *r* on /etc and where its resolver, CA and time-zone links
	lead

*notify\_socket*
	Grants the socket that *$NOTIFY\_SOCKET* names when the program starts

*project*
	Like *writable*, with git's hooks and settings read-only. It may not be the home directory or above

*find\_repository*
	If the project lies in a larger repository, also grant its git directory, and the rest of its work
	tree read-only

*git\_config*
	*"read-only"* (default), or *"private"*: the project's .git/config is a copy, from which safe settings
	are carried back

*hide*
	Paths or patterns that cannot be read, listed or changed. *--mask* is under *~*, and may be missing

*follow*
	*{links, variables, caches, git}*: shows what these point to, never really writable. *false* drops the
	inherited rules

*filter*
	*{PATH: {format, drop, projects}}*: shows a file without its secrets

*share*
	*{PATH: "none"}*, *"login"* or *"transcripts"*: what an overlay home has in common with the host

*readonly\_root*
	Every mount is read-only, except what is granted *w* or *c* and the private views

*writable*
	Really writable under any view; also granted *rwcx* if there are path rules

*private\_tmp*
	Its own /tmp, /var/tmp and *$TMPDIR*. Granted paths and the program beneath them are carried in

*private\_root*
	Only granted paths, the views, the program and its libraries exist. Implies *readonly\_root*

*private\_dev*
	A minimal /dev with its own ptys and /dev/shm. The terminal is /dev/console

*pid\_namespace*
	Its own processes, IPC and readable /proc

*home*
	*"host"* (default), *"overlay"* (copy-on-write, kept) or *"empty"* (thrown away)

*overlays*
	*{DIR: "keep"}* or *{DIR: "discard"}*: copy-on-write over a directory

*snapshot*
	Record the project before the program starts, so that *sbx-launch undo* can bring it back

*network*
	The host's (default), none, or *{allow, deny, http, push, publish, connect_ports, bind_ports}*

*secrets*
	*{NAME: {hosts, file, header, aliases}}*: the variable holds a placeholder, whose real value is put in on the
	way to those hosts

*env*
	*{clear, keep, unset, set}*. *unset* beats *keep*, unless the entry in *keep* is the narrower one; a
	later entry withdraws the earlier ones that it matches

*cwd*
	Where the program starts. A relative program name starts there too

*uid*, *gid*
	A number or a name; root only. The gid defaults to the user's group, or the same number. Other
	groups are dropped, and *HOME* stays as it is

*capabilities*
	Those to keep. All others are dropped, for root too

*limits*
	For the sandbox: *timeout* and its grace *kill\_after*, *memory*, *cpus*, *processes*. For each private
	directory: *tmp\_size*. For each process: *cpu\_seconds*, *address\_space*, *stack*, *open\_files*,
	*file\_size*. Sizes may end in K, M, G or T, and times may be fractions. *memory* and *cpus* take
	cgroup v2, and so does *processes* for root

*keep\_fds*
	Descriptors above 2 are closed, except these, socket activation's, make's jobserver and those that an argument names
	as */dev/fd/N*

*backend*, *container*
	*"auto"* (default), *"native"* or *"container"*; *{image, engine}*

*serving*
	*{promises, deny\_promises, syscalls, system, paths}*: what a process keeps from its first accept on

*expect*
	*{allow, deny}*: questions, such as "read PATH", that *sbx-launch check* tries

*best\_effort*
	A rule that this host cannot enforce draws a warning instead of a refusal. Nothing is granted in its
	place, and mistakes stay fatal

# PERMISSIONS

Paths may hold ~, ${VAR}, ${VAR:-DEFAULT} and ${POLICY\_DIR}. Nested rights add up, but a read-only rule beneath a writable one makes its
subtree read-only.

*r*
	Reading and listing

*w*
	Writing, truncating, device ioctls, connecting to a socket

*x*
	Executing, which also takes *r*

*c*
	Creating, removing, renaming

*l*
	Listing names, and reading no file

a final *?*
	Skipping the rule if the path, or a variable in it, is missing. Otherwise that is an error

# PROMISES

*stdio*
	I/O on open descriptors, pipes, socket pairs, polling, memory that is not executable, clocks,
	timers, signals to itself, randomness, narrowing the sandbox further

*rpath*
	Opening for reading, stat, access, readlink, chdir

*wpath*
	Opening for writing, truncate, chmod, utimes

*cpath*
	Creating, mkdir, unlink, rename, link

*dpath*
	mknod and FIFOs

*chown*
	chown

*fattr*
	chmod, utimes, extended attributes

*flock*
	File locks

*tmppath*
	Files in /tmp and *$TMPDIR*. Changing their mode or times takes *fattr*

*tty*
	Terminal ioctls, job control, /dev/tty, ptys

*inet*
	TCP and UDP over IPv4 and IPv6

*unix*
	Unix sockets

*dns*
	The resolver's files and port 53. With *unix* and without *inet*, UDP only

*sendfd*, *recvfd*
	sendmsg; recvmsg

*proc*
	fork, wait, kill, process groups, priorities, limits

*thread*
	Threads, and their scheduling

*exec*
	execve, and the system's loaders. It needs *rpath*

*prot\_exec*
	Executable mappings: dlopen, JITs, and any dynamic child

*id*
	Changing user and group ids

*vminfo*
	System figures in /proc and /sys

*ipc*
	System V and POSIX IPC, /dev/shm

*debug*
	ptrace and its relatives, inside the sandbox

*route*
	Listing network interfaces, addresses and routes

# SEE ALSO

*sbx-launch*(1), and the manual in share/doc/sbx.
