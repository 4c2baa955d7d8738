/* Runs a command, and writes its seconds and peak resident kilobytes to a file. A child inherits
 * its parent's peak, so the parent has to be something this small. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
enum { UNITS_IN_KILOBYTE = 1024 };
#else
enum { UNITS_IN_KILOBYTE = 1 };
#endif

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int count, char **arguments)
{
    if (count < 3) {
        fputs("usage: measure RESULT COMMAND...\n", stderr);
        return 2;
    }
    double start = now();
    pid_t child = fork();
    if (child == 0) {
        execvp(arguments[2], arguments + 2);
        perror(arguments[2]);
        _exit(127);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return 1;
    double seconds = now() - start;
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    FILE *result = fopen(arguments[1], "w");
    if (!result)
        return 1;
    fprintf(result, "%f %ld\n", seconds, usage.ru_maxrss / UNITS_IN_KILOBYTE);
    return fclose(result) != 0 || !WIFEXITED(status) ? 1 : WEXITSTATUS(status);
}
