#include "stores/subjects.hpp"

#include <doctest/doctest.h>

#include <confab/registry.hpp>
#include <confab_stores/stores.hpp>
#include <fstream>

#include "config/config.hpp"

namespace confab::testing {
namespace {

const Registry& builtin_stores() {
  static const Registry registry = [] {
    Registry made;
    add_builtin_stores(made);
    made.add_provider({.name = "unused"});
    return made;
  }();
  return registry;
}

}  // namespace

std::vector<SubjectType> subject_types() {
  std::vector<SubjectType> types;
  for (const std::string name : {"memory", "json", "rocksdb"}) {
    types.push_back({name, name != "memory", [name] {
                       auto subject = std::make_unique<OnRealDisk>(name);
                       subject->start();
                       return subject;
                     }});
  }
  return types;
}

Task<std::unique_ptr<Store>> open_builtin(Environment& environment, const std::string& type, const Path& folder,
                                          Access access, const std::string& options) {
  const std::string yaml = "models: {m: {provider: unused, model: m}}\nstore:\n  type: " + type + "\n  " + options +
                           "\n  " + (type == "memory" ? "" : "path: " + json_string(folder));
  const Config config = parse_config(yaml, "/bot.yaml", builtin_stores(), environment, ConfigUse::history);
  return config.store->open(config.store_setup(environment, access));
}

void write_file(const Path& path, const std::string& content) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
}

OnRealDisk::OnRealDisk(std::string store_type)
    : type(std::move(store_type)),
      environment_([this](LogLevel level, const std::string& message) { logged.emplace_back(level, message); }) {}

std::unique_ptr<Store> OnRealDisk::open(Access access) {
  return await(open_builtin(environment_, type, folder, access, type == "rocksdb" ? "compression: false" : ""));
}

Error OnRealDisk::refusal(Access access) {
  const auto failure = failure_of([&] { open(access); });
  REQUIRE(failure);
  return *failure;
}

Seq take_turn(Subject& subject, const Scope& conversation, Seq follows, const std::string& text) {
  const std::string open_key = "open/" + conversation.conversation;
  Append opening = appending(conversation, follows, 2, text);
  opening.state = {{bot, open_key, "true"}, {conversation, "id/" + std::to_string(follows), "1"}};
  subject.append(opening);
  Append closing = appending(conversation, follows + 2, 2, text);
  closing.state = {{bot, open_key}, {conversation, "checkpoint", std::to_string(follows + 4)}};
  subject.append(closing);
  return follows + 4;
}

}  // namespace confab::testing
