/* Runs the clickhouse-local that is inside chdb's library, with its HTTP and TCP handlers. Usage: PROGRAM LIBRARY ARGS... */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>

int main(int argc, char **argv) {
  /* A server outlives a client that hangs up, as when a query is cancelled because another shard is dead. */
  signal(SIGPIPE, SIG_IGN);
  void *library = dlopen(argv[1], RTLD_NOW);
  void *(*run)(int, char **) = library ? dlsym(library, "chdb_query_cmdline") : NULL;
  const char *(*describe_error)(void *) = run ? dlsym(library, "chdb_result_error") : NULL;
  argv[1] = "clickhouse";
  const char *error = describe_error ? describe_error(run(argc - 1, argv + 1)) : dlerror();
  if (error) fprintf(stderr, "%s\n", error);
  return error != NULL;
}
