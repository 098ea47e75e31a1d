// Preloaded into confab. It moves the clocks on and makes writes to files fail, as machine.py says through a shared
// page. libfaketime would not do: after a jump it leaves the event loop asleep.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { healthy, dies, fills_up };

struct Dials {
  _Atomic int64_t seconds_ahead, fault, writes_left, leaked_bytes;
};

static struct Dials unset, *dials = &unset;
static int suffers;
static _Atomic int timer = -1;

#define NEXT(name)                    \
  static __typeof__(name)* next;      \
  if (!next) next = dlsym(RTLD_NEXT, #name)

// The event loop then looks at the time, and sets its timer anew.
static void wake(int signal_number) {
  (void)signal_number;
  const int before = errno;
  const struct itimerspec now = {.it_value = {.tv_nsec = 1}};
  if (timer >= 0) timerfd_settime(timer, 0, &now, NULL);
  errno = before;
}

__attribute__((constructor)) static void attach(void) {
  const int page = open(getenv("YEAR_DIALS"), O_RDWR | O_CLOEXEC);
  dials = mmap(NULL, sizeof *dials, PROT_READ | PROT_WRITE, MAP_SHARED, page, 0);
  if (dials == MAP_FAILED) abort();
  close(page);
  suffers = getenv("YEAR_SUFFERS") != NULL;
  sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = wake, .sa_flags = SA_RESTART}, NULL);
}

int timerfd_create(int clock, int flags) { return timer = (int)syscall(SYS_timerfd_create, clock, flags); }

int clock_gettime(clockid_t clock, struct timespec* now) {
  NEXT(clock_gettime);
  const int result = next(clock, now);
  if (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) now->tv_sec += dials->seconds_ahead;
  return result;
}

int gettimeofday(struct timeval* restrict now, void* restrict zone) {
  NEXT(gettimeofday);
  const int result = next(now, zone);
  now->tv_sec += dials->seconds_ahead;
  return result;
}

time_t time(time_t* copy) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy) *copy = now.tv_sec;
  return now.tv_sec;
}

int pthread_cond_timedwait(pthread_cond_t* restrict condition, pthread_mutex_t* restrict mutex,
                           const struct timespec* restrict until) {
  NEXT(pthread_cond_timedwait);
  return next(condition, mutex, &(struct timespec){until->tv_sec - dials->seconds_ahead, until->tv_nsec});
}

int pthread_cond_clockwait(pthread_cond_t* restrict condition, pthread_mutex_t* restrict mutex, clockid_t clock,
                           const struct timespec* restrict until) {
  NEXT(pthread_cond_clockwait);
  return next(condition, mutex, clock, &(struct timespec){until->tv_sec - dials->seconds_ahead, until->tv_nsec});
}

// The write that meets the fault is torn. An offset of -1 is the file's own.
static ssize_t write_or_fail(int file, const void* bytes, size_t size, off_t offset) {
  struct stat facts;
  if (suffers && dials->leaked_bytes > 0) {
    void* volatile leak = malloc(dials->leaked_bytes);
    memset(leak, 1, dials->leaked_bytes);
  }
  const int64_t fault = suffers && file > STDERR_FILENO ? dials->fault : healthy;
  const int is_at_risk = fault != healthy && fstat(file, &facts) == 0 && S_ISREG(facts.st_mode);
  const int64_t left = is_at_risk ? --dials->writes_left : 1;
  if (left == 0) size = (size + 1) / 2;
  if (left < 0 && fault == dies) raise(SIGKILL);
  if (left < 0) {
    errno = ENOSPC;
    return -1;
  }
  const ssize_t written =
      offset < 0 ? syscall(SYS_write, file, bytes, size) : syscall(SYS_pwrite64, file, bytes, size, offset);
  if (left == 0 && fault == dies) raise(SIGKILL);
  return written;
}

ssize_t write(int file, const void* bytes, size_t size) { return write_or_fail(file, bytes, size, -1); }
ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) { return write_or_fail(file, bytes, size, at); }
ssize_t pwrite64(int file, const void* bytes, size_t size, off_t at) { return write_or_fail(file, bytes, size, at); }

// A kill keeps all that was written, so a sync would only take time.
int fsync(int file) { return fcntl(file, F_GETFD) < 0 ? -1 : 0; }
int fdatasync(int file) { return fsync(file); }
