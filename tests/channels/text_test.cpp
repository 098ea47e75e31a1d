#include <doctest/doctest.h>
#include <fmt/format.h>

#include <array>
#include <random>

#include "base/strings.hpp"
#include "bot/channels/styled_text.hpp"
#include "support/printing.hpp"

namespace confab::channels {
namespace {

using Texts = std::vector<std::string>;

StyledText from_markdown(const std::string& markdown) { return render({{Passage::Form::markdown, markdown}}); }

Texts spans_of(const StyledText& styled) {
  constexpr std::array names{"bold", "italic", "struck", "code", "block", "quote", "link"};
  Texts texts;
  for (const StyledText::Span& span : styled.spans) {
    texts.push_back(fmt::format("{}{}{}:{}", names.at(static_cast<std::size_t>(span.style)),
                                span.detail.empty() ? "" : " ", span.detail,
                                styled.text.substr(span.begin, span.end - span.begin)));
  }
  return texts;
}

Texts pieces_of(const std::string& markdown, std::size_t max_length) {
  Texts texts;
  for (const StyledText& piece : split(from_markdown(markdown), max_length)) texts.push_back(piece.text);
  return texts;
}

std::string without_space(std::string text) {
  std::erase_if(text, [](char byte) { return byte == ' ' || byte == '\n' || byte == '\t'; });
  return text;
}

/// Empty if `piece` is what `Outgoing::content` promises.
std::string broken_promise(const StyledText& piece, std::size_t max_length) {
  if (is_blank(piece.text) || valid_utf8(piece.text) != piece.text) return "blank, or not UTF-8";
  std::size_t length = 0;
  for (const unsigned char byte : piece.text) length += byte >= 0xF0 ? 2 : (byte & 0xC0) != 0x80 ? 1 : 0;
  std::vector<StyledText::Span> open{{.end = piece.text.size()}};
  for (const StyledText::Span& span : piece.spans) {
    length += span.detail.size();
    while (open.size() > 1 && open.back().end <= span.begin) open.pop_back();
    if (span.begin >= span.end || span.begin < open.back().begin || span.end > open.back().end) return "not nested";
    open.push_back(span);
  }
  return length > max_length || piece.spans.size() > 100 ? "too long" : "";
}

TEST_CASE("Markdown that would take the parser quadratic time or memory stays text") {
  const auto times = [](std::size_t count, std::string_view piece) {
    std::string text;
    while (count-- > 0) text += piece;
    return text;
  };
  const std::string table = "|a|b|\n|-|-|\n" + times(2000, "|[1](https://e.example)|ana@e.example|\n");
  CHECK(from_markdown(table).spans.at(0).style == StyledText::Style::code_block);
  for (const std::string& text : {times(1000, "|a") + "|\n" + times(1000, "|-") + "|\n" + times(1000, "a\n") + "a",
                                  times(2000, "a\n:-|:-\n") + "a", times(8000, "www._"), times(8000, "![[]()"),
                                  times(8000, "- ") + "a" + times(8000, "\n") + "a",
                                  "[a]: x:" + times(8000, "a") + "\n\n" + times(2000, "[a]")}) {
    CAPTURE(text.substr(0, 20));
    const StyledText styled = from_markdown(text);
    CHECK((styled.text == text && styled.spans.empty()));
  }
}

TEST_CASE("a Windows path keeps its backslashes, and other escapes still work") {
  for (const char* path : {R"(C:\Users\kim\.config)", R"(C:\.config)", R"(\\server\share\$logs\)", R"(%APPDATA%\.ssh)",
                           R"(C:\Users\Kim Lee\_old\(1))", R"(src\pkg\__init__.py)", R"(D:\a\*.txt or E:\b\*.log)"}) {
    CHECK(from_markdown(std::string("See ") + path + " now").text == std::string("See ") + path + " now");
    CHECK(from_markdown(std::string("**") + path + "**").text == path);
    CHECK(from_markdown(std::string("`") + path + "`").text == path);
    CHECK(from_markdown(std::string("```\n") + path + "\n```").text == path);
  }
  CHECK(from_markdown(R"(C:\\Users\\kim\\.config)").text == R"(C:\Users\kim\.config)");
  CHECK(from_markdown(R"(1\. snake\_case \*not bold\* costs 1\.50)").text == "1. snake_case *not bold* costs 1.50");
}

TEST_CASE("Markdown becomes text and spans") {
  const StyledText styled =
      from_markdown("# Plan\n*one **two*** ~~no~~ ~5 to ~6 `x<y`\n\n> a\n> > b\n\n```c++ x\nint;\n```\n```sh\nls\n```");

  CHECK(styled.text == "Plan\n\none two no ~5 to ~6 x<y\n\na\n\nb\n\nint;\n\nls");
  CHECK(spans_of(styled) == Texts{"bold:Plan", "italic:one two", "bold:two", "struck:no", "code:x<y", "quote:a\n\nb",
                                  "block:int;", "block sh:ls"});
}

TEST_CASE("lists keep their numbers, and a table its columns") {
  CHECK(from_markdown("Do:\n\n3. a\n   - b\n   -\n4. c\n\nEnd").text ==
        "Do:\n\n3. a\n\u00A0\u00A0\u00A0• b\n\u00A0\u00A0\u00A0• \n4. c\n\nEnd");
  CHECK(spans_of(from_markdown("| día | n |\n|-|-|\n| **a** | [b](https://x.org) |")) ==
        Texts{"block:día | n\na   | b (https://x.org)"});
}

TEST_CASE("HTML stays text, and only web and mail addresses are links") {
  const StyledText styled =
      from_markdown("<div>x</div>\n\n<i>y</i> [a](javascript:go()) ![](https://x.org/p.png) https://x.org/@me");

  CHECK(styled.text == "<div>x</div>\n\n<i>y</i> a (javascript:go()) https://x.org/p.png https://x.org/@\u2060me");
  CHECK(spans_of(styled) ==
        Texts{"link https://x.org/p.png:https://x.org/p.png", "link https://x.org/@me:https://x.org/@\u2060me"});
}

TEST_CASE("no way of writing a mention outside code leaves one") {
  CHECK(from_markdown("@a &#64;b \\@c **@d** `@e` f@g").text == "@\u2060a @\u2060b @\u2060c @\u2060d @e f@g");
  CHECK(render({{Passage::Form::plain, "*@a*"}}).text == "*@\u2060a*");
  CHECK(pieces_of(std::string(256, 'x') + "@ana", 256).back() == "x@ana");
}

TEST_CASE("Markdown that shows as nothing is sent as it was written") {
  CHECK(from_markdown("[a]: https://x.org").text == "[a]: https://x.org");
}

TEST_CASE("a long text is cut at a paragraph, else a line, a sentence or a word") {
  const std::string a(200, 'a');
  const std::string b(100, 'b');

  CHECK(pieces_of(a + "\n\nx\ny. z " + b, 256) == Texts{a, "x\ny. z " + b});
  CHECK(pieces_of(a + "\ny. z " + b, 256) == Texts{a, "y. z " + b});
  CHECK(pieces_of(a + ". z " + b, 256) == Texts{a + ". ", "z " + b});
  CHECK(pieces_of(a + " " + b, 256) == Texts{a + " ", b});
  CHECK(pieces_of(std::string(256, 'a'), 256).size() == 1);
}

TEST_CASE("a code block that is cut goes on in the next piece") {
  const std::string line(200, 'x');
  const std::vector<StyledText> pieces = split(from_markdown(fmt::format("```py\n{0}\n  {0}\n```", line)), 256);

  REQUIRE(pieces.size() == 2);
  CHECK(spans_of(pieces[0]) == Texts{"block py:" + line});
  CHECK(spans_of(pieces[1]) == Texts{"block py:  " + line});
}

TEST_CASE("any Markdown gives pieces that fit and lose nothing") {
  constexpr std::array bits{"*",
                            "**",
                            "`",
                            "\n```\n",
                            "\n",
                            "\n\n",
                            "\n> ",
                            "\n- ",
                            "\n  1. ",
                            "~~",
                            "[",
                            "](https://x.org/a)",
                            "![",
                            " ",
                            " ",
                            "word",
                            "😀",
                            "é",
                            "@",
                            "<b>",
                            "\n# ",
                            "\n|a|b|\n|-|-|\n|",
                            "|",
                            "\n---\n",
                            "*a* *b* *c* ",
                            "www.x.org "};
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const std::size_t variety = 2 + random() % bits.size();
    const std::size_t first = random();
    std::string markdown = "x";
    for (int count = 0; count < 600; ++count) markdown += bits.at((first + random() % variety) % bits.size());
    const std::size_t max_length = seed % 2 == 0 ? 256 : 4096;

    const StyledText whole = from_markdown(markdown);
    std::string joined;
    for (const StyledText& piece : split(whole, max_length)) {
      REQUIRE(broken_promise(piece, max_length) == "");
      joined += piece.text;
    }
    REQUIRE(without_space(joined) == without_space(whole.text));
  }
}

TEST_CASE("deep nesting costs no stack, and gives one span") {
  CHECK(spans_of(from_markdown(std::string(50'000, '>') + " deep")) == Texts{"quote:deep"});
}

}  // namespace
}  // namespace confab::channels
