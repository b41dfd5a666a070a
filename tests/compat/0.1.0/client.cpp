// The builder is all in its header, so a program keeps the flags that 0.1.0 passed. Its argument is a file to be
// denied.
#include <fstream>
#include <iostream>
#include <sbx/sbx.hpp>

int main(int /*argc*/, char** argv) {
  using sbx::Sandbox;
  const auto probe = [](const Sandbox& sandbox, const char* operation, const std::string& argument) {
    std::cout << sandbox.run({"probe", operation, argument}) << std::endl;
  };
  const Sandbox reader = Sandbox().allow("stdio rpath inet").see("note");
  probe(reader, "read", "note");
  probe(reader, "read", argv[1]);
  probe(Sandbox(reader).deny("inet").kill_on_violation(), "socket", "2");
  probe(Sandbox().hide(argv[1]).best_effort(), "read", argv[1]);
  probe(Sandbox().readonly_root().private_tmp(), "create", "new");
  probe(Sandbox().readonly_root().grant_dir("."), "create", "new");
  probe(Sandbox().overlay_home().hide("diary"), "read", "../home/diary");
  probe(Sandbox().empty_home(), "read", "../home/diary");
  probe(Sandbox::from_profile("strict"), "read", "note");
  probe(Sandbox::from_json(reader.json()), "read", argv[1]);
  try {
    Sandbox::from_file("absent.json");
  } catch (const sbx::Error& error) {
    std::cout << "code " << error.code() << '\n';
  }
  reader.enter();
  std::cout << std::ifstream("note").is_open() << std::ifstream(argv[1]).is_open() << '\n';
}
