// Counts the references to arrays, strings and containers.
#include "runtime.h"

typedef void Destructor(void* data, size_t size_bytes, void* detail);

Owner* NRT_MemInfo_alloc_aligned(size_t size_bytes, uint32_t alignment) {
  if (size_bytes > PTRDIFF_MAX) return NULL;
  Owner* owner = NRT_Allocate(sizeof(Owner) + alignment + size_bytes);
  if (!owner) return NULL;
  char* start = (char*)(owner + 1);
  const size_t padding = (alignment - (uintptr_t)start % alignment) % alignment;
  *owner = (Owner){.references = 1, .data = start + padding, .size_bytes = size_bytes};
  return owner;
}

Owner* NRT_MemInfo_alloc(size_t size_bytes) { return NRT_MemInfo_alloc_aligned(size_bytes, 16); }

Owner* NRT_MemInfo_alloc_dtor(size_t size_bytes, Destructor* destroy) {
  Owner* owner = NRT_MemInfo_alloc(size_bytes);
  if (owner) owner->destroy = destroy;
  return owner;
}

// Numba calls these three instead when NUMBA_DEBUG_NRT is set.

Owner* NRT_MemInfo_alloc_safe(size_t size_bytes) { return NRT_MemInfo_alloc(size_bytes); }

Owner* NRT_MemInfo_alloc_safe_aligned(size_t size_bytes, uint32_t alignment) {
  return NRT_MemInfo_alloc_aligned(size_bytes, alignment);
}

Owner* NRT_MemInfo_alloc_dtor_safe(size_t size_bytes, Destructor* destroy) {
  return NRT_MemInfo_alloc_dtor(size_bytes, destroy);
}

// Lists and sets keep their data in a separate block, which can be replaced.

static void destroy_separate(void* data, size_t size_bytes, void* destroy_items) {
  (void)size_bytes;
  if (destroy_items) ((void (*)(void*))destroy_items)(data);
  NRT_Free(data);
}

Owner* NRT_MemInfo_new_varsize_dtor(size_t size_bytes, void* destroy_items) {
  void* data = NRT_Allocate(size_bytes);
  Owner* owner = data ? NRT_Allocate(sizeof(Owner)) : NULL;
  if (owner) {
    *owner = (Owner){1, destroy_separate, destroy_items, data, size_bytes};
  } else {
    NRT_Free(data);
  }
  return owner;
}

Owner* NRT_MemInfo_new_varsize(size_t size_bytes) {
  return NRT_MemInfo_new_varsize_dtor(size_bytes, NULL);
}

static void* adopt(Owner* owner, void* data, size_t size_bytes) {
  if (data) {
    owner->data = data;
    owner->size_bytes = size_bytes;
  }
  return data;
}

/// The caller frees the old data.
void* NRT_MemInfo_varsize_alloc(Owner* owner, size_t size_bytes) {
  return adopt(owner, NRT_Allocate(size_bytes), size_bytes);
}

void* NRT_MemInfo_varsize_realloc(Owner* owner, size_t size_bytes) {
  return adopt(owner, kernelcast_reallocate(owner->data, size_bytes), size_bytes);
}

void NRT_MemInfo_varsize_free(Owner* owner, void* data) {
  if (owner->data == data) owner->data = NULL;
  NRT_Free(data);
}

void* NRT_MemInfo_data_fast(Owner* owner) { return owner->data; }

__attribute__((noinline)) void NRT_MemInfo_call_dtor(Owner* owner) {
  if (owner->destroy) owner->destroy(owner->data, owner->size_bytes, owner->detail);
  NRT_Free(owner);
}

// Arguments and constants have no owner.

void NRT_incref(Owner* owner) {
  if (owner) ++owner->references;
}

void NRT_decref(Owner* owner) {
  if (owner && --owner->references == 0) NRT_MemInfo_call_dtor(owner);
}

/// Comes just before a dense array of `size_bytes` is emitted. A small one is cheaper to copy, and
/// a small part of a block would keep the rest from being freed. Only an owner without a destructor
/// has its data in its own block.
void kernelcast_offer_array(void* call, Owner* owner, const char* data, size_t size_bytes) {
  enum { least_bytes = 4096 };
  if (size_bytes < least_bytes || !owner || owner->destroy) return;
  const uintptr_t offset = (uintptr_t)data - (uintptr_t)owner->data;
  const bool inside = offset <= owner->size_bytes && size_bytes <= owner->size_bytes - offset;
  if (inside && size_bytes > owner->size_bytes / 2) kernelcast_offer_block(call, owner);
}
