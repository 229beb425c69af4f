"""Ray as a side, in three ways: tasks, two actors, and compiled graphs over those actors."""

import importlib
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from local_ray import import_ray, local_ray

from peers import work
from peers.server import Job, System

ray = import_ray()
dag = importlib.import_module("ray.dag")

TASKS, ACTORS, GRAPHS = range(3)
# Ray's own default for the executions of a compiled graph that may be under way.
IN_FLIGHT = 10
# A stencil's graph has this many of its steps, so that few of them pass through the driver.
UNROLLED = 8


class Ray(System):
    def __init__(self, stack: ExitStack) -> None:
        stack.enter_context(local_ray(2, 200 << 20))
        stack.callback(self._drop_graph)
        remote = ray.remote(enable_task_events=False)
        self._functions = {name: remote(getattr(work, name)) for name in ("add", "work", "blend")}
        self._way = TASKS
        self._actors: list[Any] = []
        self._graph: Any = None
        self._graph_name = ""

    def use(self, way: int) -> None:
        if way != self._way:
            self._drop_graph()  # It polls, and has the actors to itself.
        self._way = way
        if way != TASKS and not self._actors:
            actor = ray.remote(num_cpus=0, enable_task_events=False)(work.Actor)
            self._actors = [actor.remote(), actor.remote()]

    def _remotes(self, name: str) -> list[Callable[..., Any]]:
        """How to start a task, for each slot."""
        if self._way == TASKS:
            return [self._functions[name].remote] * 2
        return [getattr(actor, name).remote for actor in self._actors]

    def _compiled(self, name: str, outputs: Callable[[Any], Any], *first: int) -> Any:
        """Compiles a graph unless it is the last one, and runs it with the `first` arguments."""
        if name != self._graph_name:
            self._drop_graph()
            with dag.InputNode() as given:
                graph = outputs(given)
            self._graph, self._graph_name = graph.experimental_compile(), name
        for _ in range(3):
            ray.get(self._graph.execute(*first))
        return self._graph

    def _drop_graph(self) -> None:
        if self._graph is not None:
            self._graph.teardown()
        self._graph, self._graph_name = None, ""

    def call(self) -> Job:
        if self._way != GRAPHS:
            add = self._remotes("add")[0]
            return lambda: ray.get(add(20, 22))
        add = self._actors[0].add
        graph = self._compiled("call", lambda given: add.bind(given, 22), 0)
        return lambda: graph.execute(20).get()

    def tasks(self, name: str, seconds: Sequence[int]) -> Job:
        if self._way == GRAPHS:
            return self._tasks_by_graph(name, seconds)
        remotes = self._remotes(name)
        ray.get([remotes[index % 2](0, 1) for index in range(8)])
        return lambda: ray.get([remotes[at % 2](at, second) for at, second in enumerate(seconds)])

    def _tasks_by_graph(self, name: str, seconds: Sequence[int]) -> Job:
        """Each execution runs a task on each actor."""

        def outputs(given: Any) -> Any:
            one, other = (getattr(actor, name) for actor in self._actors)
            pair = [one.bind(given[0], given[1]), other.bind(given[2], given[3])]
            return dag.MultiOutputNode(pair)

        graph = self._compiled(name, outputs, 0, 1, 0, 1)

        def job() -> list[int]:
            results, running = [], deque()
            for at in range(0, len(seconds), 2):
                if len(running) == IN_FLIGHT:
                    results += [ref.get() for ref in running.popleft()]
                running.append(graph.execute(at, seconds[at], at + 1, seconds[at + 1]))
            return results + [ref.get() for refs in running for ref in refs]

        return job

    def stencil(self, width: int, rows: int, steps: int) -> Job:
        if self._way == GRAPHS:
            return self._stencil_by_graph(width, rows, steps)
        remotes = self._remotes("blend")
        ray.get([remotes[index % 2](0, 0, 0, 1) for index in range(8)])
        return lambda: ray.get(_last_row(remotes, list(range(width)), rows, steps))

    def _stencil_by_graph(self, width: int, rows: int, steps: int) -> Job:
        def outputs(given: Any) -> Any:
            binds = [actor.blend.bind for actor in self._actors]
            first = [given[at] for at in range(width)]
            return dag.MultiOutputNode(_last_row(binds, first, UNROLLED, given[width]))

        graph = self._compiled(f"stencil {width}", outputs, *range(width), 1)

        def job() -> list[int]:
            row = list(range(width))
            for _ in range(rows // UNROLLED):
                row = [ref.get() for ref in graph.execute(*row, steps)]
            return row

        return job


def _last_row(slots: Sequence[Callable[..., Any]], row: list[Any], rows: int, steps: Any) -> Any:
    """Each slot has half of the stencil's columns."""
    for _ in range(rows):
        inputs = work.neighbours(row)
        row = [slots[2 * at // len(row)](*three, steps) for at, three in enumerate(inputs)]
    return row
