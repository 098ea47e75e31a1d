// Close to the least that a contender can do: no JSON parser, no HTTP library, one plain file.
// Usage: floor URL DIR. The commits of one round of its event loop share a sync.
// It relies on the benchmark's own input and server, whose texts need no escaping.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>
#include <iostream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

using std::string;
using std::string_view;

struct Conversation {
  string name, received, reply;
  std::deque<string> waiting, window;
  int socket = -1;
};

string_view field(string_view line, string_view key) {
  const auto begin = line.find('"', line.find(key) + key.size()) + 1;
  return line.substr(begin, line.find('"', begin) - begin);
}

void write_all(int fd, string_view bytes) {
  while (!bytes.empty()) {
    const auto written = write(fd, bytes.data(), bytes.size());
    if (written < 0) std::abort();
    bytes.remove_prefix(written);
  }
}

int main(int, char** argv) {
  const string url = argv[1];
  sockaddr_in server{AF_INET, htons(std::stoi(url.substr(url.rfind(':') + 1))), {htonl(INADDR_LOOPBACK)}, {}};
  const int log = open((string(argv[2]) + "/log").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  const int poller = epoll_create1(0);

  std::ios::sync_with_stdio(false);
  std::map<string, Conversation> conversations;
  for (string line; std::getline(std::cin, line);)
    conversations[string(field(line, "\"conversation\""))].waiting.emplace_back(field(line, "\"text\""));

  string unsynced, outcomes;
  auto sync = [&] {
    if (!unsynced.empty()) write_all(log, unsynced), fdatasync(log);
    unsynced.clear();
  };
  auto commit = [&](Conversation& c, const string& role, const string& text) {
    c.window.push_back(R"(,{"role":")" + role + R"(","content":")" + text + "\"}");
    if (c.window.size() > 40) c.window.pop_front();
    unsynced += c.window.back();
  };

  std::vector<Conversation*> ready;
  for (auto& [name, c] : conversations) {
    c.name = name;
    c.socket = socket(AF_INET, SOCK_STREAM, 0);
    const int on = 1;
    setsockopt(c.socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(c.socket, reinterpret_cast<sockaddr*>(&server), sizeof server)) std::abort();
    epoll_event event{EPOLLIN, {.ptr = &c}};
    epoll_ctl(poller, EPOLL_CTL_ADD, c.socket, &event);
    ready.push_back(&c);
  }

  for (auto running = conversations.size();;) {
    for (auto* c : ready) commit(*c, "user", c->waiting.front()), c->waiting.pop_front();
    sync();
    write_all(1, outcomes), outcomes.clear();
    if (!running) return 0;
    for (auto* c : ready) {
      string body =
          R"({"model":"m","stream":true,"messages":[{"role":"system","content":"You are a helpful assistant."})";
      for (const auto& message : c->window) body += message;
      write_all(c->socket, "POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: " +
                               std::to_string(body.size() + 2) + "\r\n\r\n" + body + "]}");
    }
    ready.clear();

    epoll_event events[64];
    static char buffer[1 << 16];
    for (int n = epoll_wait(poller, events, 64, -1); n-- > 0;) {
      auto& c = *static_cast<Conversation*>(events[n].data.ptr);
      const auto size = read(c.socket, buffer, sizeof buffer);
      if (size <= 0) std::abort();
      c.received.append(buffer, size);
      if (!c.received.ends_with("\r\n0\r\n\r\n")) continue;
      constexpr string_view key = "\"content\":";
      for (auto at = c.received.find(key); at != string::npos; at = c.received.find(key, at + 1))
        c.reply += field(string_view(c.received).substr(at), key);
      commit(c, "assistant", c.reply);
      outcomes += R"({"conversation":")" + c.name + R"(","status":"completed","text":")" + c.reply + "\"}\n";
      c.received.clear(), c.reply.clear();
      if (c.waiting.empty())
        --running;
      else
        ready.push_back(&c);
    }
  }
}
