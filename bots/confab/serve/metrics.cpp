#include "serve/metrics.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

namespace confab::serve {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

std::string counter(std::string_view name, std::string_view help, const std::map<std::string, std::int64_t>& series) {
  std::string text = heading(name, "counter", help);
  for (const auto& [labels, value] : series) text += fmt::format("{}{{{}}} {}\n", name, labels, value);
  return text;
}

std::string gauge(std::string_view name, std::string_view help, std::size_t value) {
  return heading(name, "gauge", help) + fmt::format("{} {}\n", name, value);
}

std::size_t resident_bytes() {
  std::size_t all_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

double seconds(std::int64_t milliseconds) { return static_cast<double>(milliseconds) / 1000; }

}  // namespace

void Metrics::count_request(const std::string& route, int status, Duration took) {
  const std::string labels = label("route", route);
  ++requests_[fmt::format("{},status=\"{}\"", labels, status)];
  Histogram& histogram = durations_[labels];
  for (std::size_t place = 0; place < Histogram::bounds_ms.size(); ++place) {
    if (took.count() <= Histogram::bounds_ms.at(place)) ++histogram.within.at(place);
  }
  ++histogram.count;
  histogram.sum += took;
}

void Metrics::count_turn(std::string_view bot, const Outcome& outcome) {
  const std::string labels = label("bot", bot) + ',' + label("model", outcome.model) + ',';
  ++turns_[labels + label("status", to_string(outcome.status)) + ',' +
           label("error", outcome.error ? to_string(outcome.error->code()) : "")];
  if (outcome.model.empty()) return;
  tokens_[labels + label("kind", "input")] += outcome.usage.input_tokens;
  tokens_[labels + label("kind", "cached_input")] += outcome.usage.cached_input_tokens;
  tokens_[labels + label("kind", "output")] += outcome.usage.output_tokens;
  tokens_[labels + label("kind", "reasoning")] += outcome.usage.reasoning_tokens;
}

void Metrics::count_reload(std::string_view bot, bool succeeded) {
  ++reloads_[label("bot", bot) + ',' + label("result", succeeded ? "loaded" : "refused")];
}

std::string Metrics::text(const Gauges& gauges) const {
  std::string text = counter("confab_requests_total", "HTTP requests.", requests_);
  constexpr std::string_view duration = "confab_request_duration_seconds";
  text += heading(duration, "histogram", "From a request's head to its response's end.");
  for (const auto& [labels, histogram] : durations_) {
    for (std::size_t place = 0; place < Histogram::bounds_ms.size(); ++place) {
      text += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", duration, labels, seconds(Histogram::bounds_ms.at(place)),
                          histogram.within.at(place));
    }
    text += fmt::format("{0}_bucket{{{1},le=\"+Inf\"}} {2}\n{0}_sum{{{1}}} {3}\n{0}_count{{{1}}} {2}\n", duration,
                        labels, histogram.count, seconds(histogram.sum.count()));
  }
  text += counter("confab_turns_total", "Turns that ended or were parked.", turns_);
  text += counter("confab_tokens_total", "Tokens used by turns that ended or were parked.", tokens_);
  text += counter("confab_reloads_total", "Reloads of a bot's file.", reloads_);
  text += gauge("confab_connections", "Open HTTP connections.", gauges.connections);
  text += gauge("confab_running_turns", "Turns under way.", gauges.running_turns);
  text += gauge("confab_connected_commands", "Commands that use a store through this server.", gauges.commands);
  text += gauge("confab_request_body_bytes", "What request bodies hold of --max-body-memory.", gauges.body_bytes);
  text += gauge("confab_stores_up", "Whether every store can be read.", gauges.stores_answer ? 1 : 0);
  text += gauge("process_resident_memory_bytes", "Resident memory.", resident_bytes());
  return text;
}

}  // namespace confab::serve
