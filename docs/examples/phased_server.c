/* phased_server FILE: serves one file to one client on loopback, giving up promises as it goes. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <sbx/pledge.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static void narrow_to(const char* promises) {
  if (pledge(promises, NULL) != 0) errx(1, "%s", sbx_pledge_error());
}

static int listen_on_free_port(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr*)&address, length) != 0 || listen(listener, 1) != 0) err(1, "listen");
  if (getsockname(listener, (struct sockaddr*)&address, &length) != 0) err(1, "getsockname");
  printf("%d\n", ntohs(address.sin_port));
  fflush(stdout);
  return listener;
}

int main(int argc, char** argv) {
  if (argc != 2) errx(2, "usage: phased_server FILE");

  /* Starting up: one file, and the network. */
  if (unveil(argv[1], "r") != 0) errx(1, "%s", sbx_pledge_error());
  narrow_to("stdio rpath inet");
  char page[4096];
  const ssize_t length = read(open(argv[1], O_RDONLY), page, sizeof page);
  if (length < 0) err(1, "%s", argv[1]);

  /* Waiting: no more files. */
  narrow_to("stdio inet");
  const int client = accept(listen_on_free_port(), NULL, NULL);
  if (client < 0) err(1, "accept");

  /* Talking to a stranger: nothing but what is open. */
  narrow_to("stdio");
  char request[512];
  if (read(client, request, sizeof request) < 0) err(1, "read");
  dprintf(client, "HTTP/1.0 200 OK\r\n\r\n%.*s", (int)length, page);
  printf("files: %s, sockets: %s\n", open(argv[1], O_RDONLY) < 0 ? "denied" : "allowed",
         socket(AF_INET, SOCK_STREAM, 0) < 0 ? "denied" : "allowed");
  return 0;
}
