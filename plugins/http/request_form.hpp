#pragma once

#include <confab/hooks.hpp>
#include <confab/network.hpp>
#include <confab/options.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "pattern.hpp"

namespace confab::http_tool {

/// The request that an entry describes, with places for a call's arguments. No argument can change its host, leave its
/// path, or add a parameter, header or field that the entry does not name.
class RequestForm {
 public:
  /// Refuses what could not keep that promise, and hides the entry's secrets.
  RequestForm(const Options& options, Environment& environment);

  /// Throws `invalid_input`, in words for the model, for an argument that cannot stand in its place.
  [[nodiscard]] HttpRequest fill(const ToolContext& context) const;
  /// The same for an object with a value for each place, but without the headers that tell of the call.
  [[nodiscard]] HttpRequest fill_with(const Json& values) const;

 private:
  using Fields = std::vector<std::pair<std::string, Pattern>>;

  void read_url(const Options& options, Environment& environment);
  void read_headers(const Options& options, Environment& environment);
  void read_body(const Options& options, const Json& body);
  /// Notes that the arguments which `pattern` names have a place.
  Pattern placed(const Options& options, std::string_view option, Pattern pattern);

  /// Its `url` has no path.
  HttpRequest base_;
  std::vector<Pattern> segments_;
  Fields query_;
  Fields headers_;
  /// Null for none.
  Json body_;
  bool is_form_ = false;
  std::vector<std::string> declared_;
  std::vector<std::string> unplaced_;
};

}  // namespace confab::http_tool
