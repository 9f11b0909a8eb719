"""Work shared out to the workers of a Dask cluster."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from homolog.core.analysis.study.cache import installation_digest
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.threads import one_blas_thread

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
# In seconds: how long a scheduler has to answer, how long a run waits while it has no worker, and how often it looks.
ANSWER = 10.0
WORKER_WAIT = 60.0
POLL = 0.2
RESUMES = "The work so far is kept"


def _on_worker(work: Callable[[Job], Outcome], job: Job) -> tuple[str, Outcome]:
    one_blas_thread()
    return installation_digest(), work(job)


def on_cluster(
    address: str, work: Callable[[Job], Outcome], jobs: Mapping[str, Job], stage: str, progress: Progress
) -> Iterator[tuple[str, Outcome | str]]:
    """Each job's key and result, as they come. A job that kills its workers gets a sentence that says so."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("scheduler", "Dask is not installed", "Run: pip install distributed") from error
    try:
        client = Client(address, timeout=ANSWER, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(address, "no Dask scheduler answers there", "Check the address") from error
    try:
        waiting = {key: client.submit(_on_worker, work, job, pure=False) for key, job in jobs.items()}
        last_worker = time.monotonic()
        while waiting:
            if workers := client.sync(client.scheduler.ncores, callback_timeout=6 * ANSWER):
                last_worker = time.monotonic()
            for key in [key for key, future in waiting.items() if future.done()]:
                yield key, _result(address, waiting.pop(key))
            if time.monotonic() - last_worker > WORKER_WAIT:
                cause = f"the scheduler has had no worker for {WORKER_WAIT:.0f} seconds"
                raise InputError(address, cause, f"Start workers, and run again once they have joined. {RESUMES}")
            progress.at(stage if workers else "Waiting for a worker", 1 - len(waiting) / len(jobs))
            progress.stop.wait(POLL)
    except Exception as error:
        # Dask's client fails in many ways once it has closed itself.
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        raise InputError(address, "the Dask scheduler stopped answering", f"Start it again. {RESUMES}") from error
    finally:
        client.close()


def _result(address: str, future: Any) -> Any:
    from distributed import KilledWorker

    if isinstance(failure := future.exception(), KilledWorker):
        return "its match killed the cluster's workers"
    # The work catches its own errors, so any other means that the worker could not call it.
    digest, result = future.result() if failure is None else (None, None)
    if digest != installation_digest():
        cause = "a worker or the scheduler has another Homolog than this one, or none"
        raise InputError(address, cause, "Install the same one on all of them")
    return result
