#include "http/trust_stores.hpp"

#include <set>

#include "host/glob.hpp"
#include "host/local.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::http {
namespace {

constexpr const char* kBundles[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                    "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

// Programs that bring certificates of their own heed these.
constexpr const char* kAlwaysSet[] = {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"};
// These would override a program's own settings, so they are changed only if the user has set them.
constexpr const char* kChangedIfSet[] = {"CURL_CA_BUNDLE",    "GIT_SSL_CAINFO",    "PIP_CERT",
                                         "AWS_CA_BUNDLE",     "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE",
                                         "npm_config_cafile", "NPM_CONFIG_CAFILE", "CODEX_CA_CERTIFICATE"};
constexpr const char* kAdding[] = {"NODE_EXTRA_CA_CERTS", "DENO_CERT"};

// A file may hold a private key as well, which must not enter the sandbox.
std::string certificates_in(std::string_view pem) {
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----";
  std::string found;
  for (size_t begin = 0, end = 0; (begin = pem.find("-----BEGIN CERTIFICATE-----", end)) != std::string_view::npos &&
                                  (end = pem.find(kEnd, begin)) != std::string_view::npos;)
    found.append(pem.substr(begin, end + kEnd.size() - begin)).append(1, '\n');
  return found;
}

class Search {
 public:
  Trust run(const Environment& outside, const Environment& inside) && {
    for (const char* path : kBundles) {
      if (trust_.bundle_path.empty() && !(trust_.bundle = read_once(path)).empty()) trust_.bundle_path = path;
    }
    trust_.variables = {std::begin(kAlwaysSet), std::end(kAlwaysSet)};
    for (const char* name : kChangedIfSet) {
      if (inside.get(name)) trust_.variables.emplace_back(name);
    }
    for (const Environment* environment : {&outside, &inside}) {
      add_named(*environment);
      add_java(*environment);
    }
    for (const char* path : {"/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"}) add_java_store(path);
    for (const std::string& path : expand_pattern(this_machine(), "/usr/lib/jvm", "*")) add_java_home(path);
    trust_.bundle += '\n' + trust_.additions;
    return std::move(trust_);
  }

 private:
  std::string read_once(std::string_view path) {
    const ResolvedPath found = resolver_.resolve(absolute(path));
    return S_ISREG(found.mode) && seen_.insert(found.path).second ? read_small_file(found.path).value_or("") : "";
  }

  void add_named(const Environment& environment) {
    const auto add = [&](std::string_view path) {
      trust_.additions += path.empty() ? "" : certificates_in(read_once(path));
    };
    for (const std::span<const char* const> names :
         {std::span<const char* const>(kAlwaysSet), {kChangedIfSet}, {kAdding}}) {
      for (const char* name : names) add(environment.get(name).value_or(""));
    }
    for (const std::string_view directory : split(environment.get("SSL_CERT_DIR").value_or(""), ":")) {
      if (directory == parent_of(trust_.bundle_path.empty() ? "/" : trust_.bundle_path)) continue;
      for (const std::string& name : list_directory(std::string(directory)).value_or(std::vector<std::string>()))
        add(join_path(absolute(directory), name));
    }
  }

  void add_java(const Environment& environment) {
    if (const auto home = environment.get("JAVA_HOME"); home && home->starts_with('/')) add_java_home(*home);
    for (const std::string_view directory : split(environment.get("PATH").value_or(""), ":")) {
      const ResolvedPath java =
          directory.starts_with('/') ? resolver_.resolve(join_path(directory, "java")) : ResolvedPath();
      if (S_ISREG(java.mode)) return add_java_home(parent_of(parent_of(java.path)));
    }
  }

  void add_java_home(std::string_view home) {
    for (const char* path : {"lib/security/cacerts", "jre/lib/security/cacerts"}) add_java_store(join_path(home, path));
  }

  void add_java_store(const std::string& path) {
    if (std::string content = read_once(path); !content.empty())
      trust_.other_stores[resolver_.resolve(path).path] = std::move(content);
  }

  Resolver resolver_{this_machine()};
  std::set<std::string> seen_;
  Trust trust_;
};

}  // namespace

Trust find_trust(const Policy& policy, const Environment& environment) {
  Environment inside = environment;
  policy.env.apply_to(inside);
  return Search().run(environment, inside);
}

}  // namespace sbx::http
