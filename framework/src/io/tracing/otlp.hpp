#pragma once

#include <confab/network.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/span.hpp"

/// The protobuf messages of OTLP.
namespace confab::otlp {

std::string encode_span(const SpanData& span);
/// An `ExportTraceServiceRequest` for spans that `encode_span` gave.
std::string encode_request(const Headers& resource, std::span<const std::string> spans);
/// How many spans an `ExportTraceServiceResponse` says were rejected; 0 if it is none.
std::uint32_t count_rejected(std::string_view response);

}  // namespace confab::otlp
