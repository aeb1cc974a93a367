/* Stops itself at the end of a known chain of calls. The argument picks the chain. */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
/* Work after a call keeps it from becoming a jump. */
static volatile int after;

FRAME void stop_here(void) { kill(getpid(), SIGSTOP); after++; }
FRAME static void private_step(void) { stop_here(); after++; }
FRAME void append(int size) { char *volatile room = alloca(size); room[0] = 0; private_step(); after++; }
FRAME void commit(void) { append(100 + after); after++; }

FRAME void descend(int depth) { volatile char room[1024]; room[0] = 0; depth ? descend(depth - 1) : commit(); after++; }
FRAME void on_signal(int number) { commit(); after++; }
FRAME void interrupted(void) { signal(SIGUSR1, on_signal); kill(getpid(), SIGUSR1); after++; }

/* Calls its argument from code in no file, with a frame pointer, as a JIT compiler's code does. */
FRAME void generate(void) {
#ifdef __aarch64__
  unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
  unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif
  char *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  __builtin___clear_cache(page, page + sizeof code);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE *map = fopen(path, "w");
  fprintf(map, "%lx %zx JS:save app.js:3\n", (unsigned long)page, sizeof code);
  fclose(map);
  ((void (*)(void (*)(void)))page)(commit);
  after++;
}

int main(int count, char **words) {
  if (!strcmp(words[1], "deep")) descend(100);
  else if (!strcmp(words[1], "signal")) interrupted();
  else if (!strcmp(words[1], "jit")) generate();
  else commit();
  return after;
}
