// plugin_runner INPUT PLUGIN...: feeds a file to each plug-in, which can do nothing but compute and print.
#include <fcntl.h>

#include <cstdio>
#include <sbx/sbx.hpp>

int main(int argc, char** argv) try {
  const sbx::Prepared sandbox = sbx::Sandbox::from_profile("strict")
                                    .option("--clear-env")
                                    .option("--limit", "cpu_seconds=5")
                                    .option("--limit", "address_space=256M")
                                    .prepare();
  for (int index = 2; index < argc; ++index) {
    const int input = open(argv[1], O_RDONLY | O_CLOEXEC);
    sbx::SpawnOptions options;
    options.descriptors = {{input, STDIN_FILENO}};
    const int status = sandbox.run({argv[index]}, options);
    close(input);
    std::printf("%s: status %d\n", argv[index], status);
    std::fflush(stdout);
  }
  return 0;
} catch (const sbx::Error& error) {
  std::fprintf(stderr, "plugin_runner: %s\n", error.what());
  return 1;
}
