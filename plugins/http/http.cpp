#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <memory>

#include "common/builtins.hpp"
#include "common/cut_secrets.hpp"
#include "common/declared_tool.hpp"
#include "request_form.hpp"

namespace confab {
namespace http_tool {
namespace {

constexpr int most_redirects = 5;
constexpr std::size_t most_response_bytes = std::size_t{16} << 20U;
/// Of the body of a failure.
constexpr std::size_t shown_bytes = 2000;

/// The same scheme, host and port, or the same host's move to HTTPS on the usual ports.
bool is_same_site(const boost::urls::url_view& from, const boost::urls::url_view& to) {
  using boost::urls::scheme;
  const auto port_of = [](const boost::urls::url_view& url) {
    return url.has_port() ? url.port_number() : boost::urls::default_port(url.scheme_id());
  };
  // A path that is not absolute is the rest of a host such as 127.0.0.1.example.com, which Boost 1.81 cuts short.
  if (!boost::algorithm::iequals(from.host(), to.host()) || (!to.encoded_path().empty() && !to.is_path_absolute()))
    return false;
  if (from.scheme_id() == to.scheme_id()) return port_of(from) == port_of(to);
  return to.scheme_id() == scheme::https && !from.has_port() && !to.has_port();
}

void redirect(HttpRequest& request, int status, std::string_view location) {
  const boost::urls::url from(request.url);
  const auto reference = boost::urls::parse_uri_reference(location);
  boost::urls::url to;
  if (!reference || !boost::urls::resolve(from, *reference, to) || !is_same_site(from, to)) {
    throw Error(
        Errc::plugin_failed,
        fmt::format("the server answered HTTP {} with a redirect to another host, which is not followed", status));
  }
  if (from.has_userinfo()) to.set_encoded_userinfo(from.encoded_userinfo());
  request.url = to.buffer();
  if (status == 307 || status == 308 || (status != 303 && request.method != "POST")) return;
  request.method = "GET";
  request.body.clear();
  std::erase_if(request.headers,
                [](const auto& header) { return boost::algorithm::iequals(header.first, "content-type"); });
}

/// Leaves `request` as it was last sent.
Task<std::unique_ptr<HttpResponse>> send_within_site(Network& network, HttpRequest& request) {
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    std::unique_ptr<HttpResponse> response;
    try {
      response = co_await network.send(request);
    } catch (const Error& error) {
      if (redirects == 0 || !error.unsent()) throw;
      // The request that was redirected did arrive.
      throw Error(error.code(), error.what());
    }
    const std::optional<std::string_view> location = response->header("location");
    if (response->status() / 100 != 3 || !location) co_return response;
    // Some servers answer a POST to a path that has moved with a 301, and the GET that follows would seem to succeed.
    if (response->status() == 301 && request.method == "POST")
      throw Error(Errc::plugin_failed, "the server answered HTTP 301, and did nothing; the tool's `url` has moved");
    redirect(request, response->status(), *location);
  }
  throw Error(Errc::plugin_failed, fmt::format("the server redirected more than {} times", most_redirects));
}

Task<std::string> exchange(HttpRequest request, std::size_t max_bytes, ToolContext& context) {
  const Environment& environment = context.environment();
  const std::unique_ptr<HttpResponse> response = co_await send_within_site(context.environment().network(), request);
  const std::size_t kept_bytes = std::max(max_bytes, shown_bytes);
  std::string body = co_await response->read_all(kept_bytes + secret_margin_bytes, request.idle_timeout);
  if (response->status() / 100 != 2) {
    const std::string words = excerpt(redacted_start(environment, std::move(body), kept_bytes), shown_bytes);
    throw Error(Errc::plugin_failed,
                fmt::format("the server answered HTTP {}{}{}", response->status(), words.empty() ? "" : ": ", words));
  }
  if (body.empty()) co_return fmt::format("[HTTP {}, with no content]", response->status());

  const std::string start(shorten(body, max_bytes));
  const std::string type(response->header("content-type").value_or(""));
  const bool is_text =
      start.find('\0') == std::string::npos && valid_utf8(start) == start && !start.starts_with("%PDF-");
  if (body.size() <= max_bytes && is_text) co_return body;
  if (is_text) {
    co_return fmt::format("{}\n[the answer passed the limit of {} bytes, and is cut]",
                          redacted_start(environment, std::move(body), max_bytes), max_bytes);
  }
  if (body.size() > max_bytes)
    throw Error(Errc::too_large, fmt::format("the server answered with a file past the limit of {} bytes", max_bytes));
  const boost::urls::url_view source(request.url);
  const std::string name =
      boost::urls::url_view(source).segments().empty() || boost::urls::url_view(source).segments().back().empty()
          ? "answer"
          : boost::urls::url_view(source).segments().back();
  context.attach({.name = name,
                  .bytes = std::make_shared<const std::string>(std::move(body)),
                  .media_type = type.substr(0, type.find(';'))});
  co_return fmt::format("[{} is attached]", name);
}

Task<std::string> call(std::shared_ptr<const RequestForm> form, std::size_t max_bytes, ToolContext& context) {
  HttpRequest request = form->fill(context);
  try {
    co_return co_await exchange(std::move(request), max_bytes, context);
  } catch (const Error& error) {
    const bool is_lost =
        error.code() == Errc::network || error.code() == Errc::stream_broken || error.code() == Errc::timeout;
    if (!is_lost || error.unsent()) throw;
    throw error.with_message(fmt::format("outcome unknown: {}", error.what()));
  }
}

void create(PluginSetup& setup) {
  const Options& options = setup.options();
  Tool tool = declared_tool(options);
  tool.run = [form = std::make_shared<const RequestForm>(options, setup.environment()),
              limit = static_cast<std::size_t>(options.integer("max_response_bytes"))](ToolContext& context) {
    return call(form, limit, context);
  };
  setup.add_tool(std::move(tool));
}

}  // namespace
}  // namespace http_tool

/// Adds the tool source `http`: one request, with a call's arguments in their places.
void add_http_tools(Registry& registry) {
  registry.add_tool_source({
      .name = "http",
      .help = "Makes one HTTP request, with the call's arguments in it. The answer is the result.",
      .options = declared_tool_options({
          Option::choice("method", "The request's method.", {"GET", "POST", "PUT", "PATCH", "DELETE"})
              .defaults_to("GET"),
          Option::text("url", "Where to send it, with places such as {id} in its path or query.").required(),
          Option::map_of(Option::text("headers", "Its headers, which may have places too.")),
          Option::json("body", "Its JSON, likewise; by default the arguments that have no other place."),
          Option::duration("timeout", "After this long the request is given up.").defaults_to("30s"),
          Option::integer("max_response_bytes", "A longer text is cut, and a larger file is refused.")
              .between(1, http_tool::most_response_bytes)
              .defaults_to("4194304"),
          Option::path("ca_file", "PEM certificates to trust beside the system's."),
      }),
      .create = http_tool::create,
  });
}

}  // namespace confab
