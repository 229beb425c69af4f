"""Tells from optimised IR whether a function writes through one of its pointer arguments.

Numba's read-only array types can't tell: several of its own functions write to such arrays. This
reads the IR as text, which is far quicker than walking it through llvmlite.
"""

from __future__ import annotations

import enum
import re
from collections import defaultdict
from typing import NamedTuple

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_LOCAL = re.compile(f"%{_NAME}")
_DEFINITION = re.compile(
    rf"^define [^@\n]*@({_NAME})(\([^\n]*)\n(.*?)^}}$", re.MULTILINE | re.DOTALL
)
_INSTRUCTION = re.compile(rf"  (?:(%{_NAME}) = )?(?:(?:tail|musttail|notail) )?(\w+) (.*)")
_CALLED = re.compile(rf"([@%]{_NAME})(\(.*)")
_PIECE = re.compile(r'"[^"]*"|[(\[{<]|[)\]}>]|,')
_STEP = re.compile(rf"(?:\w+ )*i8, ptr (%{_NAME}), i64 (-?\d+)$")

_ADDRESSING = {"getelementptr", "phi", "select"}
_INSPECTING = {"icmp", "br", "switch"}
_UNTRACKED = {"ret", "invoke", "atomicrmw", "cmpxchg", "va_arg"}
# For functions that are only declared: the positions of the pointers that they merely read.
_READS = {
    "llvm.memcpy": {1},
    "llvm.memmove": {1},
    "memcmp": {0, 1},
    "bcmp": {0, 1},
    "numba_xxdot": {3, 4},
    "numba_xxgemv": {5, 7},
    "numba_xxgemm": {7, 9},
    "numba_xxnrm2": {2},
}
_WRITES = {
    "llvm.memcpy": 0,
    "llvm.memmove": 0,
    "llvm.memset": 0,
    "numba_xxgemv": 9,
    "numba_xxgemm": 12,
}
_PURE = ("llvm.umin", "llvm.umax", "llvm.smin", "llvm.smax", "llvm.assume", "llvm.lifetime")


class Access(enum.IntEnum):
    READ = 0
    UNKNOWN = 1  # The pointer goes where it can't be followed, such as into a list.
    WRITTEN = 2


class _Instruction(NamedTuple):
    function: str
    result: str
    opcode: str
    text: str


def _operands(text: str, depth: int = 0) -> list[str]:
    """The local value in each operand, or "". With a depth of -1, of a list in parentheses."""
    parts, start = [], 0
    for piece in _PIECE.finditer(text):
        mark = piece.group()
        depth += (mark in "([{<") - (mark in ")]}>")
        if depth < 0 or (mark == "," and depth == 0):
            parts.append(text[start : piece.start()])
            start = piece.end()
            if depth < 0:
                break
    else:
        parts.append(text[start:])
    return [(_LOCAL.findall(part) or [""])[-1] for part in parts]


def _call(instruction: _Instruction) -> tuple[str, list[str]]:
    called = _CALLED.search(instruction.text)
    return (called[1][1:].strip('"'), _operands(called[2], -1)) if called else ("", [])


class Program:
    """A module's functions, with each value's definition and uses."""

    def __init__(self, text: str) -> None:
        self.parameters: dict[str, list[str]] = {}
        self.made: dict[tuple[str, str], _Instruction] = {}
        self.uses: dict[tuple[str, str], list[_Instruction]] = defaultdict(list)
        self.calls: dict[str, list[_Instruction]] = defaultdict(list)
        for name, header, body in _DEFINITION.findall(text):
            function = name.strip('"')
            self.parameters[function] = _operands(header, -1)
            for result, opcode, rest in _INSTRUCTION.findall(body):
                instruction = self.made[function, result] = _Instruction(
                    function, result, opcode, rest
                )
                for value in set(_LOCAL.findall(rest)):
                    self.uses[function, value].append(instruction)
                if opcode == "call" and (called := _CALLED.search(rest)):
                    self.calls[called[1][1:].strip('"')].append(instruction)

    def access(self, function: str, position: int) -> Access:
        """What a call of `function` may do through that parameter. Returning it is no write."""
        return _Search(self).run(function, self.parameters[function][position])


class _Search:
    """Follows all that is computed from one pointer, also through locals and returned values."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._access = Access.READ
        self._seen: set[tuple[object, ...]] = set()
        self._pending: list[tuple[str, str]] = []

    def run(self, function: str, value: str) -> Access:
        self._derive(function, value)
        while self._pending and self._access != Access.WRITTEN:
            function, value = self._pending.pop()
            for instruction in self._program.uses[function, value]:
                self._use(instruction, value)
        return self._access

    def _first_time(self, *key: object) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new

    def _derive(self, function: str, value: str) -> None:
        if self._first_time(function, value):
            self._pending.append((function, value))

    def _note(self, access: Access) -> None:
        self._access = max(self._access, access)

    def _use(self, instruction: _Instruction, value: str) -> None:
        function, result, opcode, text = instruction
        if opcode == "store":
            stored, address = _operands(text)[:2]
            if address == value:
                self._note(Access.WRITTEN)
            if stored == value:
                self._stored(function, address, 0 if text.startswith(("ptr ", "i64 ")) else None)
        elif opcode == "call":
            self._passed(instruction, value)
        elif opcode in _UNTRACKED:
            self._note(Access.UNKNOWN)
        elif opcode != "load" and opcode not in _INSPECTING:
            self._derive(function, result)

    def _passed(self, instruction: _Instruction, value: str) -> None:
        callee, arguments = _call(instruction)
        if callee.startswith(_PURE):
            self._derive(instruction.function, instruction.result)
            return
        family = ".".join(callee.split(".")[:2])
        parameters = self._program.parameters.get(callee, [])
        positions = [index for index, argument in enumerate(arguments) if argument == value]
        if not positions:
            self._note(Access.UNKNOWN)
        for position in positions:
            if position < len(parameters):
                self._derive(callee, parameters[position])
            elif position not in _READS.get(family, ()):
                self._note(Access.WRITTEN if _WRITES.get(family) == position else Access.UNKNOWN)

    def _stored(self, function: str, address: str, offset: int | None) -> None:
        """The pointer is now so many bytes after `address`, or with None anywhere near it."""
        program = self._program
        made = program.made.get((function, address))
        while made and address and made.opcode == "getelementptr":
            step = _STEP.match(made.text)
            offset = offset + int(step[2]) if step and offset is not None else None
            address = _operands(made.text)[1]
            made = program.made.get((function, address))
        if not self._first_time("stored", function, address, offset):
            return
        parameters = program.parameters[function]
        if address and address == parameters[0] and self._returns_through_first(function):
            self._held(function, address, offset)
            for call in program.calls[function]:
                self._stored(call.function, _call(call)[1][0], offset)
        elif address and made and made.opcode == "alloca":
            self._held(function, address, offset)
        else:
            self._note(Access.UNKNOWN)

    def _returns_through_first(self, function: str) -> bool:
        """Whether its first parameter is a place for its result, as in Numba's convention."""
        return "retptr" in self._program.parameters[function][0]

    def _held(self, function: str, holder: str, offset: int | None) -> None:
        """Follows a pointer to memory in which ours is stored."""
        if not self._first_time("held", function, holder, offset):
            return
        for instruction in self._program.uses[function, holder]:
            _, result, opcode, text = instruction
            if opcode == "load":
                if offset in (0, None) or text.startswith(("{", "[", "<", "i128")):
                    self._derive(function, result)
            elif opcode in _ADDRESSING:
                step = _STEP.match(text) if opcode == "getelementptr" else None
                moved = offset - int(step[2]) if step and offset is not None else None
                self._held(function, result, moved)
            elif opcode == "store":
                if _operands(text)[0] == holder:
                    self._note(Access.UNKNOWN)
            elif opcode != "icmp" and not (
                opcode == "call" and self._only_fills(instruction, holder)
            ):
                self._note(Access.UNKNOWN)

    def _only_fills(self, instruction: _Instruction, holder: str) -> bool:
        callee, arguments = _call(instruction)
        if callee.startswith(("llvm.lifetime", "llvm.memset")):
            return True
        returns = callee in self._program.parameters and self._returns_through_first(callee)
        return returns and holder not in arguments[1:]
