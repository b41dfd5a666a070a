/* probe OPERATION [ARGUMENT...]: tries one thing, and prints "ok" or the name of the errno.
 * probe each OPERATION ARGUMENT...: the same for several, with one argument each. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char *first, *second;

static long number(const char* text) { return text ? strtol(text, NULL, 0) : 0; }
static int is(const char* operation, const char* name) { return strcmp(operation, name) == 0; }

static long make_terminal(void) {
  const int fd = open("/dev/ptmx", O_RDWR | O_NOCTTY);
  return fd < 0 ? -1 : ioctl(fd, TIOCGPTN, &(int){0});
}

static long on_files(const char* operation) {
  struct stat status;
  if (is(operation, "read")) return open(first, O_RDONLY);
  if (is(operation, "write")) return open(first, O_WRONLY);
  if (is(operation, "create")) return open(first, O_WRONLY | O_CREAT | O_EXCL, 0644);
  if (is(operation, "read-truncate")) return open(first, O_RDONLY | O_TRUNC);
  if (is(operation, "tmpfile")) return open(first, O_WRONLY | O_TMPFILE, 0600);
  if (is(operation, "truncate")) return truncate(first, 0);
  if (is(operation, "list")) return opendir(first) ? 0 : -1;
  if (is(operation, "stat")) return stat(first, &status);
  if (is(operation, "mkdir")) return mkdir(first, 0755);
  if (is(operation, "fifo")) return mkfifo(first, 0644);
  if (is(operation, "unlink")) return unlink(first);
  if (is(operation, "rename")) return rename(first, second);
  if (is(operation, "link")) return link(first, second);
  if (is(operation, "symlink")) return symlink(first, second);
  if (is(operation, "chmod")) return chmod(first, 0640);
  if (is(operation, "chown")) return chown(first, (uid_t)-1, (gid_t)-1);
  if (is(operation, "xattr")) return setxattr(first, "user.probe", "1", 1, 0);
  if (is(operation, "lock")) return flock(open(first, O_RDONLY), LOCK_SH);
  if (is(operation, "descriptor")) return fcntl((int)number(first), F_GETFD);
  if (is(operation, "terminal")) return make_terminal();
  if (is(operation, "inject")) return syscall(SYS_ioctl, 0, TIOCSTI | (unsigned long)number(first) << 32, "#");
  return -2;
}

static struct sockaddr* at_port(void) {
  static struct sockaddr_in address = {.sin_family = AF_INET};
  address.sin_port = htons((uint16_t)number(first));
  inet_pton(AF_INET, second ? second : "127.0.0.1", &address.sin_addr);
  return (struct sockaddr*)&address;
}

static long connect_inet(int type, int protocol) {
  const int fd = socket(AF_INET, type, protocol);
  return fd < 0 ? -1 : connect(fd, at_port(), sizeof(struct sockaddr_in));
}

static long connect_unix(void) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const int length = snprintf(address.sun_path, sizeof address.sun_path, "%s", first);
  if (first[0] == '@') address.sun_path[0] = '\0';
  const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  return fd < 0 ? -1 : connect(fd, (struct sockaddr*)&address, (socklen_t)(sizeof address.sun_family + (size_t)length));
}

static long pass_message(int sending) {
  int pair[2];
  char byte = 0;
  struct iovec data = {&byte, 1};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0 || write(pair[0], &byte, 1) != 1) return -1;
  return sending ? sendmsg(pair[0], &message, 0) : recvmsg(pair[1], &message, 0);
}

static long on_sockets(const char* operation) {
  enum { kMultipath = 262, kFastOpen = 0x20000000, kLength = sizeof(struct sockaddr_in) };
  if (is(operation, "socket")) return socket(first ? (int)number(first) : AF_INET, SOCK_STREAM, 0);
  if (is(operation, "tcp")) return connect_inet(SOCK_STREAM, 0);
  if (is(operation, "udp")) return connect_inet(SOCK_DGRAM, 0);
  if (is(operation, "mptcp")) return connect_inet(SOCK_STREAM, kMultipath);
  if (is(operation, "fast-open")) return sendto(socket(AF_INET, SOCK_STREAM, 0), "x", 1, kFastOpen, at_port(), kLength);
  if (is(operation, "bind")) return bind(socket(AF_INET, SOCK_STREAM, 0), at_port(), kLength);
  if (is(operation, "listen")) return listen(socket(AF_INET, SOCK_STREAM, 0), 1);
  if (is(operation, "unix")) return connect_unix();
  if (is(operation, "interfaces")) return if_nameindex() ? 0 : -1;
  if (is(operation, "sendmsg")) return pass_message(1);
  if (is(operation, "recvmsg")) return pass_message(0);
  return -2;
}

static void* return_at_once(void* argument) { return argument; }

static long start_thread(void) {
  pthread_t thread;
  errno = pthread_create(&thread, NULL, return_at_once, NULL);
  return errno != 0 || pthread_join(thread, NULL) != 0 ? -1 : 0;
}

static long start_child(int traced) {
  const pid_t child = fork();
  if (child == 0) _exit(traced ? pause() : 0);
  if (child < 0 || !traced) return child;
  const long result = ptrace(PTRACE_SEIZE, child, 0, 0);
  kill(child, SIGKILL);
  return result;
}

static long use_shared_memory(void) {
  const int id = shmget(IPC_PRIVATE, 4096, 0600);
  return id < 0 ? -1 : shmctl(id, IPC_RMID, NULL);
}

static long mount_in_namespace(void) {
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 ? -1 : mount(NULL, "/", NULL, MS_PRIVATE | MS_REC, NULL);
}

static int open_of_process(pid_t pid, const char* name, int flags) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  return open(path, flags);
}

/* The mount is never attached. */
static long make_idmapped_mount(void) {
  enum { kOpenTree = 428, kMountSetattr = 442, kClone = 1, kIdmap = 0x100000 };
  const pid_t child = fork();
  if (child == 0) _exit(unshare(CLONE_NEWUSER) != 0 || raise(SIGSTOP) != 0);
  int status = 0;
  if (child < 0 || waitpid(child, &status, WUNTRACED) < 0 || !WIFSTOPPED(status)) return -1;
  const int mapped = write(open_of_process(child, "uid_map", O_WRONLY), "0 1 1", 5) > 0 &&
                     write(open_of_process(child, "gid_map", O_WRONLY), "0 1 1", 5) > 0;
  const uint64_t attributes[] = {kIdmap, 0, 0, (uint64_t)open_of_process(child, "ns/user", O_RDONLY)};
  kill(child, SIGKILL);
  const long tree = mapped ? syscall(kOpenTree, AT_FDCWD, first, kClone) : -1;
  return tree < 0 ? -1 : syscall(kMountSetattr, tree, "", AT_EMPTY_PATH, attributes, sizeof attributes);
}

static long call_as_i386(void) {
#ifdef __x86_64__
  long result = 20; /* getpid */
  __asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
  errno = -(int)result;
  return (int)result < 0 ? -1 : 0;
#else
  errno = ENOSYS;
  return -1;
#endif
}

static long on_processes(const char* operation) {
  enum { kRingSetup = 425 };
  static char ring_parameters[128];
  if (is(operation, "idle")) return 0;
  if (is(operation, "fork")) return start_child(0);
  if (is(operation, "trace-child")) return start_child(1);
  if (is(operation, "trace")) return ptrace(PTRACE_SEIZE, (pid_t)number(first), 0, 0);
  if (is(operation, "thread")) return start_thread();
  if (is(operation, "exec")) return execl(first, first, "idle", NULL);
  if (is(operation, "jit")) return mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ? -1 : 0;
  if (is(operation, "signal")) return kill((pid_t)number(first), 0);
  if (is(operation, "setuid")) return setuid(getuid());
  if (is(operation, "shm")) return use_shared_memory();
  if (is(operation, "hostname")) return sethostname("probe", 5);
  if (is(operation, "unshare")) return unshare(CLONE_NEWUSER);
  if (is(operation, "mount-in-namespace")) return mount_in_namespace();
  if (is(operation, "idmap")) return make_idmapped_mount();
  if (is(operation, "ring")) return syscall(kRingSetup, 1, ring_parameters);
  if (is(operation, "i386")) return call_as_i386();
  if (is(operation, "syscall")) return syscall(number(first), 0, 0, 0, 0, 0, 0);
  return -2;
}

#define NAMED(error) \
  { error, #error }

static void print_error(int error) {
  static const struct {
    int number;
    const char* name;
  } kNames[] = {NAMED(EPERM),        NAMED(ENOENT),       NAMED(ESRCH),       NAMED(EBADF),      NAMED(EAGAIN),
                NAMED(EACCES),       NAMED(EBUSY),        NAMED(EEXIST),      NAMED(EXDEV),      NAMED(EINVAL),
                NAMED(EROFS),        NAMED(ENOSYS),       NAMED(EOPNOTSUPP),  NAMED(ENOTTY),     NAMED(EPROTONOSUPPORT),
                NAMED(EAFNOSUPPORT), NAMED(ECONNREFUSED), NAMED(ENETUNREACH), NAMED(EADDRINUSE), NAMED(ENOEXEC)};
  for (size_t i = 0; i < sizeof kNames / sizeof *kNames; ++i) {
    if (kNames[i].number != error) continue;
    puts(kNames[i].name);
    return;
  }
  printf("E%d\n", error);
}

static int attempt(const char* operation) {
  long result = on_files(operation);
  if (result == -2) result = on_sockets(operation);
  if (result == -2) result = on_processes(operation);
  if (result == -2) return 2;
  if (result >= 0) return puts("ok") < 0;
  print_error(errno);
  return 1;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (!is(argv[1], "each")) {
    first = argv[2];
    second = argc > 3 ? argv[3] : NULL;
    return attempt(argv[1]);
  }
  sched_yield(); /* tells a tracer that the launch is over */
  for (int i = 2; i + 1 < argc; i += 2) {
    first = argv[i + 1];
    if (attempt(argv[i]) == 2) return 2;
  }
  return 0;
}
