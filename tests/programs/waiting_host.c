/* A program of one thread that waits or computes, and checks that nothing has disturbed it. It prints "ready", goes on
 * until its input has a byte or ends, and then prints "undisturbed". Usage: waiting-host read|poll|epoll|sleep|compute
 */

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static int has_input(int timeout_ms) {
  struct pollfd input = {0, POLLIN, 0};
  return poll(&input, 1, timeout_ms);
}

static int sleep_in_full(void) {
  const struct timespec wanted = {0, 50000000};
  struct timespec before, after;
  clock_gettime(CLOCK_MONOTONIC, &before);
  const int failed = nanosleep(&wanted, NULL);
  clock_gettime(CLOCK_MONOTONIC, &after);
  return failed == 0 && (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= wanted.tv_nsec;
}

/* The sums stay in registers, and are exact. */
static int compute_correctly(void) {
  volatile long terms = 10000000;
  const long count = terms;
  double floats = 0;
  long integers = 0;
  errno = EDOM;
  for (long i = 0; i < count; ++i) floats += (double)i, integers += i ^ 1;
  return *(volatile int*)&errno == EDOM && integers == count * (count - 1) / 2 && floats == (double)integers;
}

static int wait_with_epoll(void) {
  struct epoll_event event = {EPOLLIN, {0}};
  const int epoll = epoll_create1(0);
  epoll_ctl(epoll, EPOLL_CTL_ADD, 0, &event);
  return epoll_wait(epoll, &event, 1, -1) == 1;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  puts("ready"), fflush(stdout);
  char byte;
  int is_undisturbed = 1;
  if (strcmp(argv[1], "read") == 0) is_undisturbed = read(0, &byte, 1) >= 0;
  if (strcmp(argv[1], "poll") == 0) is_undisturbed = has_input(900000) == 1;
  if (strcmp(argv[1], "epoll") == 0) is_undisturbed = wait_with_epoll();
  while (strcmp(argv[1], "sleep") == 0 && has_input(0) == 0) is_undisturbed &= sleep_in_full();
  while (strcmp(argv[1], "compute") == 0 && has_input(0) == 0) is_undisturbed &= compute_correctly();
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  puts(is_undisturbed && !sigismember(&blocked, SIGTERM) ? "undisturbed" : "disturbed");
  return 0;
}
