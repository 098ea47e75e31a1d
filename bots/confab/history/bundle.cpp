#include "history/bundle.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <map>
#include <system_error>
#include <utility>

#include "base/limits.hpp"
#include "console/input.hpp"
#include "log/foreign/foreign_import.hpp"

namespace confab {
namespace {

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }
std::string_view folder_name(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }
std::string_view base_name_of(const ExportFiles::Entry& entry) { return base_name(entry.path); }

/// As ChatGPT, Claude and Telegram name them. The other JSON files of those exports are about the account.
bool is_main_document(std::string_view name) {
  constexpr std::string_view stem = "conversations";
  if (!name.starts_with(stem)) return name == "result.json";
  return name.substr(std::min(name.find_first_not_of("-_0123456789", stem.size()), name.size())) == ".json";
}

bool is_json_document(std::string_view name) {
  return !name.starts_with('.') && (name.ends_with(".json") || name.ends_with(".jsonl"));
}

class FolderBundle final : public Bundle {
 public:
  FolderBundle(Environment& environment, const std::filesystem::path& folder)
      : Bundle(folder), environment_(environment) {
    namespace fs = std::filesystem;
    // Telegram's are the deepest, in EXPORT/chats/CHAT/photos/.
    constexpr int max_depth = 4;
    std::vector<Entry> entries;
    try {
      for (fs::recursive_directory_iterator at(folder), end; at != end; ++at) {
        if (at.depth() == max_depth) at.disable_recursion_pending();
        // A link could bring any of the user's files into the history.
        if (!at->is_symlink() && at->is_regular_file())
          entries.push_back({at->path().lexically_relative(folder).string(), at->file_size()});
      }
    } catch (const fs::filesystem_error& error) {
      throw Error(Errc::invalid_input,
                  fmt::format("cannot read all of {}: {}", folder.string(), error.code().message()));
    }
    set_entries(std::move(entries));
  }

  Task<> verify(const Entry&, OnProgress) override { co_return; }

  ByteSource stream(const Entry& entry) override {
    return [input = std::make_shared<Input>(environment_, path() / entry.path)] { return input->read(); };
  }

 private:
  Environment& environment_;
};

class ZipBundle final : public Bundle {
 public:
  ZipBundle(Environment& environment, const std::filesystem::path& file) : Bundle(file), environment_(environment) {
    int code = 0;
    zip_.reset(zip_open(file.c_str(), ZIP_RDONLY, &code));
    if (!zip_) {
      zip_error_t error;
      zip_error_init_with_code(&error, code);
      const std::string cause = zip_error_strerror(&error);
      zip_error_fini(&error);
      throw damaged(file.string(), cause);
    }
    std::vector<Entry> entries;
    for (zip_int64_t index = 0; index < zip_get_num_entries(zip_.get(), 0); ++index) {
      zip_stat_t status;
      if (zip_stat_index(zip_.get(), static_cast<zip_uint64_t>(index), 0, &status) != 0)
        throw damaged(file.string(), zip_strerror(zip_.get()));
      // Windows PowerShell puts backslashes between folders.
      std::string name = status.name;
      std::ranges::replace(name, '\\', '/');
      if (!base_name(name).empty() && indexes_.try_emplace(name, status.index).second)
        entries.push_back({std::move(name), status.size});
    }
    set_entries(std::move(entries));
  }

  /// A checksum is compared only at the end.
  Task<> verify(const Entry& entry, OnProgress progress) override {
    const ByteSource source = stream(entry);
    for (std::uint64_t bytes = 0;;) {
      const std::size_t size = (co_await source()).size();
      if (size == 0) break;
      progress("MiB checked", (bytes += size) / limits::mib);
    }
  }

  ByteSource stream(const Entry& entry) override {
    const auto member = std::make_shared<Member>();
    member->name = name_of(entry);
    member->file.reset(zip_fopen_index(zip_.get(), indexes_.at(entry.path), 0));
    if (!member->file) {
      throw Error(Errc::invalid_input, fmt::format("cannot read {}: {}; unpack the zip, and import its folder",
                                                   member->name, zip_strerror(zip_.get())));
    }
    return [this, member] { return read_piece(*member); };
  }

 private:
  struct Member {
    std::string name;
    std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file{nullptr, zip_fclose};
    std::array<char, 256 * limits::kib> buffer;
  };

  static Error damaged(std::string_view name, std::string_view cause) {
    return {Errc::invalid_input, fmt::format("{} is damaged or cut short ({}); download it again", name, cause)};
  }

  Task<std::string_view> read_piece(Member& member) {
    zip_int64_t size = 0;
    co_await environment_.workers().run(
        [&] { size = zip_fread(member.file.get(), member.buffer.data(), member.buffer.size()); });
    if (size < 0) throw damaged(member.name, zip_file_strerror(member.file.get()));
    co_return std::string_view(member.buffer.data(), static_cast<std::size_t>(size));
  }

  Environment& environment_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip_{nullptr, zip_discard};
  std::map<std::string, zip_uint64_t> indexes_;
};

}  // namespace

std::unique_ptr<Bundle> Bundle::open(Environment& environment, const std::filesystem::path& path) {
  std::error_code ignored;
  if (path == "-") return nullptr;
  if (std::filesystem::is_directory(path, ignored)) return std::make_unique<FolderBundle>(environment, path);
  if (!std::filesystem::is_regular_file(path, ignored)) return nullptr;
  std::string start(zip_signature.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == zip_signature ? std::make_unique<ZipBundle>(environment, path) : nullptr;
}

void Bundle::set_entries(std::vector<Entry> entries) {
  entries_ = std::move(entries);
  std::ranges::sort(entries_, {},
                    [](const Entry& entry) { return std::pair(base_name_of(entry), std::string_view(entry.path)); });
  find_documents();
}

void Bundle::find_documents() {
  // Packing an export again often puts a folder around it.
  for (const int depth : {0, 1}) {
    for (const auto is_wanted : {is_main_document, is_json_document}) {
      for (const Entry& entry : entries_) {
        if (std::ranges::count(entry.path, '/') != depth || !is_wanted(base_name_of(entry))) continue;
        if (!documents_.empty() && folder_name(entry.path) != folder_name(documents_.front()->path)) {
          throw Error(Errc::invalid_input,
                      fmt::format("{} has JSON in several folders, such as {:?} and {:?}; import one of them at a time",
                                  path_.string(), documents_.front()->path, entry.path));
        }
        documents_.push_back(&entry);
      }
      if (!documents_.empty()) return;
    }
  }
  const auto inner = std::ranges::find_if(entries_, [](const Entry& entry) { return entry.path.ends_with(".zip"); });
  if (inner != entries_.end()) {
    throw Error(Errc::invalid_input,
                fmt::format("{} holds other zips, such as {:?}; take out the one with the conversations, and import it",
                            path_.string(), inner->path));
  }
  throw Error(Errc::invalid_input, fmt::format("{} holds no JSON file; {}", path_.string(), known_shapes));
}

const ExportFiles::Entry* Bundle::at_path(std::string_view path) const {
  const std::string whole = std::string(folder_name(documents_.front()->path)).append(path);
  const auto namesakes = std::ranges::equal_range(entries_, base_name(whole), {}, base_name_of);
  const auto found = std::ranges::lower_bound(namesakes, whole, {}, &Entry::path);
  return found != namesakes.end() && found->path == whole ? &*found : nullptr;
}

const ExportFiles::Entry* Bundle::with_id(std::string_view id) const {
  for (auto at = std::ranges::lower_bound(entries_, id, {}, base_name_of);
       at != entries_.end() && base_name_of(*at).starts_with(id); ++at) {
    const std::string_view rest = base_name_of(*at).substr(id.size());
    const bool is_beside = at->path.starts_with(folder_name(documents_.front()->path));
    if (is_beside && (rest.empty() || std::isalnum(static_cast<unsigned char>(rest.front())) == 0)) return &*at;
  }
  return nullptr;
}

Task<FileBytes> Bundle::read(const Entry& entry) {
  const ByteSource source = stream(entry);
  std::string bytes;
  bytes.reserve(entry.size);
  for (std::string_view piece; !(piece = co_await source()).empty(); bytes += piece) {
    if (bytes.size() + piece.size() > entry.size)
      throw Error(Errc::invalid_input, fmt::format("{} is longer than it is listed; export it again", name_of(entry)));
  }
  co_return std::make_shared<const std::string>(std::move(bytes));
}

}  // namespace confab
