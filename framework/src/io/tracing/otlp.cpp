#include "io/tracing/otlp.hpp"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace confab::otlp {
namespace {

using protozero::pbf_writer;
using Field = protozero::pbf_tag_type;

/// Fills an `AnyValue`.
struct ValueWriter {
  void operator()(const std::string& text) const { any.add_string(1, text); }
  void operator()(bool flag) const { any.add_bool(2, flag); }
  void operator()(std::int64_t number) const { any.add_int64(3, number); }
  void operator()(double number) const { any.add_double(4, number); }
  void operator()(const std::vector<std::string>& texts) const {
    constexpr Field array_value = 5;
    pbf_writer array(any, array_value);
    for (const std::string& text : texts) pbf_writer(array, 1).add_string(1, text);
  }

  pbf_writer& any;
};

void add_attribute(pbf_writer& owner, Field field, std::string_view key, const SpanData::Value& value) {
  pbf_writer pair(owner, field);
  pair.add_string(1, key.data(), key.size());
  pbf_writer any(pair, 2);
  std::visit(ValueWriter{any}, value);
}

}  // namespace

std::string encode_span(const SpanData& span) {
  enum : std::uint8_t { trace_id = 1, id, tracestate, parent_id, name, kind, start, end, attributes, status = 15 };
  std::string bytes;
  pbf_writer out(bytes);
  out.add_bytes(trace_id, span.trace_id);
  out.add_bytes(id, span.id);
  out.add_string(tracestate, span.tracestate);
  out.add_bytes(parent_id, span.parent_id);
  out.add_string(name, span.name);
  out.add_enum(kind, static_cast<std::int32_t>(span.kind));
  out.add_fixed64(start, span.start.time_since_epoch().count());
  out.add_fixed64(end, span.end.time_since_epoch().count());
  for (const auto& [key, value] : span.attributes) add_attribute(out, attributes, key, value);
  if (span.failure) {
    constexpr Field message = 2;
    constexpr Field code = 3;
    constexpr std::int32_t error = 2;
    pbf_writer failure(out, status);
    failure.add_string(message, *span.failure);
    failure.add_enum(code, error);
  }
  return bytes;
}

std::string encode_request(const Headers& resource, std::span<const std::string> spans) {
  std::string bytes;
  {
    pbf_writer request(bytes);
    pbf_writer resource_spans(request, 1);
    {
      pbf_writer attributes(resource_spans, 1);
      for (const auto& [key, value] : resource) add_attribute(attributes, 1, key, value);
    }
    pbf_writer scope_spans(resource_spans, 2);
    pbf_writer(scope_spans, 1).add_string(1, "confab");
    for (const std::string& span : spans) scope_spans.add_message(2, span);
  }
  return bytes;
}

std::uint32_t count_rejected(std::string_view response) {
  try {
    protozero::pbf_reader answer(response.data(), response.size());
    if (!answer.next(1, protozero::pbf_wire_type::length_delimited)) return 0;
    protozero::pbf_reader partial_success = answer.get_message();
    if (!partial_success.next(1, protozero::pbf_wire_type::varint)) return 0;
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(partial_success.get_int64(), 0, 1'000'000));
  } catch (const protozero::exception&) {
    return 0;
  }
}

}  // namespace confab::otlp
