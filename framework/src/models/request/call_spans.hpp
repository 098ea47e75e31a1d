#pragma once

#include <confab/model.hpp>
#include <confab/options.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/span.hpp"

/// The spans of model calls, in the words of OpenTelemetry's conventions for generative AI.
namespace confab {

/// Who serves a model, for its spans.
struct ModelService {
  /// The options are those of an entry under `models`, or of a service beside them.
  static ModelService of(std::string_view provider, const Options& options);

  std::string provider;
  std::string host;
  std::int64_t port = 0;
};

/// Fills in what is known when a call starts. `operation` is the convention's, such as "chat".
void describe_call(const Span& span, std::string_view operation, const Model& model, const ModelService& service);
void describe_request(const Span& span, const Request& request);
void describe_reply(const Span& span, const Reply& reply);
void describe_usage(const Span& span, const Usage& usage, const std::optional<Price>& price);

/// The conventions' JSON for the newest of these that fit a span, with long texts cut and files only named.
std::string messages_for_span(const Span& span, std::span<const Message> messages, std::string_view finish_reason = {});

}  // namespace confab
