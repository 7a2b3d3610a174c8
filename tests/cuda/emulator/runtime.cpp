// Runs a kernel on the CPU, with each CUDA thread as a fiber, and watches every access to memory.
//
// Kernels are compiled with -fsanitize=thread, which makes g++ call a hook before each load and store. The
// hooks are defined here instead of in the sanitizer's library, and they apply CUDA's rules: two threads may
// touch one word only if both read, both are atomic, or a barrier of their block lies between them.
// So a race is found whether or not it changes the result. The hooks also count the accesses, which are the
// emulator's measure of work.

#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "cuda.h"

constexpr int WARP = 32, MOST_THREADS = 1024, STACK_BYTES = 1 << 16, SHARED_BYTES = 256 << 10;
constexpr int MOST_SHUFFLES = 100000;  // of a warp between two barriers

unsigned long long shared_memory[SHARED_BYTES / 8];

struct Buffer {  // as the test device passes it
    const char* name;
    uintptr_t begin, bytes, writable;
    uintptr_t accesses;  // counted during the launch
};

namespace {

// ---- Fibers

enum State { RUNNING, AT_SHUFFLE, AT_BALLOT, AT_BARRIER, DONE };

struct Fiber {
    void* resume[5];
    State state;
    int line, value, source_lane, answer;
};

alignas(64) char stacks[MOST_THREADS][STACK_BYTES];
Fiber fibers[MOST_THREADS];
void* scheduler[5];
unsigned started_fibers, thread_now, block_now, block_threads, grid_blocks;
void (*kernel)(const void*);
const void* arguments;
std::string fault;

[[gnu::noipa]] void jump(void** place) { __builtin_longjmp(place, 1); }

[[gnu::noipa]] void switch_fiber(void** from, void** to) {
    if (!__builtin_setjmp(from)) jump(to);
}

int stop(State state, int line = 0, int value = 0) {
    Fiber& fiber = fibers[thread_now];
    fiber.state = state, fiber.line = line, fiber.value = value;
    switch_fiber(fiber.resume, scheduler);
    return fiber.answer;
}

void fail(const std::string& what) {
    fault = what + " (block " + std::to_string(block_now) + ", thread " + std::to_string(thread_now) + ")";
    stop(DONE);  // never resumed
}

void fiber_life() {
    while (true) stop(DONE), kernel(arguments);
}

// ucontext only starts a fiber: its own switch makes a system call, which is a hundred times slower.
[[gnu::noipa]] void start_fiber() {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[thread_now];
    context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&context, fiber_life, 0);
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

// ---- Memory

enum Kind { READ, WRITE, ATOMIC };
constexpr unsigned MANY = ~0u;

struct Touch {
    uint32_t phase, thread;  // phase 0 is never
};
struct Word {
    Touch last[3];
};
struct Watched : Buffer {
    std::vector<Word> words;
};

std::vector<Watched> buffers;
Watched shared;
bool hooked;  // whether this kernel reports its loads and stores, which one built for gcov does not
uint64_t* block_accesses;
uint32_t phase, first_phase_of_block;  // a phase ends at each barrier

void watch(Watched& buffer, uintptr_t offset, Kind kind) {
    bool global = &buffer != &shared;
    Word& word = buffer.words[offset / 4];
    if (!global && kind != WRITE && word.last[WRITE].phase < first_phase_of_block) {
        fail("a read of shared memory that nothing has written");
    }
    for (Kind earlier : {READ, WRITE, ATOMIC}) {
        Touch& touch = word.last[earlier];
        bool other_block = global && touch.phase && touch.phase < first_phase_of_block;
        bool other_thread = touch.phase == phase && touch.thread != thread_now;
        if ((other_block || other_thread) && (earlier != kind || kind == WRITE)) {
            fail(std::string("a race in ") + buffer.name + " at byte " + std::to_string(offset));
        }
        if (earlier == kind && !other_block) touch = {phase, other_thread ? MANY : thread_now};
    }
}

Watched* find_buffer(uintptr_t address) {
    if (address - shared.begin < shared.bytes) return &shared;
    for (Watched& buffer : buffers) {
        if (address - buffer.begin < buffer.bytes) return &buffer;
    }
    return nullptr;
}

void access(const void* pointer, uintptr_t bytes, Kind kind) {
    hooked = true;
    auto address = reinterpret_cast<uintptr_t>(pointer);
    if (address - reinterpret_cast<uintptr_t>(stacks[thread_now]) < STACK_BYTES) return;
    Watched* buffer = find_buffer(address);
    if (!buffer || address + bytes > buffer->begin + buffer->bytes) return fail("an access out of range");
    ++buffer->accesses, ++block_accesses[block_now];
    if (address & (bytes - 1)) fail(std::string("a misaligned access to ") + buffer->name);
    if (!buffer->writable) return kind == READ ? void() : fail(std::string("a write to ") + buffer->name);
    for (uintptr_t done = 0; done < bytes; done += 4) watch(*buffer, address - buffer->begin + done, kind);
}

// ---- Scheduling

bool in_step(unsigned first, unsigned count) {
    auto alike = [&](Fiber& other) {
        return other.state == fibers[first].state && other.line == fibers[first].line;
    };
    if (std::all_of(fibers + first, fibers + first + count, alike)) return true;
    fault = "threads diverge at the barrier or shuffle on line " + std::to_string(fibers[first].line);
    return false;
}

// Runs a warp up to its next barrier or its end.
bool run_warp(unsigned first, const std::vector<unsigned>& lanes) {
    for (int shuffles = 0; shuffles < MOST_SHUFFLES; ++shuffles) {
        for (unsigned lane : lanes) {
            thread_now = first + lane;
            switch_fiber(scheduler, fibers[thread_now].resume);
            if (!fault.empty()) return false;
        }
        if (!in_step(first, WARP)) return false;
        State state = fibers[first].state;
        if (state != AT_SHUFFLE && state != AT_BALLOT) return true;
        unsigned votes = 0;
        for (unsigned lane : lanes) votes |= unsigned(fibers[first + lane].value != 0) << lane;
        for (Fiber* fiber = fibers + first; fiber < fibers + first + WARP; ++fiber) {
            Fiber* source = fiber->source_lane < 0 ? fiber : fibers + first + fiber->source_lane;
            fiber->answer = state == AT_BALLOT ? votes : source->value;
        }
    }
    fault = "a warp is in an endless loop on line " + std::to_string(fibers[first].line);
    return false;
}

std::vector<unsigned> shuffled(unsigned count) {
    static std::minstd_rand random;
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    return order;
}

bool run_block() {
    auto warps = shuffled(block_threads / WARP), lanes = shuffled(WARP);
    for (first_phase_of_block = ++phase;; ++phase) {
        for (unsigned warp : warps) {
            if (!run_warp(warp * WARP, lanes)) return false;
        }
        if (!in_step(0, block_threads)) return false;
        if (fibers[0].state == DONE) return true;
        int votes = std::count_if(fibers, fibers + block_threads, [](Fiber& fiber) { return fiber.value; });
        for (unsigned thread = 0; thread < block_threads; ++thread) fibers[thread].answer = votes;
    }
}

}  // namespace

namespace emulator {

Dimension thread() { return {thread_now}; }
Dimension block() { return {block_now}; }
Dimension threads() { return {block_threads}; }
Dimension blocks() { return {grid_blocks}; }

int barrier(int line, bool vote) { return stop(AT_BARRIER, line, vote); }

int shuffle(int line, unsigned mask, int value, int lane) {
    if (mask != ~0u) fail("a shuffle of part of a warp");
    fibers[thread_now].source_lane = lane;
    return stop(AT_SHUFFLE, line, value);
}

unsigned ballot(int line, unsigned mask, bool vote) {
    if (mask != ~0u) fail("a ballot of part of a warp");
    return stop(AT_BALLOT, line, vote);
}

template <typename Word> Word add(Word* address, Word amount) {
    if (hooked) access(address, sizeof(Word), ATOMIC);
    return (*address += amount) - amount;
}
template unsigned add(unsigned*, unsigned);
template unsigned long long add(unsigned long long*, unsigned long long);

unsigned compare_and_swap(unsigned* address, unsigned expected, unsigned value) {
    if (hooked) access(address, sizeof value, ATOMIC);
    unsigned found = *address;
    if (found == expected) *address = value;
    return found;
}

}  // namespace emulator

extern "C" {

// Returns what went wrong, or an empty text. Counts the accesses to each buffer, and those of each block.
const char* launch(void (*entry)(const void*), const void* packed, unsigned blocks, unsigned threads,
                   unsigned shared_bytes, Buffer* given, unsigned count, uint64_t* accesses) {
    kernel = entry, arguments = packed, grid_blocks = blocks, block_threads = threads;
    if (!fault.empty()) started_fibers = 0;  // they were abandoned in the middle of a kernel
    fault.clear();
    for (; started_fibers < threads; ++started_fibers) thread_now = started_fibers, start_fiber();

    auto watched = [](Buffer buffer) {
        return Watched{buffer, std::vector<Word>(buffer.writable * buffer.bytes / 4)};
    };
    shared = watched({"shared memory", reinterpret_cast<uintptr_t>(shared_memory), shared_bytes, true});
    buffers.clear();
    std::transform(given, given + count, std::back_inserter(buffers), watched);
    phase = 0, hooked = false, block_accesses = accesses;
    for (unsigned block : shuffled(blocks)) {
        block_now = block;
        if (!run_block()) break;
    }
    std::copy(buffers.begin(), buffers.end(), given);
    return fault.c_str();
}

void __tsan_init() {}
#define ACCESS_HOOKS(bytes)                                                  \
    void __tsan_read##bytes(void* address) { access(address, bytes, READ); } \
    void __tsan_write##bytes(void* address) { access(address, bytes, WRITE); }
ACCESS_HOOKS(1)
ACCESS_HOOKS(4) ACCESS_HOOKS(8) ACCESS_HOOKS(16) void __tsan_read_range(char* address, uintptr_t bytes) {
    access(address, 1, READ), access(address + bytes - 1, 1, READ);
}
void __tsan_write_range(char* address, uintptr_t bytes) {
    access(address, 1, WRITE), access(address + bytes - 1, 1, WRITE);
}

#define OVERFLOW_HOOK(operation) \
    void __ubsan_handle_##operation##_overflow() { fail("a signed overflow in " #operation); }
OVERFLOW_HOOK(add) OVERFLOW_HOOK(sub) OVERFLOW_HOOK(mul) OVERFLOW_HOOK(negate) OVERFLOW_HOOK(divrem)
}
