#include <doctest/doctest.h>

#include <string>

#include "chat/folds.hpp"
#include "chat/typed_line.hpp"

namespace confab::cli {
namespace {

TEST_CASE("a slash and a plain word make a command") {
  CHECK(command_name("/help") == "help");
  CHECK(command_name("/image /tmp/a b.png") == "image");
}

TEST_CASE("a path, a comment and a lone slash are messages, unchanged") {
  for (const char* line : {"/etc/hosts is empty", "/notes.txt", "// a comment", "/* c */", "/", "//", " /help"}) {
    CAPTURE(line);
    CHECK_FALSE(command_name(line));
    CHECK(message_of(line) == line);
  }
}

TEST_CASE("a recalled message is sent again as it was") {
  CHECK(message_of("//help") == "/help");
  for (const char* message : {"hi", "/help", "//help", "///x", "// x", "/etc/hosts", "/"}) {
    CAPTURE(message);
    CHECK_FALSE(command_name(line_for(message)));
    CHECK(message_of(line_for(message)) == message);
  }
}

TEST_CASE("a small paste stays open for editing") { CHECK(Folds().fold("one\n\ttwo\n") == "one\n\ttwo\n"); }

TEST_CASE("a large or unprintable paste is a label until it is sent") {
  Folds folds;
  const std::string tall = "1\n2\n3\n4\n5\n6\n7\n";
  CHECK(folds.fold(tall) == "[paste 1: 7 lines]");
  CHECK(folds.fold("\033[1m") == "[paste 2: 4 bytes]");
  CHECK(folds.unfold("a [paste [paste 1: 7 lines][paste 2: 4 bytes] [paste 3: 9 lines] [paste ") ==
        "a [paste " + tall + "\033[1m [paste 3: 9 lines] [paste ");
}

TEST_CASE("a label inside a paste is just text") {
  Folds folds;
  folds.fold("\033");
  const std::string text = "\033[paste 1: 1 bytes]";
  CHECK(folds.unfold(folds.fold(text)) == text);
}

}  // namespace
}  // namespace confab::cli
