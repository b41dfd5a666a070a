#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.hpp"
#include "policy/reader.hpp"

namespace sbx {

// Merges documents into a policy, each after the ones that it extends.
class PolicyLoader {
 public:
  explicit PolicyLoader(Policy& policy);
  // Paths are expanded for that machine. Policy files are still read from this one.
  PolicyLoader(Policy& policy, const Machine& machine) : policy_(policy), machine_(machine) {}

  void merge_file(const std::string& file);
  void merge_profile(std::string_view name);
  // Whatever profiles the user has.
  void merge_builtin_profile(std::string_view name);
  void merge_text(std::string_view text, const std::string& name);
  void merge_box_definition(const json::Value& root, const std::string& file) {
    merge(root, {file, file, Origin::Source::box_definition}, file);
  }

  // A reference with a slash, or ending in .json, is a file. Any other is a profile.
  static bool names_a_file(std::string_view reference);

 private:
  struct Document {
    std::string name;      // for messages
    std::string identity;  // the same however the document was reached
    Origin::Source source = Origin::Source::document;
  };

  void merge(const json::Value& root, Document document, const std::string& file);
  void merge_bases(Reader& reader, const json::Value& bases);

  Policy& policy_;
  const Machine& machine_;
  std::vector<Document> open_;
  size_t merged_ = 0;
};

}  // namespace sbx
