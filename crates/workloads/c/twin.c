/* Built as a 64-bit and as a 32-bit x86 program, with no C library, so that both make the same
 * calls. Writes 11 bytes to `f`, syncs it, reads 7 back, and fails to open `missing`. */

#ifdef __i386__
enum { EXIT = 1, READ = 3, WRITE = 4, OPEN = 5, CLOSE = 6, LSEEK = 19, FSYNC = 118 };
#define ENTER(result, number, a, b, c) \
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(number), "b"(a), "c"(b), "d"(c) : "memory")
#else
enum { EXIT = 60, READ = 0, WRITE = 1, OPEN = 2, CLOSE = 3, LSEEK = 8, FSYNC = 74 };
#define ENTER(result, number, a, b, c) \
    __asm__ volatile("syscall" : "=a"(result) : "a"(number), "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory")
#endif

enum { READ_WRITE = 02, CREATE = 0100 };

static long call(long number, long a, long b, long c) {
    long result;
    ENTER(result, number, a, b, c);
    return result;
}

void _start(void) {
    static char buffer[64];
    long fd = call(OPEN, (long)"f", READ_WRITE | CREATE, 0644);
    call(WRITE, fd, (long)"hello world", 11);
    call(FSYNC, fd, 0, 0);
    call(LSEEK, fd, 4, 0);
    long bytes = call(READ, fd, (long)buffer, sizeof buffer);
    call(CLOSE, fd, 0, 0);
    call(OPEN, (long)"missing", 0, 0);
    call(EXIT, bytes != 7, 0, 0);
}
