#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

namespace valijson {
class Schema;
}

namespace confab::schema {

/// `unknown` is for a rule that is malformed, or that we cannot check.
enum class Fit : std::uint8_t { yes, no, unknown };

/// The keywords that judge a value by itself, such as `type`, `enum` and `minimum`.
class Assertions {
 public:
  static bool has(const std::string& keyword);
  /// Such as "must be at least 5".
  static std::string demand(const std::string& keyword, const nlohmann::json& rule, const nlohmann::json& value);

  /// `rule` is the keyword's value in the schema, and must outlive this.
  Fit judge(const std::string& keyword, const nlohmann::json& rule, const nlohmann::json& value);

 private:
  /// Null for a malformed rule.
  std::map<const nlohmann::json*, std::shared_ptr<const valijson::Schema>> parsed_;
};

}  // namespace confab::schema
