#pragma once

#include <confab/environment.hpp>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "log/conversations/conversations.hpp"
#include "log/foreign/export_files.hpp"
#include "log/history/json_scanner.hpp"

namespace confab {

/// An export of several files: a zip, or a folder. Its faults are thrown as `invalid_input`.
class Bundle : public ExportFiles {
 public:
  /// Null if `path` is neither.
  static std::unique_ptr<Bundle> open(Environment& environment, const std::filesystem::path& path);

  /// The files that hold conversations, in order; at least one.
  [[nodiscard]] const std::vector<const Entry*>& documents() const { return documents_; }
  /// For errors.
  [[nodiscard]] std::string name_of(const Entry& entry) const { return (path_ / entry.path).string(); }
  /// Throws if it is damaged, which its content may not show.
  virtual Task<> verify(const Entry& entry, OnProgress progress) = 0;
  /// It must not outlive the bundle.
  virtual ByteSource stream(const Entry& entry) = 0;

  [[nodiscard]] const Entry* at_path(std::string_view path) const override;
  [[nodiscard]] const Entry* with_id(std::string_view id) const override;
  Task<FileBytes> read(const Entry& entry) override;

 protected:
  explicit Bundle(std::filesystem::path path) : path_(std::move(path)) {}
  /// Call it once.
  void set_entries(std::vector<Entry> entries);
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void find_documents();

  std::filesystem::path path_;
  /// In order of their names without the folders.
  std::vector<Entry> entries_;
  std::vector<const Entry*> documents_;
};

}  // namespace confab
