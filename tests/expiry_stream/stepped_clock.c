/* Preloaded into a server, this moves its wall clock on by an hour for as long as a file named
 * "an-hour-on" is in its directory. The monotonic clock is left alone. */

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

int gettimeofday(struct timeval *time, void *zone) {
    int status = syscall(SYS_gettimeofday, time, zone);
    if (access("an-hour-on", F_OK) == 0) time->tv_sec += 3600;
    return status;
}
