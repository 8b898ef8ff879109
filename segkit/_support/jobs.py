"""Runs independent jobs on this machine's cores or on a dask cluster."""

import contextvars
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from threading import Event
from typing import Any, TypeVar

from segkit._support import checks
from segkit._support.extras import require
from segkit._support.job_warnings import JobWarning, collecting_warnings
from segkit._support.progress import listening, monitor, report
from segkit._support.threads import MAX_THREADS, thread_count, thread_limit
from segkit.errors import SegkitError

Job = TypeVar("Job")
Result = TypeVar("Result")
CONNECT_SECONDS = 10


def _on_threads(work: Callable[[Any], Any], jobs: Sequence[Any], workers: int) -> Any:
    stop, threads_each = Event(), max(1, thread_count() // workers)

    def run(job: Any) -> Any:
        with monitor(cancel=stop), thread_limit(threads_each):
            if workers == 1:  # a lone worker's stages are worth showing
                return work(job)
            with listening(None):
                return work(job)

    pool = ThreadPoolExecutor(workers, thread_name_prefix="segkit-job")
    try:
        futures = {pool.submit(contextvars.copy_context().run, run, job): i for i, job in enumerate(jobs)}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


class _Shared:
    """Keeps dask from looking into what it holds."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work

    def get(self) -> Callable[[Any], Any]:
        return self._work


def _on_worker(work: Callable[[Any], Any], job: Any) -> tuple[Any, list[JobWarning]]:
    with thread_limit(1), collecting_warnings() as collected:  # the cluster decides how many jobs share a machine
        return work(job), collected


def _on_cluster(
    work: Callable[[Any], Any], jobs: Sequence[Any], scheduler: str, lost: Callable[[Any], Any] | None
) -> Any:
    distributed = require("distributed", "dask", "a scheduler")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SegkitError(f"cannot reach a dask scheduler at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            warnings.warn(f"the scheduler at {scheduler} has no workers yet; waiting for one", stacklevel=2)
        shared = client.submit(_Shared(work).get, pure=False)  # sent once, since it may hold a model or an image
        futures = {client.submit(_on_worker, shared, job, pure=False): i for i, job in enumerate(jobs)}
        for future in distributed.as_completed(list(futures), loop=client.loop):
            index = futures.pop(future)
            try:
                result, collected = future.result()
                for warning in collected:
                    warnings.warn(warning.message, warning.category, stacklevel=1)
                yield index, result
            except distributed.KilledWorker:
                if lost is None:
                    raise SegkitError("a job ended every worker that tried it; they may be out of memory") from None
                yield index, lost(jobs[index])
            except distributed.client.FutureCancelledError:
                raise SegkitError(f"the dask scheduler at {scheduler} was lost; run again to resume") from None


def run_jobs(
    stage: str,
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    lost: Callable[[Job], Result] | None = None,
) -> Iterator[tuple[int, Result]]:
    """Yield `(index, work(jobs[index]))` as each job ends.

    `lost` stands in for the result of a job that keeps killing its cluster workers.
    """
    workers = thread_count() if workers is None else checks.whole_number("workers", workers, 1, MAX_THREADS)
    if not jobs:
        return
    outcomes = (
        _on_cluster(work, jobs, scheduler, lost) if scheduler else _on_threads(work, jobs, min(workers, len(jobs)))
    )
    with closing(outcomes):
        report(stage, 0, len(jobs))
        for done, outcome in enumerate(outcomes, 1):
            yield outcome
            report(stage, done, len(jobs))


def map_jobs(
    stage: str, work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None = None
) -> list[Result]:
    """`run_jobs` on this machine, with the results in order."""
    results = dict(run_jobs(stage, work, jobs, workers=workers))
    return [results[index] for index in range(len(jobs))]
