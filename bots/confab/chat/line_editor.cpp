#include "chat/line_editor.hpp"

#include <fmt/format.h>
#include <histedit.h>

#include <algorithm>
#include <array>
#include <confab/error.hpp>
#include <cstdio>

#include "base/limits.hpp"
#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "chat/folds.hpp"
#include "console/style.hpp"

namespace confab::cli {
namespace {

constexpr int history_size = 500;
constexpr wchar_t ctrl_c = L'\x03';
/// Brackets the part of a prompt that takes no room.
constexpr char invisible = '\x01';

/// Keys that people expect of a shell, and that libedit leaves unbound or binds otherwise.
constexpr auto usual_keys = std::to_array<std::pair<const wchar_t*, const wchar_t*>>({
    {L"^R", L"em-inc-search-prev"},
    {L"^W", L"ed-delete-prev-word"},
    {L"^U", L"vi-kill-line-prev"},
    {L"\033[1~", L"ed-move-to-beg"},
    {L"\033[4~", L"ed-move-to-end"},
    {L"\033[H", L"ed-move-to-beg"},
    {L"\033[F", L"ed-move-to-end"},
    {L"\033[3~", L"ed-delete-next-char"},
    {L"\033[1;5C", L"em-next-word"},
    {L"\033[1;5D", L"ed-prev-word"},
});

std::string make_prompt(const Style& style, Tone tone, std::string_view mark) {
  std::string prompt = style.paint(tone, fmt::format("{0}{1}{0}", invisible, mark));
  if (!prompt.starts_with('\033')) return fmt::format("{} ", mark);
  return fmt::format("{0}{1}{0} ", invisible, prompt);
}

std::string_view common_start(const std::vector<std::string>& words) {
  std::string_view start = words.front();
  for (const std::string& word : words) {
    while (!word.starts_with(start)) start.remove_suffix(1);
  }
  return start;
}

}  // namespace

class LineEditor::Parts {
 public:
  Parts(Stream screen, std::vector<std::string> commands)
      : screen_(screen),
        style_(screen),
        can_erase_(is_capable_terminal(screen)),
        keyboard_(static_cast<int>(screen), can_erase_),
        commands_(std::move(commands)),
        history_(history_init(), history_end),
        editor_(el_init("confab", stdin, screen == Stream::out ? stdout : stderr, stderr), el_end) {
    if (!history_ || !editor_) throw Error(Errc::internal, "cannot set up line editing");
    HistEvent event{};
    history(history_.get(), &event, H_SETSIZE, history_size);
    history(history_.get(), &event, H_SETUNIQUE, 1);

    EditLine* editor = editor_.get();
    el_set(editor, EL_CLIENTDATA, this);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_HIST, history, history_.get());
    el_set(editor, EL_PROMPT_ESC, +[](EditLine* from) { return of(from).prompt_.data(); }, invisible);
    el_wset(editor, EL_GETCFN, +[](EditLine* from, wchar_t* key) { return of(from).next_key(*key); });
    for (const auto& [key, action] : usual_keys) el_wset(editor, EL_BIND, key, action, nullptr);
    // ~/.editrc may change all of the above, but not what follows.
    el_source(editor, nullptr);
    bind<&Parts::complete>(L"^I", L"confab-complete");
    bind<&Parts::clear>(L"^C", L"confab-clear");
    bind<&Parts::paste>(L"\033[200~", L"confab-paste");
  }

  std::optional<std::string> read() {
    el_set(editor_.get(), EL_PREP_TERM, 1);
    const ScopeExit restore([this] {
      el_set(editor_.get(), EL_PREP_TERM, 0);
      keyboard_.give_back();
    });
    std::string entry;
    while (std::optional<std::string> line = read_line(!entry.empty())) {
      if (std::exchange(abandoned_, false)) {
        if (entry.empty()) keyboard_.write(style_.paint(Tone::dim, "(Ctrl-D or /quit leaves)") + "\n");
        entry.clear();
      } else if (line->ends_with('\\')) {
        line->back() = '\n';
        entry += *line;
      } else {
        entry += *line;
        std::string text = folds_.unfold(entry);
        remember(text.size() == entry.size() ? folds_.fold(entry) : entry);
        return text;
      }
    }
    keyboard_.write("\n");
    return std::nullopt;
  }

  TypedAhead typed_ahead() {
    TypedAhead typed = take_typed_ahead(keyboard_);
    if (!typed.entry.empty()) remember(folds_.fold(typed.entry));
    return typed;
  }

  void set_history(const std::vector<std::string>& lines) {
    HistEvent event{};
    history(history_.get(), &event, H_CLEAR);
    folds_ = {};
    for (const std::string& line : lines) remember(folds_.fold(line));
  }

  Keyboard& keyboard() { return keyboard_; }

 private:
  static Parts& of(EditLine* editor) {
    void* parts = nullptr;
    el_get(editor, EL_CLIENTDATA, &parts);
    return *static_cast<Parts*>(parts);
  }

  template <unsigned char (Parts::*action)()>
  void bind(const wchar_t* key, const wchar_t* name) {
    el_wset(editor_.get(), EL_ADDFN, name, name, +[](EditLine* from, wint_t) { return (of(from).*action)(); });
    el_wset(editor_.get(), EL_BIND, key, name, nullptr);
  }

  void remember(const std::string& line) {
    HistEvent event{};
    if (!is_blank(line)) history(history_.get(), &event, H_ENTER, line.c_str());
  }

  std::optional<std::string> read_line(bool continues) {
    prompt_ = continues ? make_prompt(style_, Tone::dim, "…") : make_prompt(style_, Tone::accent, ">");
    // libedit leaves raw mode after each line, and would enter it only after drawing the prompt.
    el_set(editor_.get(), EL_PREP_TERM, 1);
    keyboard_.take_over();
    int count = 0;
    const char* entered = el_gets(editor_.get(), &count);
    if (abandoned_) return "";
    if (entered == nullptr || ended_) return std::nullopt;
    std::string line = entered;
    if (line.ends_with('\n')) line.pop_back();
    return line;
  }

  /// Returns 1 with a key, or 0 at the end of input.
  int next_key(wchar_t& key) {
    while (!ended_) {
      if (const std::optional<Nudge> nudge = keyboard_.take_nudge()) {
        key = ctrl_c;
        if (nudge->kind == Nudge::Kind::interrupt) return 1;
        obey(*nudge);
      } else if (const std::optional<wchar_t> character = keyboard_.read_character()) {
        key = *character;
        return 1;
      } else {
        ended_ = keyboard_.is_gone();
      }
    }
    return 0;
  }

  void obey(const Nudge& nudge) {
    switch (nudge.kind) {
      case Nudge::Kind::stop:
        ended_ = true;
        return;
      case Nudge::Kind::resized:
        el_resize(editor_.get());
        return draw_below("");
      case Nudge::Kind::continued:
        keyboard_.take_back();
        keyboard_.write("\r");
        el_set(editor_.get(), EL_REFRESH);
        return;
      case Nudge::Kind::print:
        return draw_below(style_.paint(Tone::dim, nudge.text) + "\n");
      case Nudge::Kind::interrupt:
        return;
    }
  }

  [[nodiscard]] std::string before_cursor() const {
    const LineInfo* line = el_line(editor_.get());
    return {line->buffer, line->cursor};
  }

  void erase_prompt() {
    const std::size_t rows = rows_descended("> " + before_cursor() + " ", terminal_size(screen_).columns);
    keyboard_.write(can_erase_ ? erase_from(rows) : "\n");
  }

  /// Puts `lines` where the prompt was, and the prompt after them.
  void draw_below(const std::string& lines) {
    erase_prompt();
    keyboard_.write(lines);
    el_set(editor_.get(), EL_REFRESH);
  }

  unsigned char insert(const std::string& text) {
    return text.empty() || el_insertstr(editor_.get(), text.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
  }

  unsigned char complete() {
    const std::string typed = before_cursor();
    if (!typed.starts_with('/')) return insert("\t");
    std::vector<std::string> matches = commands_;
    std::erase_if(matches, [&](const std::string& command) { return !command.starts_with(typed); });
    if (matches.empty()) return CC_ERROR;
    if (matches.size() == 1) return insert(matches.front().substr(typed.size()) + " ");

    const std::string more(common_start(matches).substr(typed.size()));
    if (more.empty()) draw_below(style_.paint(Tone::dim, fmt::to_string(fmt::join(matches, "  "))) + "\n");
    return insert(more);
  }

  unsigned char clear() {
    const LineInfo* line = el_line(editor_.get());
    if (line->lastchar == line->buffer) {
      abandoned_ = true;
      keyboard_.write("\n");
      return CC_NEWLINE;
    }
    erase_prompt();
    // Despite its name, this only starts the line afresh, at the end of the history.
    return CC_FATAL;
  }

  /// What is over the limit is kept in part, so that the bot refuses it rather than answering a cut message.
  unsigned char paste() { return insert(folds_.fold(keyboard_.read_paste(2 * limits::message_bytes))); }

  Stream screen_;
  Style style_;
  bool can_erase_;
  Keyboard keyboard_;
  std::vector<std::string> commands_;
  Folds folds_;
  std::string prompt_;
  /// Ctrl-C on an empty line.
  bool abandoned_ = false;
  bool ended_ = false;
  std::unique_ptr<::History, void (*)(::History*)> history_;
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_;
};

LineEditor::LineEditor(Stream screen, std::vector<std::string> commands)
    : parts_(std::make_unique<Parts>(screen, std::move(commands))) {}

LineEditor::~LineEditor() = default;

std::optional<std::string> LineEditor::read() { return parts_->read(); }

TypedAhead LineEditor::typed_ahead() { return parts_->typed_ahead(); }

void LineEditor::nudge(Nudge nudge) { parts_->keyboard().nudge(std::move(nudge)); }

InputProgress LineEditor::progress() const { return parts_->keyboard().progress(); }

void LineEditor::set_history(const std::vector<std::string>& lines) { parts_->set_history(lines); }

}  // namespace confab::cli
