#pragma once

#include <confab/network.hpp>
#include <confab/options.hpp>
#include <optional>

#include "base/span.hpp"
#include "config/faults.hpp"

namespace confab {

struct TracingSettings {
  /// All but the body.
  HttpRequest request;
  Tracer::Policy policy;
  /// Says whose spans they are.
  Headers resource;
};

Option describe_tracing();

/// From the file's `tracing` and, where that is silent, OpenTelemetry's variables. Nothing if tracing is off.
/// Variables may be meant for other programs, so their faults are only notices unless the file asks for tracing.
std::optional<TracingSettings> read_tracing(const Options::Value& root, const std::string& bot,
                                            Environment& environment, Faults& faults);

}  // namespace confab
