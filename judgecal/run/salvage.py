"""Keeps the replies of a run that stops under `no-cache`, which has no store to hold them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from judgecal.core.specs import Project
from judgecal.errors import InputError, RunError
from judgecal.models.pool import ModelPool
from judgecal.models.transcript import REPLIES_FILE, Transcript, read_run_folder
from judgecal.run.folder import Folder


@contextmanager
def keeping_replies(project: Project, pool: ModelPool, folder: Folder | None) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        is_wanted = project.run.no_cache and not project.withholds_text
        replies = pool.transcript().replies if is_wanted else []
        if folder and replies:
            earlier = []
            with suppress(InputError):
                earlier = list(read_run_folder(folder.path))
            records = {each.request_hash: each for each in (*earlier, *replies)}
            with suppress(RunError):  # The reason that it stopped matters more.
                folder.write({REPLIES_FILE: Transcript(records.values()).lines()}, replacing=())
                if isinstance(error, RunError):
                    error.message += f" To reuse its replies, set `cache` to {folder.path}."
        raise
