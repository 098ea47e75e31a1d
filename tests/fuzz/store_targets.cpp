#include <algorithm>
#include <confab/files.hpp>
#include <memory>
#include <nlohmann/json.hpp>

#include "bot/commands/typed_paths.hpp"
#include "fuzz/target.hpp"
#include "json/journal.hpp"
#include "json/log.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/transcript/checkpoint.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/record.hpp"

namespace confab::fuzz {
namespace {

class TextFile : public File {
 public:
  explicit TextFile(std::string& bytes) : bytes_(bytes) {}

  [[nodiscard]] std::uint64_t size() const override { return bytes_.size(); }
  std::size_t read(std::uint64_t offset, std::span<char> buffer) const override {
    return offset < bytes_.size() ? bytes_.copy(buffer.data(), buffer.size(), offset) : 0;
  }
  void write(std::uint64_t offset, std::string_view bytes) override { bytes_.replace(offset, bytes.size(), bytes); }
  void truncate(std::uint64_t size) override { bytes_.resize(size); }
  void sync() override {}

 private:
  std::string& bytes_;
};

/// Every name is that of the same file.
class OneFile : public Files {
 public:
  explicit OneFile(std::string_view bytes) : bytes_(bytes) {}

  Kind kind(const std::filesystem::path&) override { return Kind::file; }
  std::unique_ptr<File> open(const std::filesystem::path&, Mode) override { return std::make_unique<TextFile>(bytes_); }
  void rename(const std::filesystem::path&, const std::filesystem::path&) override {}
  void remove(const std::filesystem::path&) override {}
  std::vector<std::string> list(const std::filesystem::path&) override { return {}; }
  void create_folder(const std::filesystem::path&) override {}
  void sync_folder(const std::filesystem::path&) override {}
  std::unique_ptr<FileLock> lock(const std::filesystem::path&, Sharing) override { return nullptr; }
  std::optional<std::string> lock_holder(const std::filesystem::path&) override { return std::nullopt; }

 private:
  std::string bytes_;
};

bool fuzz_record(std::string_view input) {
  const auto record = unless_refused([input] { return decode_record({1, std::string(input)}); });
  if (!record || record->as<OtherRecord>() != nullptr) return false;
  const StoredRecord written = encode_record(*record);
  require(encode_record(decode_record(written)) == written, "a record reads as it was written");
  Record lighter = *record;
  if (const auto* message = record->as<Message>()) lighter.body = without_images(*message);
  require(encode_record(decode_without_images(written)) == encode_record(lighter), "skimming loses only images");
  Checkpoint checkpoint;
  checkpoint.apply(*record);
  checkpoint.apply(*record);
  require(Checkpoint::decode(checkpoint.encode()).encode() == checkpoint.encode(),
          "a checkpoint reads as it was written");
  return true;
}

stores::Journal read_journal_in(std::string bytes) {
  const TextFile file(bytes);
  const std::filesystem::path path = "journal";
  stores::Lines lines(file, path, file.size());
  return stores::read_journal(lines);
}

bool fuzz_json_journal(std::string_view input) {
  // No mutation finds a batch's checksum, so the input also serves as a key, in a batch that is torn and then whole.
  const stores::Changes changes{{std::string(input), "1"}, {"gone" + std::string(input), std::nullopt}};
  const std::string sound = stores::journal_header({}) + stores::journal_batch(changes);
  require(read_journal_in(sound).changes == changes, "any key reads as it was written");
  require(read_journal_in(sound.substr(0, sound.size() - 1)).changes.empty(), "a torn batch is dropped whole");

  const auto journal = unless_refused([input] { return read_journal_in(std::string(input)); });
  if (!journal) return false;
  require(read_journal_in(std::string(input.substr(0, journal->end))).changes == journal->changes,
          "cutting off the torn tail loses nothing");
  return !journal->changes.empty();
}

bool fuzz_json_log(std::string_view input) {
  constexpr Seq revision = 4;
  OneFile files(input);
  const auto read = [&files](Seq committed, const RecordRange& range) {
    return unless_refused([&] { return stores::Log(files, "log", committed, Files::Mode::read).read(range); });
  };
  const auto before = read(revision, {});
  const auto backward = read(revision, {.direction = Direction::backward});
  if (!before || !backward) return false;

  const std::vector<StoredRecord> added{{revision + 1, R"({"seq":5})"}};
  const auto append = [&] {
    stores::Log(files, "log", revision, Files::Mode::update).append(added);
    return true;
  };
  if (!unless_refused(append)) return false;
  const auto last = read(revision + 1, {.direction = Direction::backward, .limit = 1});
  require(!last || last == added, "an append that was acknowledged is not passed over in silence");
  return !before->empty();
}

/// The input's first line is an owner, and the rest the id of a conversation.
bool fuzz_index_keys(std::string_view input) {
  const std::string text = valid_utf8(std::string(input));
  const std::size_t end = text.find('\n');
  const Scope conversation{"bot", text.substr(0, end), text.substr(end + 1)};
  const Time time(Duration((static_cast<std::int64_t>(input.size() % 100) - 10) * 99'999'999'999));
  const std::string rank = index_keys::rank_of(conversation, time);
  require(index_keys::conversation_in("bot", index_keys::owned_prefix(conversation) + rank) == conversation &&
              index_keys::time_in(rank) == time,
          "a key reads as it was written");
  require(index_keys::rank_of(Scope{"bot", "~", "~"}, time + Duration(1)) < rank, "the newer comes first");
  require(index_keys::name_of(conversation).starts_with(index_keys::names_of({"bot", "ana"})) ==
              (conversation.owner == "ana"),
          "an owner's keys are nobody else's");
  return true;
}

class TwoFiles : public OneFile {
 public:
  TwoFiles() : OneFile("") {}

  Kind kind(const std::filesystem::path& path) override {
    return path == "/home/my notes.txt" || path == "b" ? Kind::file : Kind::missing;
  }
};

bool fuzz_typed_paths(std::string_view input) {
  TwoFiles files;
  const TypedPaths typed = read_typed_paths(files, "/home", input);
  require(!typed.paths.empty() && input.find(typed.text) != std::string_view::npos,
          "the words stay as they were typed");
  for (std::size_t at = 1; at < typed.paths.size(); ++at)
    require(typed.text.empty() && files.kind(typed.paths[at]) == Files::Kind::file, "no word is taken for a file");
  return files.kind(typed.paths.front()) == Files::Kind::file;
}

}  // namespace

Targets store_targets() {
  return {{"record", fuzz_record},
          {"json_journal", fuzz_json_journal},
          {"json_log", fuzz_json_log},
          {"index_keys", fuzz_index_keys},
          {"typed_paths", fuzz_typed_paths}};
}

}  // namespace confab::fuzz
