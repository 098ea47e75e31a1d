#pragma once

#include <array>
#include <confab/error.hpp>
#include <confab/model.hpp>
#include <confab/options.hpp>
#include <confab/provider.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// All that differs between model services, as data. docs/services.md says how to add one.
namespace confab {

using Wordings = std::vector<std::string_view>;

enum class Protocol : std::uint8_t { chat, responses, messages, gateway };

/// A set of the bits below: how a service's Chat Completions differ from the usual.
using Quirks = unsigned;
namespace quirk {
/// The limit on output is not called `max_tokens`.
constexpr Quirks max_completion_tokens = 1U << 0U;
constexpr Quirks no_stream_options = 1U << 1U;
/// A call's id is nine letters or digits.
constexpr Quirks short_call_ids = 1U << 2U;
/// The user and the assistant take turns, and a tool's result is followed by the assistant.
constexpr Quirks alternating_roles = 1U << 3U;
/// A reply goes back as its text and calls alone.
constexpr Quirks bare_replies = 1U << 4U;
constexpr Quirks reasoning_on_every_reply = 1U << 5U;
/// The first call of each reply has a signature.
constexpr Quirks signed_calls = 1U << 6U;
constexpr Quirks tools_without_reasoning = 1U << 7U;
/// At most `few_tools_limit` tools.
constexpr Quirks few_tools = 1U << 8U;
}  // namespace quirk

constexpr std::size_t few_tools_limit = 128;

/// What a service demands of a tool's schema. Each rule includes those before it.
enum class SchemaRule : std::uint8_t {
  any,
  /// The root is one object, with no alternatives.
  object_root,
  /// The root has `properties`, and each array has `items`.
  stated_members,
  /// Only `type`, `description`, `properties`, `required`, `items`, and an `enum` of text.
  plain,
};

/// Which schemas a service can hold a reply to.
enum class OutputRule : std::uint8_t {
  /// Any may be tried.
  unknown,
  /// An object in which each object lists its members, with hardly any bounds on values.
  closed,
  /// The same, with bounds, if every member is required. Any other object is taken as advice.
  all_required,
};

struct KnownService {
  /// As the option `dialect` has it.
  std::string_view name;
  /// Empty for a program that people run themselves.
  Wordings domains;
  Quirks quirks = 0;
  SchemaRule schemas = SchemaRule::any;
  OutputRule outputs = OutputRule::unknown;
  /// It shows the model the reply's schema, and lets it call tools all the same. Others may ignore the schema, or only
  /// force its grammar on whatever the model was about to write.
  bool shows_output = false;
  /// Bytes of base64; 0 if no limit is known.
  std::size_t max_image_data = 0;
  /// Those in which it takes PDFs. In others it may drop them without a word.
  std::vector<Protocol> takes_pdfs_in;
  /// By `Hint::name`.
  Wordings refused_hints;
  /// A hint's name, and its place in a request for Chat Completions.
  std::vector<std::pair<std::string_view, std::string_view>> moved_hints;
  /// How it says that a request is too long. Routers pass on other services' words, so these count for every service.
  Wordings overflows;
  /// Where else than under `usage` a chunk has its counts, with dots between keys. These count for every service too.
  Wordings usage_places;
};

/// The first is `generic`.
const std::vector<KnownService>& known_services();
/// `name` must be one of them.
const KnownService& service_named(std::string_view name);
/// The service at `host`, else the one named `otherwise`.
const KnownService& service_at(std::string_view host, std::string_view otherwise = "generic");

/// `service` as it is at `host`, where it may be another program that only speaks its protocol.
KnownService as_hosted_at(std::string_view host, KnownService service);

/// `rules` with limits for PDFs, if the service takes them or the model's `options` say that it does.
ProviderRules with_pdf_limits(ProviderRules rules, Protocol protocol, const KnownService& service, const Model& model,
                              const Options& options);

/// A field of a request that the answer can do without.
struct Hint {
  /// As `Sampling` has it.
  std::string_view name;
  /// A JSON pointer for each `Protocol`; empty where it has no such field.
  std::array<std::string_view, 4> places;
  /// How refusals name it, beside the last key of its place.
  Wordings aliases;
  /// It goes with `temperature`: a model takes all of these or none.
  bool is_sampling = false;
  /// Under `options` it is no mere hint, since confab enforces only what `Sampling` asks.
  bool binds_as_option = false;
};
const std::vector<Hint>& known_hints();

/// A refusal that has all of `words` shows that the service has `quirk`.
struct QuirkSign {
  Quirks quirk = 0;
  Wordings words;
};

/// A failure whose type or code has one of `labels`, or whose message has one of `words`, means `code`.
struct ErrorSign {
  Errc code = Errc::internal;
  /// The only HTTP status with which it does; 0 for any.
  int status = 0;
  Wordings labels;
  Wordings words;
};

/// Where a usage object may have each count, with dots between keys. The largest holds.
struct UsageNames {
  Wordings input;
  Wordings cached;
  Wordings cache_written;
  Wordings output;
  Wordings reasoning;
};

/// Where an entry of the list of models may have each fact, as JSON pointers. The first that is found holds.
struct ListingNames {
  Wordings window;
  Wordings max_output;
  Wordings retirement;
};

/// What is read alike from every service, since no two use one of these to mean different things.
struct ServiceWords {
  std::vector<QuirkSign> quirks;
  /// The first that fits holds, whatever the status would mean.
  std::vector<ErrorSign> errors;
  /// A refusal with one of these is about a tool's schema, unless it is about what the model made of it.
  Wordings bad_schema;
  Wordings bad_call;
  /// A refusal with one of these is about the reply's format, or about a call being required.
  Wordings bad_output;
  Wordings bad_required_call;
  /// What stands before the number of the tool that a refusal blames. The first that is found holds.
  Wordings before_tool_number;
  UsageNames usage;
  ListingNames listing;
  /// Values of `finish_reason`.
  Wordings cut_short;
  Wordings filtered;
  Wordings broken_off;
  /// The fields of a message or call that its service wants back. Services refuse others, even their own.
  Wordings returned_fields;
  /// The tags around reasoning that comes as the start of the text.
  std::vector<std::pair<std::string_view, std::string_view>> thinking_tags;
  /// A model whose id has all the words of one of these always thinks, in a block that its chat template opens.
  std::vector<Wordings> opened_by_template;
};
const ServiceWords& service_words();

/// Whether `text` has one of `wordings`, in any case.
bool mentions(std::string_view text, const Wordings& wordings);
bool is_listed(std::string_view word, const Wordings& list);

}  // namespace confab
