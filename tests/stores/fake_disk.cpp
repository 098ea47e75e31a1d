#include "stores/fake_disk.hpp"

#include <algorithm>
#include <confab/error.hpp>
#include <utility>

namespace confab::testing {

using Path = std::filesystem::path;

struct FakeDisk::Node {
  /// As a change, null removes the name.
  using Names = std::map<std::string, std::shared_ptr<Node>>;

  static void apply(const Names& change, Names& target) {
    for (const auto& [name, node] : change) {
      target.erase(name);
      if (node) target.emplace(name, node);
    }
  }

  void change_names(const Names& change) {
    apply(change, names);
    unsynced_names.push_back(change);
  }

  void add_sizes(Counts& counts) const {
    counts.files += is_folder ? 0 : 1;
    counts.bytes_stored += bytes.size();
    for (const auto& [name, node] : names) node->add_sizes(counts);
  }

  bool is_folder = false;
  std::string bytes;
  std::string synced_bytes;
  /// Up to here `bytes` and `synced_bytes` agree.
  std::size_t clean = 0;
  Names names;
  Names synced_names;
  std::vector<Names> unsynced_names;
};

class FakeDisk::OpenFile : public File {
 public:
  OpenFile(FakeDisk& disk, std::shared_ptr<Node> node) : disk_(disk), node_(std::move(node)) {}

  [[nodiscard]] std::uint64_t size() const override {
    const std::scoped_lock guard(disk_.mutex_);
    return node_->bytes.size();
  }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) const override {
    const std::scoped_lock guard(disk_.mutex_);
    const std::size_t count =
        offset < node_->bytes.size() ? node_->bytes.copy(buffer.data(), buffer.size(), offset) : 0;
    disk_.counts_.bytes_read += count;
    return count;
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    const std::scoped_lock guard(disk_.mutex_);
    if (disk_.changes_left_ == 0) bytes = bytes.substr(0, disk_.has_failed_ ? 0 : bytes.size() / 2);
    if (!bytes.empty()) {
      node_->clean = std::min(node_->clean, offset);
      node_->bytes.resize(std::max(node_->bytes.size(), offset + bytes.size()));
      node_->bytes.replace(offset, bytes.size(), bytes);
    }
    disk_.counts_.bytes_written += bytes.size();
    disk_.spend_change();
  }

  void truncate(std::uint64_t size) override {
    const std::scoped_lock guard(disk_.mutex_);
    disk_.spend_change();
    node_->clean = std::min(node_->clean, size);
    node_->bytes.resize(size);
  }

  void sync() override {
    const std::scoped_lock guard(disk_.mutex_);
    disk_.spend_change();
    ++disk_.counts_.syncs;
    node_->synced_bytes.resize(node_->clean);
    node_->synced_bytes.append(node_->bytes, node_->clean);
    node_->clean = node_->bytes.size();
  }

 private:
  FakeDisk& disk_;
  std::shared_ptr<Node> node_;
};

FakeDisk::FakeDisk(std::uint64_t seed) : random_(seed), root_(std::make_shared<Node>(Node{.is_folder = true})) {}

void FakeDisk::fail_after(std::uint64_t changes) {
  const std::scoped_lock guard(mutex_);
  changes_left_ = changes;
}

bool FakeDisk::heal() {
  const std::scoped_lock guard(mutex_);
  changes_left_.reset();
  return std::exchange(has_failed_, false);
}

void FakeDisk::cut_power(Manner manner) {
  const std::scoped_lock guard(mutex_);
  cut_power(*root_, manner);
}

FakeDisk::Counts FakeDisk::counts() {
  const std::scoped_lock guard(mutex_);
  Counts counts = counts_;
  root_->add_sizes(counts);
  return counts;
}

Files::Kind FakeDisk::kind(const Path& path) {
  const std::scoped_lock guard(mutex_);
  const auto node = find(path);
  if (!node) return Kind::missing;
  return node->is_folder ? Kind::folder : Kind::file;
}

std::unique_ptr<File> FakeDisk::open(const Path& path, Mode mode) {
  const std::scoped_lock guard(mutex_);
  auto node = find(path);
  if (!node) {
    if (mode == Mode::read) return nullptr;
    spend_change();
    node = std::make_shared<Node>();
    parent_of(path).change_names({{path.filename(), node}});
  } else if (mode == Mode::overwrite) {
    spend_change();
    node->bytes.clear();
    node->clean = 0;
  }
  return std::make_unique<OpenFile>(*this, node);
}

void FakeDisk::rename(const Path& from, const Path& to) {
  const std::scoped_lock guard(mutex_);
  if (from.parent_path() != to.parent_path()) throw std::logic_error("this disk renames only within a folder");
  const auto node = find(from);
  if (!node) throw Error(Errc::store_failed, "cannot rename the missing " + from.string());
  spend_change();
  parent_of(to).change_names({{from.filename(), nullptr}, {to.filename(), node}});
}

void FakeDisk::remove(const Path& path) {
  const std::scoped_lock guard(mutex_);
  const auto node = find(path);
  if (!node) return;
  if (!node->names.empty()) throw Error(Errc::store_failed, path.string() + " is not empty");
  spend_change();
  parent_of(path).change_names({{path.filename(), nullptr}});
}

std::vector<std::string> FakeDisk::list(const Path& folder) {
  const std::scoped_lock guard(mutex_);
  std::vector<std::string> names;
  if (const auto node = find(folder)) {
    for (const auto& [name, child] : node->names) names.push_back(name);
  }
  return names;
}

void FakeDisk::create_folder(const Path& folder) {
  const std::scoped_lock guard(mutex_);
  if (find(folder)) return;
  spend_change();
  parent_of(folder).change_names({{folder.filename(), std::make_shared<Node>(Node{.is_folder = true})}});
}

void FakeDisk::sync_folder(const Path& folder) {
  const std::scoped_lock guard(mutex_);
  Node& node = parent_of(folder / "child");
  spend_change();
  ++counts_.syncs;
  node.synced_names = node.names;
  node.unsynced_names.clear();
}

std::shared_ptr<FakeDisk::Node> FakeDisk::find(const Path& path) {
  std::shared_ptr<Node> node = root_;
  for (const Path& name : path.relative_path()) {
    if (name.empty()) continue;
    const auto child = node->names.find(name.native());
    if (child == node->names.end()) return nullptr;
    node = child->second;
  }
  return node;
}

FakeDisk::Node& FakeDisk::parent_of(const Path& path) {
  const auto parent = find(path.parent_path());
  if (!parent) throw Error(Errc::store_failed, "there is no folder " + path.parent_path().string());
  return *parent;
}

void FakeDisk::spend_change() {
  if (!changes_left_) return;
  if (*changes_left_ == 0) {
    has_failed_ = true;
    throw Error(Errc::store_failed, "No space left on device");
  }
  --*changes_left_;
}

void FakeDisk::cut_power(Node& node, Manner manner) {
  const auto up_to = [this](std::size_t most) { return random_() % (most + 1); };
  const std::size_t unsynced = node.bytes.size() - node.clean;
  switch (up_to(manner == Manner::orderly ? 2 : 3)) {
    case 0:
      node.bytes = node.synced_bytes;
      break;
    case 1:
      node.bytes.resize(node.clean + up_to(unsynced));
      break;
    case 2:
      break;
    default: {
      const std::size_t start = up_to(unsynced);
      const std::size_t size = up_to(unsynced - start);
      node.bytes.replace(node.clean + start, size, size, '\0');
    }
  }
  node.synced_bytes = node.bytes;
  node.clean = node.bytes.size();

  const std::size_t kept = up_to(node.unsynced_names.size());
  for (std::size_t change = 0; change < node.unsynced_names.size(); ++change) {
    if (manner == Manner::orderly ? change < kept : up_to(1) == 1) {
      Node::apply(node.unsynced_names[change], node.synced_names);
    }
  }
  node.unsynced_names.clear();
  node.names = node.synced_names;
  for (const auto& [name, child] : node.names) cut_power(*child, manner);
}

}  // namespace confab::testing
