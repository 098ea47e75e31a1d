#pragma once

#include <confab/network.hpp>
#include <span>
#include <string>

#include "base/span.hpp"

/// The protobuf messages of OTLP.
namespace confab::otlp {

std::string encode_span(const SpanData& span);
/// An `ExportTraceServiceRequest` for spans that `encode_span` gave.
std::string encode_request(const Headers& resource, std::span<const std::string> spans);

}  // namespace confab::otlp
