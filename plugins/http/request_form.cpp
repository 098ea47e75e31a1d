#include "request_form.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <initializer_list>

namespace confab::http_tool {
namespace {

namespace urls = boost::urls;
using boost::algorithm::icontains;
using boost::algorithm::iequals;

constexpr const char* user_place = "confab.user";
constexpr const char* conversation_place = "confab.conversation";

bool has_any(std::string_view text, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [text](const char* word) { return icontains(text, word); });
}

bool has_control(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; });
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  boost::algorithm::split(pieces, text, [separator](char byte) { return byte == separator; });
  return pieces;
}

/// People type spaces and accents in a URL. Escapes and places stay.
std::string as_typed_in_url(std::string_view text) {
  return urls::encode(text, urls::pchars + urls::grammar::lut_chars("%/?{}"));
}

std::string in_query(const std::string& /*name*/, const std::string& value) {
  return urls::encode(value, urls::unreserved_chars);
}

/// Many servers decode a path before they route it, and some twice, so escaping a slash would not hold it back.
std::string in_path(const std::string& name, const std::string& value) {
  if (value.empty() || has_control(value) || has_any(value, {"/", "\\", "%2f", "%5c", "%2e", "%25"})) {
    throw Error(Errc::invalid_input,
                fmt::format("`{}` goes in a path, so it cannot be empty or hold a slash or a line break", name));
  }
  return in_query(name, value);
}

std::string in_header(const std::string& name, std::string value) {
  if (has_control(value))
    throw Error(Errc::invalid_input, fmt::format("`{}` goes in a header, so it cannot hold a line break", name));
  return value;
}

std::string filled_segment(const Pattern& segment, const Json& values) {
  std::optional<std::string> text = segment.fill(values, in_path);
  if (segment.names().empty()) return text.value_or("");
  const std::string names = fmt::format("`{}`", fmt::join(segment.names(), "` and `"));
  if (!text) throw Error(Errc::invalid_input, fmt::format("{} must be given", names));
  if (*text == "." || text->starts_with(".."))
    throw Error(Errc::invalid_input, fmt::format("{} goes in a path, so it cannot be `.` or start with `..`", names));
  return std::move(*text);
}

/// A list gives one field for each item. `name` is escaped already.
void add_field(std::vector<std::string>& fields, const std::string& name, const Json& value) {
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    if (!item.is_null()) fields.push_back(name + '=' + in_query(name, as_text(item)));
  }
}

/// Nothing for a text that names a value which is missing; its field or item is then left out.
std::optional<Json> filled_body(const Json& form, const Json& values) {
  if (form.is_string()) {
    const Pattern pattern(form.get_ref<const std::string&>());
    if (pattern.is_one_place()) {
      const auto value = values.find(pattern.names().front());
      return value == values.end() ? std::nullopt : std::optional<Json>(std::in_place, *value);
    }
    const auto text = pattern.fill(values, [](const std::string& /*name*/, std::string value) { return value; });
    return text ? std::optional<Json>(std::in_place, *text) : std::nullopt;
  }
  if (!form.is_structured()) return std::optional<Json>(std::in_place, form);
  Json filled = form.is_array() ? Json::array() : Json::object();
  for (const auto& member : form.items()) {
    if (std::optional<Json> value = filled_body(member.value(), values))
      (form.is_array() ? filled.emplace_back() : filled[member.key()]) = std::move(*value);
  }
  return std::optional<Json>(std::in_place, std::move(filled));
}

void add_unless_given(Headers& headers, std::string_view name, std::string value) {
  if (std::ranges::none_of(headers, [name](const auto& header) { return iequals(header.first, name); }))
    headers.emplace_back(name, std::move(value));
}

}  // namespace

RequestForm::RequestForm(const Options& options, Environment& environment)
    : base_{.method = options.text("method"),
            .idle_timeout = options.duration("timeout") + std::chrono::seconds(1),
            .is_repeatable = options.boolean("idempotent")} {
  if (options.has("ca_file")) base_.ca_file = options.path("ca_file");
  if (options.has("parameters") && options.json("parameters").contains("properties")) {
    for (const auto& property : options.json("parameters")["properties"].items()) declared_.push_back(property.key());
  }
  unplaced_ = declared_;
  read_url(options, environment);
  read_headers(options, environment);
  const bool takes_body = base_.method != "GET" && base_.method != "DELETE";
  if (options.has("body")) {
    if (base_.method == "GET") options.refuse("body", "a GET request has no body; add `method: POST`");
    body_ = options.json("body");
    read_body(options, body_);
    if (unplaced_.empty()) return;
    options.refuse("body", fmt::format("the argument `{0}` would not be sent; give it a place, as \"{{{0}}}\"",
                                       unplaced_.front()));
  }
  if (takes_body) body_ = Json::object();
  for (const std::string& name : unplaced_) {
    if (!is_plain_name(name, name.size()))
      options.refuse("parameters", "an argument's name may hold only letters, digits, `_` and `-`; rename it");
    if (takes_body) body_[name] = '{' + name + '}';
    if (!takes_body) query_.emplace_back(name, Pattern('{' + name + '}'));
  }
}

Pattern RequestForm::placed(const Options& options, std::string_view option, Pattern pattern) {
  for (const std::string& name : pattern.names()) {
    std::erase(unplaced_, name);
    if (name == user_place || name == conversation_place) continue;
    if (std::ranges::count(declared_, name) > 0) continue;
    options.refuse(option, fmt::format("{{{}}} names no argument; add it to `properties` under `parameters`", name));
  }
  return pattern;
}

void RequestForm::read_url(const Options& options, Environment& environment) {
  std::string url = options.text("url");
  url.erase(std::min(url.find('#'), url.size()));
  const std::size_t scheme_end = url.find("://");
  const std::size_t path_start = std::min(url.find_first_of("/?", std::min(scheme_end, url.size()) + 3), url.size());
  base_.url = url.substr(0, path_start);
  if (scheme_end != std::string::npos && base_.url.find('{') != std::string::npos)
    options.refuse("url", "a model must not choose the host; put places such as {id} in the path or the query");
  const auto origin = urls::parse_uri(base_.url);
  if (!origin || origin->encoded_host().empty() ||
      (origin->scheme_id() != urls::scheme::http && origin->scheme_id() != urls::scheme::https))
    options.refuse("url", "`url` must start with http:// or https:// and a host, with a valid port if any");
  if (origin->has_password()) environment.hide(origin->password());

  const std::string target = as_typed_in_url(std::string_view(url).substr(path_start));
  const std::size_t query_start = std::min(target.find('?'), target.size());
  const auto url_pattern = [&](const std::string& piece) {
    Pattern pattern = placed(options, "url", Pattern(piece));
    for (const std::string& fixed : pattern.fixed()) {
      if (fixed.find_first_of("{}") != std::string::npos || !urls::make_pct_string_view(fixed))
        options.refuse("url",
                       "`url` has a stray brace or percent sign; write a place as {name}, and else %7B, %7D or %25");
    }
    return pattern;
  };
  for (const std::string& segment : split_at(std::string_view(target).substr(0, query_start), '/'))
    segments_.push_back(url_pattern(segment));
  if (query_start == target.size()) return;
  for (const std::string& field : split_at(std::string_view(target).substr(query_start + 1), '&')) {
    const std::size_t equals = field.find('=');
    const std::string name = field.substr(0, equals);
    if (!url_pattern(name).names().empty())
      options.refuse("url", "a model must not name a parameter of the query; write it as name={place}");
    const std::string value = equals == std::string::npos ? "" : field.substr(equals + 1);
    const Pattern& pattern = query_.emplace_back(name, url_pattern(value)).second;
    // The others are left alone, since answers repeat them.
    if (pattern.names().empty() && !value.empty() &&
        has_any(name, {"key", "token", "secret", "pass", "sig", "auth", "appid"})) {
      environment.hide(value);
      environment.hide(urls::pct_string_view(value).decode());
    }
  }
}

void RequestForm::read_headers(const Options& options, Environment& environment) {
  for (const auto& [name, value] : options.map("headers")) {
    const std::string text = value.text();
    if (iequals(name, "host") || iequals(name, "content-length") || iequals(name, "transfer-encoding"))
      options.refuse("headers", fmt::format("confab sets the header {} itself; remove it", name));
    const Pattern& pattern = headers_.emplace_back(name, placed(options, "headers", Pattern(text))).second;
    if (iequals(name, "content-type")) is_form_ = icontains(text, "x-www-form-urlencoded");
    if (has_any(name, {"accept", "content-", "version", "user-agent"}) || !pattern.names().empty()) continue;
    environment.hide(text);
    // What follows a word such as Bearer.
    if (const std::size_t space = text.find(' '); space != std::string::npos && icontains(name, "authorization"))
      environment.hide(text.substr(space + 1));
  }
}

void RequestForm::read_body(const Options& options, const Json& body) {
  if (body.is_string()) placed(options, "body", Pattern(body.get_ref<const std::string&>()));
  if (body.is_object() && body.size() == 1 && body.front().is_null() &&
      (std::ranges::count(declared_, body.begin().key()) > 0 || body.begin().key().starts_with("confab."))) {
    options.refuse(
        "body", fmt::format("YAML reads {{{0}}} as a mapping; put it in quotes, as \"{{{0}}}\"", body.begin().key()));
  }
  if (!body.is_structured()) return;
  for (const Json& member : body) read_body(options, member);
}

HttpRequest RequestForm::fill(const ToolContext& context) const {
  Json values = parse_json(context.call().arguments);
  // An application's users must not pass for the owner of its key.
  const std::string end_user = context.end_user();
  values[user_place] = context.user().name + (end_user.empty() ? "" : '~' + end_user);
  values[conversation_place] = context.conversation().conversation;
  HttpRequest request = fill_with(values);
  add_unless_given(request.headers, "Idempotency-Key", context.call_key());
  for (const auto& [name, value] : context.trace().fields()) add_unless_given(request.headers, name, value);
  return request;
}

HttpRequest RequestForm::fill_with(const Json& values) const {
  HttpRequest request = base_;
  std::vector<std::string> pieces;
  pieces.reserve(segments_.size());
  for (const Pattern& segment : segments_) pieces.push_back(filled_segment(segment, values));
  request.url += fmt::to_string(fmt::join(pieces, "/"));
  pieces.clear();
  for (const auto& [name, pattern] : query_) {
    if (pattern.is_one_place()) {
      add_field(pieces, name, values.value(pattern.names().front(), Json()));
    } else if (const std::optional<std::string> value = pattern.fill(values, in_query)) {
      pieces.push_back(value->empty() ? name : name + '=' + *value);
    }
  }
  if (!pieces.empty()) request.url += fmt::format("?{}", fmt::join(pieces, "&"));

  for (const auto& [name, pattern] : headers_) {
    const Pattern::Escape escape = iequals(name, "cookie") ? Pattern::Escape(in_query) : in_header;
    if (std::optional<std::string> value = pattern.fill(values, escape))
      request.headers.emplace_back(name, std::move(*value));
  }
  add_unless_given(request.headers, "User-Agent", "confab");
  if (body_.is_null()) return request;

  const Json body = filled_body(body_, values).value_or(Json::object());
  add_unless_given(request.headers, "Content-Type", "application/json");
  pieces.clear();
  if (is_form_) {
    for (const auto& member : body.items()) add_field(pieces, in_query({}, member.key()), member.value());
  }
  request.body = is_form_ ? fmt::to_string(fmt::join(pieces, "&")) : dump_json(body);
  return request;
}

}  // namespace confab::http_tool
