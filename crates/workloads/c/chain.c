/* Writes 3 bytes to `f` from main > load > parse > store, and syncs it from main > load > commit.
 * The arrays give each function a frame that only the unwind tables describe. */

#include <fcntl.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

KEPT int store(int fd) {
    volatile char frame[200] = {3};
    return (int)write(fd, "abc", frame[0]) - frame[0];
}

KEPT int parse(int fd) {
    volatile char frame[600] = {0};
    return store(fd) + frame[0];
}

KEPT int commit(int fd) {
    volatile char frame[40] = {0};
    return fsync(fd) + frame[0];
}

KEPT int load(int fd) {
    return parse(fd) || commit(fd);
}

int main(void) {
    return load(open("f", O_WRONLY | O_CREAT, 0644)) != 0;
}
