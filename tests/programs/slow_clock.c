// A library that slows the thread that loads it, as a lower clock would: all of its work takes more CPU time. The file
// that SLOWDOWN_FILE names holds the extra time in percent. The library creates that file, which shows that it started.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int slowdown_file;
static long long resumed_ns;

static long long cpu_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long extra_percent(void) {
  char digits[8];
  const ssize_t size = pread(slowdown_file, digits, sizeof digits, 0);
  long long percent = 0;
  for (ssize_t i = 0; i < size && digits[i] != '\n'; ++i) percent = 10 * percent + digits[i] - '0';
  return percent;
}

static void spin(int signal) {
  (void)signal;
  const int saved_errno = errno;
  const long long start_ns = cpu_ns();
  const long long end_ns = start_ns + (start_ns - resumed_ns) * extra_percent() / 100;
  while ((resumed_ns = cpu_ns()) < end_ns) {
  }
  errno = saved_errno;
}

__attribute__((constructor)) static void start(void) {
  slowdown_file = open(getenv("SLOWDOWN_FILE"), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
  resumed_ns = cpu_ns();
  const struct sigaction action = {.sa_handler = spin, .sa_flags = SA_RESTART};
  sigaction(SIGPROF, &action, NULL);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
  event._sigev_un._tid = gettid();
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  const struct timespec period = {.tv_nsec = 1000000};
  timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}
