#pragma once

#include <confab/network.hpp>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "cases/take.hpp"

namespace confab::cases {

/// The recorded answers of `embeddings` and `transcription`. The cases of a file share them, since each has the same
/// documents embedded. They are kept text by text, so it does not matter how texts fall into requests.
class SideServices {
 public:
  /// With `afresh`, no recorded answer is given. Throws `invalid_input` for a damaged file, unless `may_replace`.
  SideServices(Environment& environment, const Config& config, const std::filesystem::path& cases_file, bool afresh,
               bool may_replace);

  /// Any request for another service goes to the network.
  Task<std::unique_ptr<HttpResponse>> send(Take& take, const HttpRequest& request);
  /// With `prunes`, it drops the answers that no case has used.
  void write(bool prunes);

 private:
  /// Null if it must be asked for.
  const Json* find(const std::string& key);
  Task<std::unique_ptr<HttpResponse>> embed(Take& take, HttpRequest request, const Options& options);
  Task<std::unique_ptr<HttpResponse>> transcribe(Take& take, const HttpRequest& request, const Options& options);

  Environment& environment_;
  const Config& config_;
  std::filesystem::path file_;
  bool afresh_;
  std::map<std::string, Json> answers_;
  std::set<std::string> used_;
};

}  // namespace confab::cases
