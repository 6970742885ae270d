// Preloaded into a process, this makes each flush take 2 ms longer, as on a network disk.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <time.h>

static void wait_for_disk(void) {
  struct timespec left = {0, 2000000};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {}
}

int fsync(int descriptor) {
  int (*flush)(int) = dlsym(RTLD_NEXT, "fsync");
  wait_for_disk();
  return flush(descriptor);
}

int fdatasync(int descriptor) {
  int (*flush)(int) = dlsym(RTLD_NEXT, "fdatasync");
  wait_for_disk();
  return flush(descriptor);
}

int msync(void *address, size_t length, int flags) {
  int (*flush)(void *, size_t, int) = dlsym(RTLD_NEXT, "msync");
  wait_for_disk();
  return flush(address, length, flags);
}
