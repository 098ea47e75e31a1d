#pragma once

#include <confab/environment.hpp>
#include <confab/secret.hpp>
#include <confab/text.hpp>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

/// Describes one YAML key: it drives validation, defaults and documentation.
///
///     Option::number("cut_to", "The share of the limit that a cut leaves.").between(0.05, 1).defaults_to("0.5")
class Option {
 public:
  enum class Type : std::uint8_t {
    text,
    secret,
    integer,
    number,
    boolean,
    duration,
    path,
    url,
    choice,
    model,
    json,
    list,
    map,
    object,
  };
  /// Given a scalar as written, with variables filled in; returns the fault and its fix, or nothing.
  using Check = std::function<std::optional<std::string>(const std::string& value)>;

  static Option text(std::string name, std::string help);
  /// Text that is never shown, in configuration errors or anywhere else. White space around it is dropped.
  static Option secret(std::string name, std::string help);
  static Option integer(std::string name, std::string help);
  static Option number(std::string name, std::string help);
  static Option boolean(std::string name, std::string help);
  /// Such as `250ms`, `30s`, `5m`, `2h` or `90d`; above zero.
  static Option duration(std::string name, std::string help);
  /// Relative to the YAML file.
  static Option path(std::string name, std::string help);
  /// An absolute URL with one of `schemes`. Its password and query values count as secrets.
  static Option url(std::string name, std::string help, std::vector<std::string> schemes);
  static Option choice(std::string name, std::string help, std::vector<std::string> choices);
  /// The name of an entry under `models`.
  static Option model(std::string name, std::string help);
  /// A mapping with any content, passed on as a JSON object.
  static Option json(std::string name, std::string help);
  /// A list of what `item` describes, under that option's name and help.
  static Option list_of(Option item);
  /// A mapping from any names to what `item` describes, under that option's name and help.
  static Option map_of(Option item);
  static Option object(std::string name, std::string help, std::vector<Option> fields);

  /// A required list or map must not be empty either.
  [[nodiscard]] Option required() &&;
  /// `value` is a scalar as it would be written in the file.
  [[nodiscard]] Option defaults_to(std::string value) &&;
  /// Both ends included.
  [[nodiscard]] Option between(double least, double most) &&;
  [[nodiscard]] Option checked_by(Check check) &&;

  struct Description;
  [[nodiscard]] const Description& description() const { return *description_; }

 private:
  explicit Option(Description description);

  std::shared_ptr<Description> description_;
};

/// Values that passed their descriptions, with defaults filled in. Cheap to copy.
///
/// A getter takes the name of an option, or no name for the value itself (an item of a list or map). Getting what is
/// absent, or as the wrong type, is a programming error and throws; absent lists and maps are just empty.
class Options {
 public:
  struct Value;
  Options();
  explicit Options(std::shared_ptr<const Value> value);

  [[nodiscard]] bool has(std::string_view name) const;
  /// Also for `url`, `choice` and `model`.
  [[nodiscard]] std::string text(std::string_view name = {}) const;
  [[nodiscard]] Secret secret(std::string_view name = {}) const;
  [[nodiscard]] std::int64_t integer(std::string_view name = {}) const;
  [[nodiscard]] double number(std::string_view name = {}) const;
  [[nodiscard]] bool boolean(std::string_view name = {}) const;
  [[nodiscard]] Duration duration(std::string_view name = {}) const;
  /// Absolute.
  [[nodiscard]] std::filesystem::path path(std::string_view name = {}) const;
  [[nodiscard]] const Json& json(std::string_view name = {}) const;
  [[nodiscard]] Options object(std::string_view name) const;
  [[nodiscard]] std::vector<Options> list(std::string_view name = {}) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view name = {}) const;
  /// In the file's order.
  [[nodiscard]] std::vector<std::pair<std::string, Options>> map(std::string_view name = {}) const;

  /// The folder of the YAML file.
  [[nodiscard]] std::filesystem::path folder() const;
  /// A short text that changes when any value but a secret does, and not when the file is merely reformatted.
  [[nodiscard]] std::string fingerprint() const;

  /// Throws `invalid_config` with the file, line and column of option `name`, or of this block if it is absent.
  /// For faults that only a factory can see, such as two options that exclude each other.
  [[noreturn]] void refuse(std::string_view name, std::string_view fault) const;

 private:
  std::shared_ptr<const Value> value_;
};

}  // namespace confab
