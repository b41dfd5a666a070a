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
  explicit PolicyLoader(Policy& policy) : policy_(policy) {}

  void merge_file(const std::string& file);
  void merge_profile(std::string_view name);
  void merge_text(std::string_view text, const std::string& name);
  // One that is part of another file.
  void merge_document(const json::Value& root, const std::string& file) { merge(root, {file, file}, file); }

  // A reference with a slash, or ending in .json, is a file. Any other is a profile.
  static bool names_a_file(std::string_view reference);

 private:
  struct Document {
    std::string name;      // for messages
    std::string identity;  // the same however the document was reached
  };

  void merge(const json::Value& root, Document document, const std::string& file);
  void merge_bases(Reader& reader, const json::Value& bases);

  Policy& policy_;
  std::vector<Document> open_;
  size_t merged_ = 0;
};

}  // namespace sbx
