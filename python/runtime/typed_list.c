// The storage of a numba.typed.List.
#include <string.h>

#include "runtime.h"

enum { ok = 0, bad_index = -1, no_memory = -2, immutable = -5 };

/// Null for items that hold no references.
typedef struct {
  void (*retain)(const void* item);
  void (*release)(const void* item);
} Methods;

typedef struct {
  int64_t length;
  int64_t capacity;
  int64_t item_bytes;
  bool is_mutable;
  Methods methods;
  char* items;
} List;

static char* item_at(const List* list, int64_t index) {
  return list->items + index * list->item_bytes;
}

static void release(const List* list, int64_t index) {
  if (list->methods.release) list->methods.release(item_at(list, index));
}

static bool reserve(List* list, int64_t capacity) {
  size_t size_bytes;
  if (__builtin_mul_overflow(capacity, list->item_bytes, &size_bytes)) return false;
  char* items = kernelcast_reallocate(list->items, size_bytes);
  if (!items) return false;
  list->items = items;
  list->capacity = capacity;
  return true;
}

int numba_list_new(List** result, int64_t item_bytes, int64_t capacity) {
  List* list = NRT_Allocate(sizeof(List));
  if (!list) return no_memory;
  *list = (List){.item_bytes = item_bytes, .is_mutable = true};
  if (capacity > 0 && !reserve(list, capacity)) {
    NRT_Free(list);
    return no_memory;
  }
  *result = list;
  return ok;
}

void numba_list_free(List* list) {
  for (int64_t i = 0; i < list->length; ++i) release(list, i);
  NRT_Free(list->items);
  NRT_Free(list);
}

void numba_list_set_method_table(List* list, const Methods* methods) { list->methods = *methods; }
void numba_list_set_is_mutable(List* list, int64_t is_mutable) { list->is_mutable = is_mutable; }
int numba_list_is_mutable(const List* list) { return list->is_mutable; }
int64_t numba_list_allocated(const List* list) { return list->capacity; }
char* numba_list_base_ptr(const List* list) { return list->items; }
intptr_t numba_list_size_address(const List* list) { return (intptr_t)&list->length; }

int numba_list_append(List* list, const char* item) {
  if (!list->is_mutable) return immutable;
  if (list->length == list->capacity && !reserve(list, list->length + list->length / 2 + 4)) {
    return no_memory;
  }
  if (list->methods.retain) list->methods.retain(item);
  memcpy(item_at(list, list->length++), item, (size_t)list->item_bytes);
  return ok;
}

int numba_list_setitem(List* list, int64_t index, const char* item) {
  if (!list->is_mutable) return immutable;
  if (index < 0 || index >= list->length) return bad_index;
  if (list->methods.retain) list->methods.retain(item);
  release(list, index);
  memcpy(item_at(list, index), item, (size_t)list->item_bytes);
  return ok;
}

/// The bounds are those of `slice.indices`.
int numba_list_delete_slice(List* list, int64_t start, int64_t stop, int64_t step) {
  if (!list->is_mutable) return immutable;
  const int64_t span = step > 0 ? stop - start : start - stop;
  if (span <= 0) return ok;
  const int64_t gap = step > 0 ? step : -step;
  const int64_t count = (span - 1) / gap + 1;
  const int64_t first = step > 0 ? start : start - (count - 1) * gap;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = first + i * gap;
    const int64_t kept = i + 1 < count ? gap - 1 : list->length - index - 1;
    release(list, index);
    memmove(item_at(list, index - i), item_at(list, index + 1), (size_t)(kept * list->item_bytes));
  }
  list->length -= count;
  return ok;
}

int numba_list_delitem(List* list, int64_t index) {
  if (list->is_mutable && (index < 0 || index >= list->length)) return bad_index;
  return numba_list_delete_slice(list, index, index + 1, 1);
}
