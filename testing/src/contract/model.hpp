#pragma once

#include <map>
#include <random>
#include <string>
#include <variant>

#include "contract/subject.hpp"

namespace confab::testing {

struct EraseRecords {
  Scope conversation;
  Seq from = 0;
  Seq to = 0;
};
struct Erase {
  Scope scope;
};
struct Scrub {};
using Step = std::variant<Append, std::vector<StateWrite>, EraseRecords, Erase, Scrub>;

/// What a store should hold for one bot, written as plainly as can be.
struct StoreModel {
  struct Content {
    Seq revision = 0;
    std::map<Seq, std::string> records;
    std::map<std::string, std::string> state;

    bool operator==(const Content&) const = default;
  };

  static StoreModel read_from(Subject& subject);

  /// Returns false, having done nothing, if an expected value does not hold.
  bool apply(const Step& step);
  [[nodiscard]] const Content& content_of(const Scope& scope) const;
  [[nodiscard]] std::optional<std::string> value(const Scope& scope, const std::string& key) const;
  bool operator==(const StoreModel&) const = default;

  std::map<Scope, Content> scopes;
};

/// As `StoreModel::apply`.
bool take_step(Subject& subject, const Step& step);

/// Makes steps over a few scopes and keys, so that they often meet.
class StepMaker {
 public:
  explicit StepMaker(std::uint64_t seed) : random_(seed) {}

  Step next(const StoreModel& model);
  Scope conversation();
  Scope scope();
  std::string key();
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

 private:
  std::string text();
  std::vector<StateWrite> writes(const StoreModel& model);

  std::mt19937_64 random_;
};

}  // namespace confab::testing
