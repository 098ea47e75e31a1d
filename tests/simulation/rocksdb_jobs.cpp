// The store is the production one, so the linker puts this file between it and RocksDB: see CMakeLists.txt.

#include "simulation/rocksdb_jobs.hpp"

#include <pthread.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/utilities/stackable_db.h>

#include <ctime>
#include <memory>
#include <vector>

namespace confab::simulation {
namespace {

struct Job {
  void (*run)(void*);
  void (*drop)(void*);
  void* argument;
  void* tag;
  rocksdb::Env::Priority priority;
};

/// Null on RocksDB's timer thread, which touches no file.
thread_local World* jobs_world = nullptr;
std::vector<Job> waiting_jobs;
rocksdb::DB* open_database = nullptr;

void run_a_job() {
  const auto chosen = waiting_jobs.begin() + static_cast<std::ptrdiff_t>(jobs_world->dice.below(waiting_jobs.size()));
  const Job job = *chosen;
  waiting_jobs.erase(chosen);
  jobs_world->count(job.priority == rocksdb::Env::HIGH ? "RocksDB flushes" : "RocksDB compactions");
  job.run(job.argument);
}

bool has_jobs() { return jobs_world != nullptr && !waiting_jobs.empty(); }

class Scheduler : public rocksdb::EnvWrapper {
 public:
  explicit Scheduler(rocksdb::Env* host) : EnvWrapper(host) { file_system_ = host->GetFileSystem(); }

  void Schedule(void (*run)(void*), void* argument, Priority priority, void* tag, void (*drop)(void*)) override {
    waiting_jobs.push_back({run, drop, argument, tag, priority});
  }

  int UnSchedule(void* tag, Priority priority) override {
    return static_cast<int>(std::erase_if(waiting_jobs, [&](const Job& job) {
      const bool matches = job.tag == tag && job.priority == priority;
      if (matches && job.drop != nullptr) job.drop(job.argument);
      return matches;
    }));
  }

  void SleepForMicroseconds(int) override {}
};

class ScheduledDatabase : public rocksdb::StackableDB {
 public:
  ScheduledDatabase(rocksdb::DB* database, std::unique_ptr<Scheduler> scheduler)
      : StackableDB(database), scheduler_(std::move(scheduler)) {
    open_database = database;
  }
  ScheduledDatabase(const ScheduledDatabase&) = delete;
  ScheduledDatabase& operator=(const ScheduledDatabase&) = delete;
  ~ScheduledDatabase() override {
    open_database = nullptr;
    // Before the scheduler, which it uses as it closes.
    delete db_;
    db_ = nullptr;
  }

 private:
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace

RocksdbJobs::RocksdbJobs(World& world) { jobs_world = &world; }
RocksdbJobs::~RocksdbJobs() { jobs_world = nullptr; }

void RocksdbJobs::give_a_chance() {
  if (open_database == nullptr || !jobs_world->is_alive()) return;
  if (has_jobs() && jobs_world->dice.percent(25)) run_a_job();
  if (!jobs_world->dice.percent(4)) return;
  rocksdb::FlushOptions later;
  later.wait = false;
  later.allow_write_stall = true;
  open_database->Flush(later).PermitUncheckedError();
}

#define OPEN_SYMBOL "_ZN7rocksdb2DB4OpenERKNS_7OptionsERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEPPS0_"
rocksdb::Status real_open(const rocksdb::Options&, const std::string&, rocksdb::DB**) asm("__real_" OPEN_SYMBOL);
rocksdb::Status wrapped_open(const rocksdb::Options&, const std::string&, rocksdb::DB**) asm("__wrap_" OPEN_SYMBOL);

rocksdb::Status wrapped_open(const rocksdb::Options& given, const std::string& path, rocksdb::DB** result) {
  auto scheduler = std::make_unique<Scheduler>(given.env);
  rocksdb::Options options = given;
  options.env = scheduler.get();
  // So that a run of a few turns gets as far as a compaction.
  options.level0_file_num_compaction_trigger = 2;
  rocksdb::Status status = real_open(options, path, result);
  if (status.ok()) *result = new ScheduledDatabase(*result, std::move(scheduler));
  return status;
}

extern "C" {

int __real_pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex);
int __real_nanosleep(const timespec* time, timespec* left);

/// Where RocksDB would wait for a job, it runs one. To the caller that is a spurious wake-up.
int __wrap_pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (!has_jobs()) return __real_pthread_cond_wait(condition, mutex);
  pthread_mutex_unlock(mutex);
  run_a_job();
  return pthread_mutex_lock(mutex);
}

/// Likewise where the store polls for the end of compactions.
int __wrap_nanosleep(const timespec* time, timespec* left) {
  if (jobs_world == nullptr) return __real_nanosleep(time, left);
  if (has_jobs()) run_a_job();
  return 0;
}
}

}  // namespace confab::simulation
