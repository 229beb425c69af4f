// Collects text for a printed line or an exception's message, without allocating.
#include <stdio.h>
#include <string.h>

#include "runtime.h"

// Under the length at which the loader would cut a message again.
enum { capacity_bytes = 8000 };

static char line[capacity_bytes];
static char message[capacity_bytes + sizeof "..."];
static char* text;  // One of those two.
static size_t used_bytes;
static bool unflushed;

static void print_text(void) {
  fwrite(line, 1, used_bytes, stdout);
  used_bytes = 0;
  unflushed = true;
}

void kernelcast_write(const char* bytes, int64_t size_bytes) {
  for (int64_t i = 0; i < size_bytes; ++i) {
    if (used_bytes == capacity_bytes) {
      if (text == message) return;
      print_text();
    }
    text[used_bytes++] = bytes[i];
  }
}

void kernelcast_write_text(const char* bytes) { kernelcast_write(bytes, (int64_t)strlen(bytes)); }

void kernelcast_begin_line(void) {
  text = line;
  used_bytes = 0;
}

void kernelcast_end_line(void) {
  kernelcast_write("\n", 1);
  print_text();
}

void kernelcast_flush_lines(void) {
  if (unflushed) fflush(stdout);
  unflushed = false;
}

void kernelcast_begin_message(void) {
  text = message;
  used_bytes = 0;
}

/// The result lasts until the next message begins. One that is too long is cut between characters.
const char* kernelcast_end_message(void) {
  if (used_bytes < capacity_bytes) {
    message[used_bytes] = '\0';
    return message;
  }
  do --used_bytes;
  while ((message[used_bytes] & 0xC0) == 0x80);
  memcpy(message + used_bytes, "...", sizeof "...");
  return message;
}
