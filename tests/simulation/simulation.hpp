#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "simulation/world.hpp"

/// The crash proof of docs/simulation.md. What it injects:
/// - The process: A crash in any write, sync, rename or removal; at a request, a tool's start, an acknowledgement or an
///   outcome; or at any other moment. An orderly stop. A message that crashes every process that takes it up.
/// - A power cut, after most crashes: Bytes and names that were not synced are kept, torn or lost. Under `json` there
///   are also holes of zeros, and names survive in any order.
/// - The disk: It is full for 1 to 20 changes. A refused write may be partly done, and a refused sync wholly. Disk work
///   takes 0 to 200 ms, so commits overlap.
/// - RocksDB: The same, through its file-system interface. Its flushes and compactions run when the seed says, and far
///   more often than they would.
/// - The network: Resets, silence, 400, 429, 500 and empty replies. Streams come in any pieces, and are cut, stall, end
///   early or end in an error. The protocols are `openai-chat`, `anthropic` and `openai-responses`, with fallback and
///   switching between them.
/// - Users: Up to three conversations side by side. They cancel, steer, send without waiting, send an id again or with
///   other content, send images, documents or more than the window holds, approve, deny, `/undo`, `/model` and
///   `/forget`, and correct facts, on one node or two. One more stores and uploads files, forks, and erases whole, in
///   part and by age.
/// - A chat UI, whose chat is kept: It brings a past, retries, regenerates, edits, sends back half a reply, and takes a
///   message out of its template.
/// - Plugins and tools: Hooks throw, hang, and put stray calls, results and blanks in the view or drop messages from
///   it. Tools fail, hang, are unknown, or return too much. Beside them run `trim`, `record_tools`, `rollback`,
///   `approvals`, `summarize`, `route`, `budget`, `clock` and `memory`.
namespace confab::simulation {

/// All that a run depends on.
struct Run {
  std::string store = "json";
  std::uint64_t seed = 1;
  /// The first process has no other crash than one at this change to the disk.
  std::optional<std::uint64_t> crash_at;
  bool prints_trace = false;
};

struct Verdict {
  std::optional<std::string> failure;
  std::uint64_t digest = 0;
  Counts counts;
  /// Whether the first process got as far as `Run::crash_at`.
  bool reached_crash = false;
};

Verdict simulate(const Run& run);

}  // namespace confab::simulation
