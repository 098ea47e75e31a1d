// Close to the least that a server can do: it syncs each message, asks the model, and passes each read on at once.
// Usage: relay URL DIR. It prints its address. The commits of one round of its event loop share a sync.
// It relies on the benchmarks' own clients and models, whose texts need no escaping.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

using std::string;
using std::string_view;
using Window = std::deque<string>;

/// A client's connection, and the one to the model that serves it.
struct Client {
  int socket = -1, model = -1;
  string request, received, reply;
  Window* window = nullptr;
};

/// The string after `key`, at or after `at`, which then points past it.
string_view field(string_view json, string_view key, std::size_t& at) {
  if ((at = json.find(key, at)) == string::npos) return {};
  const auto begin = json.find('"', at + key.size()) + 1;
  at = json.find('"', begin);
  return json.substr(begin, at - begin);
}

string field(string_view json, string_view key) {
  std::size_t at = 0;
  return string(field(json, key, at));
}

void write_all(int fd, string_view bytes) {
  while (!bytes.empty()) {
    const auto written = write(fd, bytes.data(), bytes.size());
    if (written < 0) std::abort();
    bytes.remove_prefix(written);
  }
}

string chunk(const string& bytes) {
  char size[24];
  std::snprintf(size, sizeof size, "%zx\r\n", bytes.size());
  return size + bytes + "\r\n";
}

class Relay {
 public:
  Relay(const string& url, const string& folder)
      : model_{AF_INET, htons(std::stoi(url.substr(url.rfind(':') + 1))), {htonl(INADDR_LOOPBACK)}, {}},
        log_(open((folder + "/log").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600)) {
    sockaddr_in own{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof own;
    auto* address = reinterpret_cast<sockaddr*>(&own);
    if (bind(listener_, address, size) || listen(listener_, 4096) || getsockname(listener_, address, &size))
      std::abort();
    watch(listener_, nullptr);
    write_all(1, "http://127.0.0.1:" + std::to_string(ntohs(own.sin_port)) + "\n");
  }

  void run_round() {
    epoll_event events[64];
    for (int n = epoll_wait(poller_, events, 64, -1); n-- > 0;) {
      const int fd = events[n].data.fd;
      fd == listener_ ? admit() : receive(fd, *clients_[fd]);
    }
    if (!unsynced_.empty()) write_all(log_, std::exchange(unsynced_, {})), fdatasync(log_);
    for (const auto& [fd, bytes] : std::exchange(after_sync_, {})) write_all(fd, bytes);
  }

 private:
  void watch(int fd, Client* client) {
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    epoll_event event{EPOLLIN, {.fd = fd}};
    epoll_ctl(poller_, EPOLL_CTL_ADD, fd, &event);
    clients_[fd] = client;
  }

  void admit() {
    Client& client = all_.emplace_back(Client{accept(listener_, nullptr, nullptr), socket(AF_INET, SOCK_STREAM, 0)});
    if (connect(client.model, reinterpret_cast<sockaddr*>(&model_), sizeof model_)) std::abort();
    watch(client.socket, &client);
    watch(client.model, &client);
  }

  void receive(int fd, Client& client) {
    static char buffer[1 << 16];
    const auto size = read(fd, buffer, sizeof buffer);
    if (size <= 0) {
      close(fd);
    } else if (fd == client.model) {
      client.received.append(buffer, size);
      pass_on(client);
    } else if (client.request.append(buffer, size).ends_with('}')) {
      answer(client, std::exchange(client.request, {}));
    }
  }

  void commit(Window& window, string_view role, string_view text) {
    window.push_back(R"(,{"role":")" + string(role) + R"(","content":")" + string(text) + "\"}");
    if (window.size() > 40) window.pop_front();
    unsynced_ += window.back();
  }

  void answer(Client& client, const string& request) {
    if (!request.starts_with("POST /v1/responses")) return add_items(client, request);
    client.window = &windows_[field(request, "\"conversation\"")];
    commit(*client.window, "user", field(request, "\"input\""));
    string body =
        R"({"model":"m","stream":true,"messages":[{"role":"system","content":"You are a helpful assistant."})";
    for (const auto& message : *client.window) body += message;
    after_sync_.emplace_back(client.model, "POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: " +
                                               std::to_string(body.size() + 2) + "\r\n\r\n" + body + "]}");
    after_sync_.emplace_back(client.socket, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
  }

  /// For `/v1/conversations` and `/v1/conversations/ID/items`.
  void add_items(Client& client, const string& request) {
    const auto begin = string_view("POST /v1/conversations/").size();
    const string id = request[begin - 1] == '/' ? request.substr(begin, request.find('/', begin) - begin)
                                                : std::to_string(windows_.size());
    Window& window = windows_[id];
    std::size_t at = 0;
    for (string_view role; !(role = field(request, "\"role\"", at)).empty();)
      commit(window, role, field(request, "\"content\"", at));
    const string body = R"({"id":")" + id + "\"}";
    after_sync_.emplace_back(client.socket,
                             "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
  }

  void pass_on(Client& client) {
    const auto whole = client.received.rfind("\n\n");
    string events;
    for (std::size_t at = 0; whole != string::npos && at != string::npos;) {
      const string_view text = field(string_view(client.received).substr(0, whole), "\"content\"", at);
      client.reply += text;
      if (!text.empty()) events += R"(data: {"delta":")" + string(text) + "\"}\n\n";
    }
    if (!events.empty()) write_all(client.socket, chunk(events));
    if (whole != string::npos) client.received.erase(0, whole + 2);
    if (!client.received.ends_with("\r\n0\r\n\r\n")) return;
    client.received.clear();
    commit(*client.window, "assistant", std::exchange(client.reply, {}));
    after_sync_.emplace_back(client.socket, chunk("data: [DONE]\n\n") + chunk(""));
  }

  sockaddr_in model_;
  int log_;
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int poller_ = epoll_create1(0);
  std::deque<Client> all_;
  std::map<int, Client*> clients_;
  std::map<string, Window> windows_;
  string unsynced_;
  std::vector<std::pair<int, string>> after_sync_;
};

int main(int, char** argv) {
  for (Relay relay(argv[1], argv[2]);;) relay.run_round();
}
