// Allocates memory, and keeps a list of what is live so that the end of a row can free it all.
#include <stdlib.h>
#include <sys/mman.h>

#include "runtime.h"

// See kernel_registry/compiler/row_function.hpp.
bool __kernelcast_offer(void* call, void* block);

typedef struct Block {
  struct Block* next;
  struct Block** link;  // The pointer that points here, or null once the caller has the block.
} Block;

static Block* live;

static void* enlist(Block* block) {
  block->next = live;
  block->link = &live;
  if (live) live->link = &block->next;
  live = block;
  return block + 1;
}

static Block* delist(void* data) {
  Block* block = (Block*)data - 1;
  *block->link = block->next;
  if (block->next) block->next->link = block->link;
  return block;
}

// The C library maps so large a block afresh each time, and small pages make that the main cost.
enum { always_fresh_bytes = 32 << 20 };

__attribute__((cold, noinline)) static void ask_for_huge_pages(Block* block, size_t size_bytes) {
  const size_t huge_page_bytes = (size_t)2 << 20;
  const size_t skipped = -(uintptr_t)block % huge_page_bytes;
  madvise((char*)block + skipped, (size_bytes - skipped) & -huge_page_bytes, MADV_HUGEPAGE);
}

void* NRT_Allocate(size_t size_bytes) {
  if (size_bytes > PTRDIFF_MAX) return NULL;
  Block* block = malloc(sizeof(Block) + size_bytes);
  if (block && size_bytes >= always_fresh_bytes) ask_for_huge_pages(block, size_bytes);
  return block ? enlist(block) : NULL;
}

void NRT_Free(void* data) {
  if (data) free(delist(data));
}

void* kernelcast_reallocate(void* data, size_t size_bytes) {
  if (!data) return NRT_Allocate(size_bytes);
  if (size_bytes > PTRDIFF_MAX) return NULL;
  Block* block = delist(data);
  Block* moved = realloc(block, sizeof(Block) + size_bytes);
  if (moved) return enlist(moved);
  enlist(block);
  return NULL;
}

void* kernelcast_allocate_or_fail(size_t size_bytes) {
  void* data = NRT_Allocate(size_bytes);
  if (!data) kernelcast_fail_with("MemoryError", "Allocation failed (probably too large).");
  return data;
}

void kernelcast_offer_block(void* call, void* data) {
  Block* block = (Block*)data - 1;
  if (block->link && __kernelcast_offer(call, block)) delist(data)->link = NULL;
}

// No destructor needs to run, since all that one could do is free other blocks.
void kernelcast_free_leftovers(void) {
  while (live) {
    Block* block = live;
    live = block->next;
    free(block);
  }
}
