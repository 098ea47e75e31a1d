#pragma once

#include <confab/options.hpp>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "config/dot_env.hpp"
#include "config/faults.hpp"

namespace confab {

class Registry;

struct ConfigFile {
  /// As the user named it.
  std::filesystem::path name;
  /// Absolute.
  std::filesystem::path folder;
  /// With the types that `load` added, if any. A `Config` points into it, and keeps it alive through its options.
  std::shared_ptr<const Registry> registry;
  /// It is a real file without `name`, so the bot is called after it.
  bool lends_its_name = false;
  DotEnv variables;
};

struct Options::Value {
  enum class Origin : std::uint8_t {
    written,
    defaulted,
    /// Also what was written wrongly. An absent object still holds the defaults of its fields.
    absent,
  };
  using Scalar = std::variant<std::string, std::int64_t, double, bool, Duration, std::shared_ptr<const Json>>;

  Option::Type type = Option::Type::object;
  Origin origin = Origin::absent;
  std::shared_ptr<const ConfigFile> file;
  Position position;
  Scalar scalar;
  /// The scalar in one spelling, without its secrets.
  std::string identity;
  /// The first variable whose default is in the scalar, and how many bytes come before that.
  std::string defaulted_variable;
  std::size_t default_start = 0;
  /// Every field of an object, the entries of a map, or, without names, the items of a list.
  /// A `named` object has its variant alone, which is absent if it was turned off.
  std::vector<std::pair<std::string, std::shared_ptr<const Value>>> children;

  [[nodiscard]] static const Value& of(const Options& options) { return *options.value_; }
  /// Null if no such field is described.
  [[nodiscard]] std::shared_ptr<const Value> child(std::string_view name) const;
};

using Value = Options::Value;

}  // namespace confab
